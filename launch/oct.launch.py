"""Stabilize `oct/image_raw`, from your own driver or from `source`."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument

from endosight_nodes.launching import common_arguments, node


def generate_launch_description() -> LaunchDescription:
    """The stabilizer, and a camera if there is a source."""
    return LaunchDescription(
        [
            *common_arguments(),
            DeclareLaunchArgument("mode", default_value="", description="robotic (the default) or pullback."),
            DeclareLaunchArgument(
                "reference", default_value="", description="The result of `endosight oct calibrate`."
            ),
            node("oct_stabilizer", ["mode", "reference"]),
            node("camera", ["source"], subspace="oct", only_with="source"),
        ]
    )

"""Build a live mosaic of `microscope/image_raw`, from your own driver or from `source`."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument

from endosight_nodes.launching import common_arguments, node


def generate_launch_description() -> LaunchDescription:
    """The mosaicker, and a camera if there is a source."""
    return LaunchDescription(
        [
            *common_arguments(),
            DeclareLaunchArgument(
                "output", default_value="", description="The folder that ~/save writes in."
            ),
            node("mosaicker", ["output"]),
            node("camera", ["source"], subspace="microscope", only_with="source"),
        ]
    )

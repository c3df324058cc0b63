"""Localize `endoscope/image_raw`, from your own driver or from `source`, in a patient's map."""

from launch import LaunchDescription
from launch.actions import DeclareLaunchArgument

from endosight_nodes.launching import common_arguments, node


def generate_launch_description() -> LaunchDescription:
    """The localizer, and a camera if there is a source."""
    return LaunchDescription(
        [
            *common_arguments(),
            DeclareLaunchArgument(
                "map", default_value="", description="The result of `endosight map build`."
            ),
            DeclareLaunchArgument("start", default_value="", description="A TUM file, as a hint."),
            DeclareLaunchArgument(
                "calibration", default_value="", description="The camera YAML of `source`."
            ),
            node("localizer", ["map", "start"]),
            node("camera", ["source", "calibration"], subspace="endoscope", only_with="source"),
        ]
    )

"""Localize `endoscope/image_raw`, from your own driver or from `source`, in a patient's map."""

from launch import LaunchDescription

from endosight_nodes.launching import argument, common_arguments, node, onlookers


def generate_launch_description() -> LaunchDescription:
    """The localizer, and a camera if there is a source."""
    return LaunchDescription(
        [
            *common_arguments(),
            argument("source", "A device, stream, file or folder to start a camera on."),
            argument("camera_info_url", "The calibration of `source`: a URL or a path."),
            argument("map", "The result of `endosight map build`."),
            argument("start", "A TUM file, as a hint."),
            *onlookers(),
            node("localizer", ["map", "start"]),
            node("camera", ["source", "camera_info_url"], subspace="endoscope", only_with="source"),
        ]
    )

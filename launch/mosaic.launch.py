"""Build a live mosaic of `microscope/image_raw`, from your own driver or from `source`."""

from launch import LaunchDescription

from endosight_nodes.launching import argument, common_arguments, node, onlookers


def generate_launch_description() -> LaunchDescription:
    """The mosaicker, and a camera if there is a source."""
    return LaunchDescription(
        [
            *common_arguments(),
            argument("source", "A device, stream, file or folder to start a camera on."),
            argument("output", "The folder that mosaics go in."),
            *onlookers(),
            node("mosaicker", ["output"]),
            node("camera", ["source"], subspace="microscope", only_with="source"),
        ]
    )

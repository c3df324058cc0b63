"""Stabilize `oct/image_raw`, from your own driver or from `source`."""

from launch import LaunchDescription

from endosight_nodes.launching import argument, common_arguments, node, onlookers


def generate_launch_description() -> LaunchDescription:
    """The stabilizer, and a camera if there is a source."""
    return LaunchDescription(
        [
            *common_arguments(),
            argument("source", "A device, stream, file or folder to start a camera on."),
            argument("mode", "robotic (the default) or pullback."),
            argument("reference", "The result of `endosight oct calibrate`."),
            argument("output", "The folder that volumes go in."),
            *onlookers(),
            node("oct_stabilizer", ["mode", "reference", "output"]),
            node("camera", ["source"], subspace="oct", only_with="source"),
        ]
    )

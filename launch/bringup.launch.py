"""Your robot's driver, its cameras, and the pipelines that you switch on."""

from launch import LaunchDescription
from launch.actions import OpaqueFunction

from endosight_nodes.launching import argument, common_arguments, driver, node, onlookers, switch

SOURCE = "A device, stream, file or folder to start a camera on, unless your driver publishes the images."


def generate_launch_description() -> LaunchDescription:
    """The whole rig."""
    return LaunchDescription(
        [
            *common_arguments(),
            argument("driver", "Your own launch file, for the robot and any cameras."),
            argument("driver_args", "Its arguments, as name:=value with spaces between them."),
            switch("oct", "Stabilize OCT.", "true"),
            switch("localization", "Localize the endoscope. It needs a map.", "true"),
            switch("mosaic", "Build the microscope's mosaic.", "true"),
            switch("pullback", "Serve oct/pullback. Nothing moves until its limits are set.", "true"),
            argument("map", "The result of `endosight map build`."),
            argument("output", "The folder that volumes and mosaics go in."),
            argument("oct_source", SOURCE),
            argument("endoscope_source", SOURCE),
            argument("microscope_source", SOURCE),
            argument("camera_info_url", "The calibration of `endoscope_source`: a URL or a path."),
            *onlookers(),
            node("oct_stabilizer", ["output"], only_with="oct"),
            node("localizer", ["map"], only_with="localization"),
            node("mosaicker", ["output"], only_with="mosaic"),
            node("pullback", only_with="pullback"),
            node("camera", {"source": "oct_source"}, "oct", only_with="oct_source"),
            node(
                "camera",
                {"source": "endoscope_source", "camera_info_url": "camera_info_url"},
                "endoscope",
                only_with="endoscope_source",
            ),
            node("camera", {"source": "microscope_source"}, "microscope", only_with="microscope_source"),
            OpaqueFunction(function=driver),
        ]
    )

"""The simulated robot of `config/sim_rig.yaml`, to give to bringup as its `driver`."""

from launch import LaunchDescription
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node

from endosight_nodes.launching import argument
from endosight_nodes.network import config_file


def generate_launch_description() -> LaunchDescription:
    """The robot alone."""
    given = {name: LaunchConfiguration(name) for name in ("map", "insertion_m")}
    return LaunchDescription(
        [
            argument("map", "The lumen to move in, from `endosight map build`."),
            argument("insertion_m", "Where the scope starts.", "0.0"),
            argument("params_file", "The rig's parameters.", str(config_file("sim_rig.yaml"))),
            Node(
                package="endosight_ros",
                executable="sim_robot",
                parameters=[LaunchConfiguration("params_file"), given],
                output="screen",
            ),
        ]
    )

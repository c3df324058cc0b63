"""The arguments that the pipeline launch files share, and how they reach a node."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from launch import Action, LaunchContext
from launch.actions import DeclareLaunchArgument, OpaqueFunction
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import Node
from launch_ros.parameter_descriptions import ParameterValue

from endosight.errors import require_file

from .network import RANGE


def common_arguments() -> list[Action]:
    """What every pipeline launch file takes."""
    return [
        DeclareLaunchArgument(
            "namespace", default_value="", description="Namespace of all nodes and topics."
        ),
        DeclareLaunchArgument("params_file", default_value="", description="Parameters; see config/."),
        DeclareLaunchArgument("use_sim_time", default_value="false", description="Follow /clock."),
        DeclareLaunchArgument("log_level", default_value="info", description="The nodes' log level."),
        DeclareLaunchArgument(
            "network",
            default_value="localhost",
            choices=["localhost", "subnet"],
            description="Talk on this host only, or with the whole subnet.",
        ),
        DeclareLaunchArgument(
            "source", default_value="", description="A device, stream, file or folder to start a camera on."
        ),
    ]


def node(executable: str, arguments: Sequence[str] = (), subspace: str = "", only_with: str = "") -> Action:
    """One of Endosight's nodes. If it fails, the launch ends.

    Args:
        executable: The node's name.
        arguments: Launch arguments that, when given, override the parameters of the same name.
        subspace: A namespace below the launch file's.
        only_with: A launch argument without which the node does not start.
    """

    def describe(context: LaunchContext) -> list[Action]:
        given = context.launch_configurations
        if only_with and not given[only_with]:
            return []
        overrides = {
            name: ParameterValue(LaunchConfiguration(name), value_type=str)
            for name in arguments
            if given[name]
        }
        files = [given["params_file"]] if given["params_file"] else []
        for file in files:
            require_file(Path(file))  # launch_ros would only warn, and run with the defaults.
        action = Node(
            package="endosight_ros",
            executable=executable,
            namespace="/".join(filter(None, [given["namespace"], subspace])) or None,
            parameters=[*files, overrides | {"use_sim_time": LaunchConfiguration("use_sim_time")}],
            ros_arguments=["--log-level", given["log_level"]],
            additional_env={RANGE: given["network"].upper()},
            output="screen",
            on_exit=end_on_failure,
        )
        return [action]

    return OpaqueFunction(function=describe)


def end_on_failure(event: Any, context: LaunchContext) -> None:
    """Fail the launch if a node has failed, which `launch` on its own would not."""
    if event.returncode and not context.is_shutdown:
        raise RuntimeError(f"{event.process_name} failed")

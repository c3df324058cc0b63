"""All three pipelines on simulated input, in a ROS domain of their own that cannot reach a robot."""

from contextlib import ExitStack
from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, OpaqueFunction, RegisterEventHandler, Shutdown
from launch.event_handlers import OnProcessExit, OnShutdown
from launch_ros.actions import Node

from endosight_nodes import demo
from endosight_nodes.launching import end_on_failure
from endosight_nodes.network import private_domain


def start_graph(context: LaunchContext) -> list[Action]:
    """The nodes of `config/demo.yaml`, until the last of them ends."""
    given, reservation = context.launch_configurations, ExitStack()
    folder = demo.prepare(Path(given["output"]), int(given["seconds"]))
    confinement = reservation.enter_context(private_domain())
    nodes = [
        Node(
            package="endosight_ros",
            executable=entry["executable"],
            namespace=entry.get("namespace"),
            parameters=[entry.get("parameters", {})],
            cwd=str(folder),
            additional_env=confinement,
            output="screen",
            on_exit=end_on_failure,
        )
        for entry in demo.graph()
    ]
    return [
        *nodes,
        RegisterEventHandler(
            OnProcessExit(target_action=nodes[-1], on_exit=Shutdown(reason="the demo is over"))
        ),
        RegisterEventHandler(OnShutdown(on_shutdown=lambda *_: reservation.close())),
    ]


def generate_launch_description() -> LaunchDescription:
    """The demo."""
    return LaunchDescription(
        [
            DeclareLaunchArgument("output", default_value=str(demo.OUTPUT), description="Where files go."),
            DeclareLaunchArgument(
                "seconds", default_value=str(demo.SECONDS), description="How long it runs."
            ),
            OpaqueFunction(function=start_graph),
        ]
    )

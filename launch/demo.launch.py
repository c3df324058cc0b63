"""A simulated robot and all three pipelines, in a ROS domain of their own that cannot reach a real one."""

from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import OpaqueFunction

from endosight_nodes import demo
from endosight_nodes.launching import argument, configured, own_domain
from endosight_nodes.network import config_file


def start_graph(context: LaunchContext) -> list[Action]:
    """The nodes of `config/demo.yaml`, until the last of them ends."""
    seconds = int(context.launch_configurations["seconds"])
    folder, entries = (
        demo.prepare(Path(context.launch_configurations["output"]), seconds),
        demo.graph(seconds),
    )
    given = {"namespace": "", "log_level": "info", "params_file": str(config_file("sim_rig.yaml"))}
    confinement = own_domain(context)
    return [
        configured(
            entry["executable"],
            given,
            entry.get("parameters", {}),
            confinement,
            subspace=entry.get("namespace", ""),
            is_last=entry is entries[-1],
            cwd=folder,
        )
        for entry in entries
    ]


def generate_launch_description() -> LaunchDescription:
    """The demo."""
    return LaunchDescription(
        [
            argument("output", "Where files go.", str(demo.OUTPUT)),
            argument("seconds", "How long it runs.", str(demo.SECONDS)),
            OpaqueFunction(function=start_graph),
        ]
    )

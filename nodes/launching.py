"""The arguments that the launch files share, and how they reach a node."""

import shlex
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from launch import Action, LaunchContext
from launch.actions import (
    DeclareLaunchArgument,
    GroupAction,
    IncludeLaunchDescription,
    OpaqueFunction,
    SetEnvironmentVariable,
    Shutdown,
)
from launch.event_handlers import OnShutdown
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch_ros.actions import Node, PushRosNamespace
from launch_ros.parameter_descriptions import ParameterValue

from endosight.errors import InputError, require_file

from . import network
from .parameter_files import parameters_in

SAVING_S = "60"
"""After Ctrl-C, how long a node may take to save before it is killed."""


def argument(name: str, description: str, default: str = "", choices: list[str] | None = None) -> Action:
    """A launch argument. An empty one leaves its parameter as it is."""
    return DeclareLaunchArgument(name, default_value=default, description=description, choices=choices)


def switch(name: str, description: str, default: str) -> Action:
    """A launch argument that is true or false."""
    return argument(name, description, default, ["true", "false"])


def node_arguments() -> list[Action]:
    """What `node` reads."""
    return [
        argument("namespace", "Namespace of all nodes and topics."),
        argument("params_file", "Parameters; see config/."),
        argument("log_level", "The nodes' log level.", "info"),
    ]


def common_arguments() -> list[Action]:
    """What every launch file for live input takes."""
    return [
        *node_arguments(),
        argument("use_sim_time", "Follow /clock.", "false", ["true", "false", "True", "False"]),
        argument(
            "network",
            "Talk on this host only, or with the whole subnet.",
            "localhost",
            ["localhost", "subnet"],
        ),
        argument("record", "A new folder to record a bag in."),
        switch("viewer", "Serve the live view on 127.0.0.1.", "false"),
    ]


def onlookers() -> list[Action]:
    """The recorder and the viewer, if they are asked for. List them first, so that they miss nothing."""
    return [node("recorder", {"bag": "record"}, only_with="record"), node("viewer", only_with="viewer")]


def node(executable: str, arguments: Iterable[str] = (), subspace: str = "", only_with: str = "") -> Action:
    """One of Endosight's nodes, described once the launch arguments are known.

    Args:
        executable: The node's name.
        arguments: Launch arguments that override parameters of the same name, or a dict by parameter.
        subspace: A namespace below the launch file's.
        only_with: A launch argument that must be neither empty nor false for the node to start.
    """

    def describe(context: LaunchContext) -> list[Action]:
        given = context.launch_configurations
        if only_with and given[only_with] in ("", "false"):
            return []
        sources = arguments if isinstance(arguments, Mapping) else {name: name for name in arguments}
        overrides = {parameter: given[name] for parameter, name in sources.items() if given[name]}
        overrides["use_sim_time"] = given["use_sim_time"].lower() == "true"
        return [
            configured(
                executable, given, overrides, {network.RANGE: given["network"].upper()}, subspace=subspace
            )
        ]

    return OpaqueFunction(function=describe)


def configured(
    executable: str,
    given: Mapping[str, str],
    overrides: Mapping[str, Any],
    environment: Mapping[str, str],
    defaults: Mapping[str, Any] | None = None,
    subspace: str = "",
    is_last: bool = False,
    cwd: Path | None = None,
) -> Node:
    """A node whose failure ends the launch, as does its end if it `is_last`. A file outranks `defaults`."""
    files = [given["params_file"]] if given["params_file"] else []
    in_file = {name for file in files for name in parameters_in(Path(file), executable)}
    unfiled = {name: value for name, value in (defaults or {}).items() if name not in in_file}

    def on_exit(event: Any, context: LaunchContext) -> Action | None:
        if event.returncode and not context.is_shutdown:
            raise RuntimeError(f"{event.process_name} failed")
        return Shutdown(reason=f"{executable} has ended") if is_last and not context.is_shutdown else None

    return Node(
        package="endosight_ros",
        executable=executable,
        name=executable,  # So that the overrides outrank every section of the file.
        namespace="/" + "/".join(filter(None, [given["namespace"].strip("/"), subspace])),
        parameters=[*files, _literal(unfiled | dict(overrides))],
        ros_arguments=["--log-level", given["log_level"]],
        additional_env=dict(environment),
        cwd=cwd and str(cwd),
        output="screen",
        on_exit=on_exit,
        sigterm_timeout=SAVING_S,
    )


def own_domain(context: LaunchContext) -> dict[str, str]:
    """The variables that confine a node to a domain which is reserved until the launch ends."""
    reservation = ExitStack()
    context.register_event_handler(OnShutdown(on_shutdown=lambda *_: reservation.close()))
    return reservation.enter_context(network.private_domain())


def driver(context: LaunchContext) -> list[Action]:
    """The user's own launch file. It shares the namespace, clock and network, and no other argument."""
    given = context.launch_configurations
    if not given["driver"]:
        return []
    require_file(Path(given["driver"]))
    pairs = [word.partition(":=") for word in shlex.split(given["driver_args"])]
    if not all(sign for _, sign, _ in pairs):
        raise InputError("driver_args: give name:=value pairs, with spaces between them")
    environment = network.default_profile() | {network.RANGE: given["network"].upper()}
    include = IncludeLaunchDescription(
        AnyLaunchDescriptionSource(given["driver"]),
        launch_arguments=[(name, value) for name, _, value in pairs],
    )
    return [
        GroupAction(
            [
                *(SetEnvironmentVariable(name, value) for name, value in environment.items()),
                PushRosNamespace(given["namespace"]),
                include,
            ],
            forwarding=False,
            launch_configurations={"use_sim_time": given["use_sim_time"]},
        )
    ]


def _literal(parameters: Mapping[str, Any]) -> dict[str, Any]:
    """Text stays text, even where it looks like a number."""
    return {
        name: ParameterValue(v, value_type=str) if isinstance(v, str) else v for name, v in parameters.items()
    }

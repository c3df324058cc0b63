"""How every node starts and ends."""

import importlib
import signal
import sys
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions

from endosight.errors import InputError
from endosight.settings import Settings, help_text
from endosight.threads import limit_threads

from . import network
from .settings import PARAMETERS


def main(name: str) -> None:
    """Run the node whose module is `name`, until it is done or told to stop."""
    stop_signals: list[int] = []
    for number in signal.SIGINT, signal.SIGTERM:
        signal.signal(number, lambda number, _: stop_signals.append(number))
    limit_threads(1)  # So that several nodes can share the cores. Making a node imports NumPy.
    network.apply_defaults()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = Node(name, automatically_declare_parameters_from_overrides=True)
    try:
        parameters = _read_parameters(node, PARAMETERS[name])
        task = importlib.import_module(f".{name}", __package__).start(node, parameters)
        node.get_logger().info(network.describe())
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        try:
            while not stop_signals and task.running():
                executor.spin_once(timeout_sec=0.1)
        finally:
            task.finish()
    except InputError as error:
        sys.exit(f"{name}: {error}")
    finally:
        node.destroy_node()
        rclpy.shutdown()


def _read_parameters(node: Node, model: type[Settings]) -> Any:
    """Validate what the user gave, and declare every field with its help text, read-only."""
    given = {name: p.value for name, p in node.get_parameters_by_prefix("").items() if not _is_ros_own(name)}
    parameters = model.parse(given)
    for name, field in model.model_fields.items():
        if name in given:
            node.undeclare_parameter(name)
        descriptor = ParameterDescriptor(description=help_text(field), read_only=True)
        node.declare_parameter(name, getattr(parameters, name), descriptor, ignore_override=True)
    return parameters


def _is_ros_own(name: str) -> bool:
    return name in {"use_sim_time", "start_type_description_service"}

"""How every node starts and ends."""

import gc
import importlib
import os
import signal
import sys
import time
from typing import Any

import rclpy
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.exceptions import InvalidTopicNameException
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.validate_topic_name import validate_topic_name

from endosight.errors import InputError
from endosight.interrupts import SIGNALS
from endosight.settings import Settings, help_text
from endosight.threads import limit_threads

from . import network
from .settings import PARAMETERS
from .task import Task

GRACE_S = 2.0


def main(name: str) -> None:
    """Run the node whose module is `name`, until it is done or told to stop."""
    _on_signal(lambda *_: os._exit(0))  # Loading may take long, and there is nothing to save yet.
    limit_threads(1)  # So that several nodes can share the cores.
    module = importlib.import_module(f".{name}", __package__)

    stop_times_s: list[float] = []
    _on_signal(lambda *_: stop_times_s.append(time.monotonic()))
    network.apply_defaults()
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        sys.exit(f"{name}: {error}")
    node = Node(name, automatically_declare_parameters_from_overrides=True)
    try:
        executor = SingleThreadedExecutor()
        executor.add_node(node)
        parameters = _read_parameters(node, PARAMETERS[name])
        task = module.start(node, parameters)
        node.get_logger().info(network.describe())
        gc.freeze()  # A collection that visits all that was imported would stall a frame.
        _spin(executor, task, stop_times_s)
    except InputError as error:
        sys.exit(f"{name}: {error}")
    finally:
        node.destroy_node()
        rclpy.shutdown()


def _spin(executor: SingleThreadedExecutor, task: Task, stop_times_s: list[float]) -> None:
    try:
        while task.running() and not (stop_times_s and time.monotonic() > stop_times_s[0] + GRACE_S):
            executor.spin_once(timeout_sec=0.1)
            task.is_stopping = bool(stop_times_s)
    finally:
        task.finish()


def _on_signal(handler: Any) -> None:
    for number in SIGNALS:
        signal.signal(number, handler)


def _read_parameters(node: Node, model: type[Settings]) -> Any:
    """Validate what the user gave, and declare every field with its help text, read-only."""
    given = {name: p.value for name, p in node.get_parameters_by_prefix("").items() if not _is_ros_own(name)}
    parameters = model.parse(given)
    for name, field in model.model_fields.items():
        value = getattr(parameters, name)
        if name in given:
            node.undeclare_parameter(name)
        if value and name.endswith(("_topic", "controller_name")):
            _require_topic_name(name, value)
        descriptor = ParameterDescriptor(description=help_text(field), read_only=True)
        node.declare_parameter(name, value, descriptor, ignore_override=True)
    return parameters


def _require_topic_name(name: str, value: str) -> None:
    try:
        validate_topic_name(value)
    except InvalidTopicNameException as error:
        raise InputError(f"{name}: {value!r} is no valid name in ROS") from error


def _is_ros_own(name: str) -> bool:
    return name in {"use_sim_time", "start_type_description_service"}

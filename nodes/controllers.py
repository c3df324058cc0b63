"""The robot's side of a pullback: its latest state, and position commands in its controller's form."""

import math
import time
from collections.abc import Mapping
from typing import Any, NamedTuple

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from trajectory_msgs.msg import JointTrajectory, JointTrajectoryPoint

from endosight.errors import InputError
from endosight.io.messages import seconds

from .settings import PullbackParameters

COMMANDS = {"forward": Float64MultiArray, "trajectory": JointTrajectory, "crtk": JointState}
ANY_PUBLISHER = QoSProfile(depth=10, reliability=ReliabilityPolicy.BEST_EFFORT)


class _Reading(NamedTuple):
    position: float
    stamp_s: float
    arrived_s: float


class Controller:
    """Positions here are in the joints' own units."""

    def __init__(self, node: Node, parameters: PullbackParameters) -> None:
        self._node, self._parameters = node, parameters
        self._joints = parameters.joints
        self._readings: dict[str, _Reading] = {}
        self._states = node.create_subscription(
            JointState, parameters.state_topic, self._on_state, ANY_PUBLISHER
        )
        self._commands: Any = None
        if not parameters.dry_run:
            self._commands = node.create_publisher(
                COMMANDS[parameters.controller], parameters.command_topic, 1
            )

    def positions(self) -> dict[str, float]:
        """Of all the controller's joints, in its order. Raises `InputError` unless each is fresh."""
        parameters, now_s = self._parameters, 1e-9 * self._node.get_clock().now().nanoseconds
        if not parameters.pullback_joint:
            raise InputError("pullback_joint is not set")
        if not self._joints and parameters.controller != "crtk":
            raise InputError("joints is not set: list all of the controller's, in its order")
        if not self._readings:
            raise InputError(f"no joint state has arrived on {self._states.topic_name}")
        if parameters.pullback_joint not in self._joints or len(set(self._joints)) < len(self._joints):
            raise InputError(
                f"the controller's joints must hold {parameters.pullback_joint}, and each joint once"
            )
        for joint in self._joints:
            if not (reading := self._readings.get(joint)):
                raise InputError(f"the joint state has no {joint}, but {', '.join(self._readings)}")
            if not math.isfinite(reading.position) or not reading.stamp_s:
                raise InputError(f"the joint state of {joint} is invalid: it has no position or no stamp")
            if time.monotonic() - reading.arrived_s > parameters.joint_timeout_s:
                raise InputError(f"the joint state of {joint} is stale")
            if abs(now_s - reading.stamp_s) > parameters.joint_timeout_s:
                raise InputError(
                    f"the joint state of {joint} is stale, or its clock differs from this node's"
                )
        return {joint: self._readings[joint].position for joint in self._joints}

    def require_listener(self) -> None:
        """Raise `InputError` if a command would reach nobody."""
        topic = self._node.resolve_topic_name(self._parameters.command_topic)
        if not (
            self._commands.get_subscription_count() if self._commands else self._node.count_subscribers(topic)
        ):
            raise InputError(f"no controller listens on {topic}")

    def command(self, positions: Mapping[str, float]) -> None:
        """Send one position for each joint, and never a velocity."""
        names, values = list(positions), [float(position) for position in positions.values()]
        if self._parameters.controller == "forward":
            message = Float64MultiArray(data=values)
        elif self._parameters.controller == "trajectory":
            # It starts each trajectory from the measured position, so a longer one would never be finished.
            step = Duration(seconds=1 / self._parameters.rate_hz)
            point = JointTrajectoryPoint(positions=values, time_from_start=step.to_msg())
            message = JointTrajectory(joint_names=names, points=[point])  # A zero stamp means now.
        else:
            message = JointState(name=names, position=values)
            message.header.stamp = self._node.get_clock().now().to_msg()
        self._commands.publish(message)

    def _on_state(self, state: JointState) -> None:
        stamp_s = seconds(state.header.stamp)
        if self._parameters.controller == "crtk":
            self._joints = list(state.name)
        for joint, position in zip(state.name, state.position, strict=False):
            if (
                joint not in self._readings or stamp_s != self._readings[joint].stamp_s
            ):  # A repeat is no news.
                self._readings[joint] = _Reading(position, stamp_s, time.monotonic())

"""The `demo_director` node: a client that drives the simulated robot, and listens to what comes of it."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from rclpy.action import ActionClient
from rclpy.node import Node
from sensor_msgs.msg import Image, JointState, PointCloud2
from std_msgs.msg import Float64MultiArray
from tf2_msgs.msg import TFMessage

from endosight.errors import InputError
from endosight.io.messages import from_image, seconds
from endosight.sim.endoscopy import SPEED_M_S
from endosight_ros.action import Pullback
from endosight_ros.msg import LocalizationStatus, MosaicStatus, OctWarp

from .demo_score import conclude
from .inbox import Inbox
from .interfaces import STATUS_TOPICS
from .settings import DirectorParameters
from .task import Script, Task, every

COMMAND_TOPIC = "sim_robot/commands"
"""Fixed, so that no parameter can point it at a real robot."""
START_UP_S, PATIENCE_S, QUIET_S = 120.0, 60.0, 1.0
HEARD = {
    "joint_states": JointState,
    "sim_robot/true_warp": OctWarp,
    "sim_robot/true_pose": PoseStamped,
    "oct/warp": OctWarp,
    "oct/surface": PointCloud2,
    "endoscope/status": LocalizationStatus,
    "endoscope/pose": PoseWithCovarianceStamped,
    "microscope/status": MosaicStatus,
    "/tf_static": TFMessage,
    "/diagnostics": DiagnosticArray,
}


class DirectorTask(Task):
    """Drives into the airway, waits for a pose, pulls back, and ends with the figures and pictures."""

    def __init__(self, node: Node, parameters: DirectorParameters) -> None:
        self._node, self._parameters = node, parameters
        self._inboxes = {
            topic: Inbox(node, {topic: kind}, 1000, eager=topic in STATUS_TOPICS.values())
            for topic, kind in HEARD.items()
        }
        self._heard: dict[str, list[Any]] = defaultdict(list)
        self._mosaics = Inbox(node, {"microscope/mosaic": Image}, 1)
        self._commands = node.create_publisher(Float64MultiArray, COMMAND_TOPIC, 1)
        self._pullback = ActionClient(node, Pullback, "oct/pullback")
        self._script = Script(node, self._direct())
        every(node, 0.1, self._listen)

    def running(self) -> bool:
        """False once all is scored."""
        return not self.is_stopping and not self._script.has_ended

    def _listen(self) -> None:
        for topic, inbox in self._inboxes.items():
            self._heard[topic] += [letter.message for letter in inbox.take()]

    def _direct(self) -> Iterator[float]:
        heard, log = self._heard, self._node.get_logger()
        first = "joint_states", "oct/warp", "endoscope/status", "microscope/status"
        yield from _until(
            lambda: all(heard[t] for t in first) and self._pullback.server_is_ready(), "start", START_UP_S
        )

        log.info("Driving into the airway.")
        start_m, *others = heard["joint_states"][-1].position
        started_s = time.monotonic()
        while (driven_s := time.monotonic() - started_s) < self._parameters.drive_s:
            self._commands.publish(
                Float64MultiArray(data=[start_m + SPEED_M_S["airway"] * driven_s, *others])
            )
            yield 0.02
        yield 0.3
        yield from _until(
            lambda: heard["endoscope/status"][-1].state == LocalizationStatus.TRACKING, "find a pose"
        )

        log.info("Pulling back.")
        pulled_s = seconds(heard["joint_states"][-1].header.stamp)
        answer = self._pullback.send_goal_async(Pullback.Goal(distance=self._parameters.pullback_m))
        yield from _until(answer.done, "answer the goal")
        if not answer.result().accepted:
            raise InputError("the pullback was rejected")
        outcome = answer.result().get_result_async()
        yield from _until(outcome.done, "end the pullback")
        if (result := outcome.result().result).state != result.DONE:
            raise InputError(f"the pullback stopped: {result.reason}")

        while self._is_mosaic_growing():
            yield 0.1
        yield from _until(self._take_mosaic, "show a mosaic")
        print(
            conclude(heard, pulled_s, result, from_image(self._mosaic), Path(self._parameters.truth)),
            flush=True,
        )

    def _is_mosaic_growing(self) -> bool:
        return time.time() - seconds(self._heard["microscope/status"][-1].header.stamp) < QUIET_S

    def _take_mosaic(self) -> bool:
        self._mosaic = self._mosaics.latest()
        return self._mosaic is not None


def _until(condition: Callable[[], Any], deed: str, patience_s: float = PATIENCE_S) -> Iterator[float]:
    end_s = time.monotonic() + patience_s
    while not condition():
        if time.monotonic() > end_s:
            raise InputError(f"the nodes did not {deed} in time")
        yield 0.05


start = DirectorTask

"""The `player` node."""

import math
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.time import Time
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, CompressedImage, Image, JointState

from endosight.errors import InputError
from endosight.io.bags import CAMERA_INFO, COMPRESSED, Bag, camera_info_topic, stamp_s_of

from . import diagnostics
from .interfaces import POSE, STATUS_TOPICS
from .replaying import recorded_streams
from .settings import PlayerParameters
from .task import Script, Task
from .topics import DISCOVERY_S, SETTLING_S, consumers

HISTORY = QoSProfile(depth=100)
CLOCK_S = 0.025
LINGER_S = 0.5


class PlayerTask(Task):
    """Publishes `/clock` and a bag's sensor inputs, under Endosight's own topic names, and nothing else."""

    def __init__(self, node: Node, parameters: PlayerParameters) -> None:
        if not parameters.bag:
            raise InputError("bag: name the bag to play")
        self._node, self._parameters, self._bag = node, parameters, Bag(Path(parameters.bag))
        self._images = recorded_streams(self._bag, parameters)
        self._routes = self._find_routes()
        self._first_stamps_s = {
            topic: self._first_result_s(stream)
            for stream, topic in self._images.items()
            if parameters.from_first_result
        }
        self._publishers: dict[str, Any] = {}
        self._doing, self._played, self._behind_s = "starting", 0, 0.0
        if self._bag.note:
            node.get_logger().warning(self._bag.note)
        diagnostics.Diagnostics(node, self._report)
        self._script = Script(node, self._play())

    def running(self) -> bool:
        """False once the bag has ended."""
        return not self.is_stopping and not self._script.has_ended

    def _find_routes(self) -> dict[str, tuple[str, type]]:
        """The name and type under which each of the bag's inputs is played."""
        bag, routes = self._bag, dict[str | None, tuple[str, type]]()
        for stream, topic in self._images.items():
            is_compressed = bag.topics[topic].kind == COMPRESSED
            routes[topic] = (
                f"{stream}/image_raw" + "/compressed" * is_compressed,
                CompressedImage if is_compressed else Image,
            )
            routes[bag.find(camera_info_topic(topic), CAMERA_INFO)] = f"{stream}/camera_info", CameraInfo
        routes[bag.find_joints(self._parameters.joint_topic)] = "joint_states", JointState
        routes[bag.find("endoscope/initial_pose", POSE)] = "endoscope/initial_pose", PoseWithCovarianceStamped
        return {topic: route for topic, route in routes.items() if topic}

    def _first_result_s(self, stream: str) -> float:
        statuses = self._bag.find(STATUS_TOPICS[stream])
        return stamp_s_of(next(self._bag.raw([statuses]))[2]) if statuses else -math.inf

    def _play(self) -> Iterator[float]:
        yield DISCOVERY_S
        for name, _ in self._routes.values():
            if name != "endoscope/initial_pose" and self._node.count_publishers(name):
                raise InputError(
                    f"another node publishes {name}; replay in a ROS domain with no robot or camera"
                )
        self._clock = self._node.create_publisher(Clock, "/clock", 1)
        self._publishers = {
            t: self._node.create_publisher(k, name, HISTORY) for t, (name, k) in self._routes.items()
        }
        for name, _ in (self._routes[topic] for topic in self._images.values()):
            while not consumers(self._node, name):
                self._doing = f"waiting for a subscriber to {name}"
                yield 0.05
        yield SETTLING_S

        self._doing = "playing"
        yield from self._play_once()
        while self._parameters.loop:
            yield from self._play_once()
        for publisher in self._publishers.values():
            publisher.wait_for_all_acked(Duration(seconds=1))
        yield LINGER_S
        self._node.get_logger().info("The bag has ended.")

    def _play_once(self) -> Iterator[float]:
        first_ns, started_s, ticked_s, unstarted = None, 0.0, -math.inf, self._first_stamps_s.copy()
        for topic, time_ns, data in self._bag.raw(self._routes):
            if first_ns is None:
                first_ns, started_s = time_ns, time.monotonic()
            due_s = 1e-9 * (time_ns - first_ns) / self._parameters.rate
            while True:
                if (now_s := time.monotonic() - started_s) > ticked_s + CLOCK_S:
                    played_ns, ticked_s = round(1e9 * min(now_s, due_s) * self._parameters.rate), now_s
                    self._clock.publish(Clock(clock=Time(nanoseconds=first_ns + played_ns).to_msg()))
                    yield 0
                elif now_s < due_s:
                    time.sleep(min(due_s - now_s, CLOCK_S))  # Far cheaper than a turn of the executor.
                else:
                    break
            if topic in unstarted and stamp_s_of(data) < unstarted[topic]:
                continue
            unstarted.pop(topic, None)
            self._publishers[topic].publish(bytes(data))
            self._played, self._behind_s = self._played + 1, now_s - due_s

    def _report(self) -> diagnostics.Report:
        level = diagnostics.OK if self._doing == "playing" else diagnostics.WARN
        return diagnostics.Report(
            level, self._doing, {"messages": self._played, "behind_s": f"{self._behind_s:.3f}"}
        )


start = PlayerTask

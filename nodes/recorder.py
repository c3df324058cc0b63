"""The `recorder` node."""

import importlib
import time
from pathlib import Path
from typing import Any

from ament_index_python.packages import get_package_share_directory
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rosbags import interfaces as bag
from rosbags.typesys import get_types_from_msg
from rosbags.typesys.store import Typestore
from sensor_msgs.msg import CameraInfo, CompressedImage, JointState

from endosight.errors import InputError
from endosight.io.bag_writer import BagWriter
from endosight.io.bags import camera_info_topic, typestore

from . import diagnostics
from .inbox import Inbox
from .interfaces import INTERFACES, STATUS_TOPICS
from .rig import STREAMS
from .settings import RecorderParameters
from .task import Task, every
from .topics import image_choices

COLLECT_S, FLUSH_S = 0.04, 0.25
IMAGE_DEPTH, DEPTH = 250, 5000


class RecorderTask(Task):
    """Records inputs under Endosight's own topic names, whatever the rig's. It never records a command."""

    def __init__(self, node: Node, parameters: RecorderParameters) -> None:
        if not parameters.bag:
            raise InputError("bag: name the new folder to record in")
        self._node, self._reserve_bytes = node, 1e6 * parameters.reserve_mb
        self._inboxes = {
            node.resolve_topic_name(name): inbox for name, inbox in _inboxes(node, parameters).items()
        }
        self._writer = BagWriter(Path(parameters.bag).absolute(), _types())
        self._written = self._unwritten = 0
        self._flushed_s, self._failure = time.monotonic(), ""
        diagnostics.Diagnostics(node, self._report)
        every(node, COLLECT_S, self._collect)

    def finish(self) -> None:
        """Close the bag, and say what it lacks."""
        self._collect()
        if not self._failure:
            self._end("")
        outcome = f"Recorded {self._written} messages in {self._writer.folder}"
        if lacking := "; ".join(filter(None, [self._failure, self._drops()])):
            raise InputError(f"{outcome}, but {lacking}")
        self._node.get_logger().info(outcome)

    def _collect(self) -> None:
        letters = [(letter, name, inbox) for name, inbox in self._inboxes.items() for letter in inbox.take()]
        if self._failure:
            self._unwritten += len(letters)
            return
        offset_ns = self._node.get_clock().now().nanoseconds - time.time_ns()  # Simulated time differs.
        try:
            for (data, arrived_s), name, inbox in sorted(letters, key=lambda each: each[0].arrived_s):
                topic = f"{name}/compressed" if inbox.kind is CompressedImage else name
                kind = f"{inbox.kind.__module__.split('.')[0]}/msg/{inbox.kind.__name__}"
                self._writer.write(
                    topic, kind, round(1e9 * arrived_s) + offset_ns, data, map(_as_stored, inbox.offers)
                )
                self._written += 1
            if time.monotonic() > self._flushed_s + FLUSH_S:
                self._writer.flush()
                self._flushed_s = time.monotonic()
                if self._writer.free_bytes < self._reserve_bytes:
                    self._end("the recording ended because the disk is nearly full")
        except OSError as error:
            self._abandon(error)

    def _end(self, failure: str) -> None:
        try:
            self._writer.close()
            self._failure = failure
        except OSError as error:
            self._abandon(error)

    def _abandon(self, error: OSError) -> None:
        """The node stays, since its failure would end the launch and the procedure."""
        self._writer.abandon()
        self._failure = f"the recording ended because the disk failed: {error.strerror}"

    def _drops(self) -> str:
        counts = [f"{inbox.dropped} of {name}" for name, inbox in self._inboxes.items() if inbox.dropped]
        return f"messages were dropped: {', '.join(counts)}" if counts else ""

    def _report(self) -> diagnostics.Report:
        dropped = self._unwritten + sum(inbox.dropped for inbox in self._inboxes.values())
        values = {"messages": self._written, "dropped_messages": dropped}
        if self._failure:
            return diagnostics.Report(diagnostics.ERROR, self._failure, values)
        return diagnostics.Report(
            diagnostics.WARN if dropped else diagnostics.OK, self._drops() or "recording", values
        )


def _inboxes(node: Node, parameters: RecorderParameters) -> dict[str, Inbox]:
    def inbox(topic: str, kind: type) -> Inbox:
        return Inbox(node, {topic: kind}, DEPTH, raw=True, eager=topic in STATUS_TOPICS.values())

    inboxes = {"joint_states": inbox(parameters.state_topic, JointState)}
    inboxes["/diagnostics"] = inbox("/diagnostics", DiagnosticArray)
    for stream in STREAMS:
        topic = parameters.image_topic(stream)
        inboxes[f"{stream}/image_raw"] = Inbox(
            node, image_choices(topic, parameters.transport), IMAGE_DEPTH, raw=True
        )
        inboxes[f"{stream}/camera_info"] = inbox(camera_info_topic(topic), CameraInfo)
    for owner, interfaces in INTERFACES.items():
        for each in interfaces:
            if each.recorded == "always" or (each.recorded and parameters.pictures):
                package, _, name = each.kind.split("/")
                topic = each.name.replace("~", owner)
                inboxes[topic] = inbox(topic, getattr(importlib.import_module(f"{package}.msg"), name))
    return inboxes


def _types() -> Typestore:
    for path in Path(get_package_share_directory("endosight_ros"), "msg").glob("*.msg"):
        typestore().register(get_types_from_msg(path.read_text(), f"endosight_ros/msg/{path.stem}"))
    return typestore()


def _as_stored(offer: QoSProfile) -> Any:
    """`ros2 bag play` offers this again, so what was latched reaches a late subscriber."""
    unset = bag.QosTime(0, 0)
    reliability, durability = (
        bag.QosReliability(offer.reliability.value),
        bag.QosDurability(offer.durability.value),
    )
    return bag.Qos(
        bag.QosHistory.KEEP_LAST,
        10,
        reliability,
        durability,
        unset,
        unset,
        bag.QosLiveliness.AUTOMATIC,
        unset,
        False,
    )


start = RecorderTask

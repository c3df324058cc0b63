"""The `camera` node."""

import time
from collections.abc import Iterator
from pathlib import Path

from rclpy.clock import Clock
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import QoSProfile
from rclpy.time import Time
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from endosight.arrays import Array
from endosight.errors import InputError, blaming
from endosight.io.calibration import read_camera
from endosight.io.frames import Frames, open_frames
from endosight.io.video import is_live, read_live

from . import diagnostics
from .messages import to_camera_info, to_image
from .settings import CameraParameters
from .task import Task

HISTORY = QoSProfile(depth=64)
TICK_S = 0.002
SETTLING_S = 0.5
"""A subscriber is counted here a little before its own side is ready."""
DISCOVERY_S = 3.5
"""A recorder that was already running may notice new nodes only when it next announces itself, every 3 s."""


class CameraTask(Task):
    """Publishes a live source, or a recording once through, as `image_raw` and `camera_info`."""

    def __init__(self, node: Node, parameters: CameraParameters) -> None:
        if not parameters.source:
            raise InputError("source: name a device, a stream, a file or a folder")
        self._node, self._parameters = node, parameters
        self._info = (
            to_camera_info(read_camera(Path(parameters.calibration))) if parameters.calibration else None
        )
        self._images = node.create_publisher(Image, "image_raw", HISTORY)
        self._infos = node.create_publisher(CameraInfo, "camera_info", HISTORY)
        self._diagnostics = diagnostics.Diagnostics(node, lambda: "waiting for subscribers")
        if is_live(parameters.source):
            self._steps = self._capture()
        else:
            self._steps = self._play(open_frames(Path(parameters.source), parameters.rate_hz, parameters.raw))
        self._timer = node.create_timer(TICK_S, self._step, clock=Clock())

    def running(self) -> bool:
        """False once the source has ended."""
        return not self._timer.is_canceled()

    def _step(self) -> None:
        """Do the source's next step, and come back after the pause that it asks for."""
        pause_s = next(self._steps, None)
        if pause_s is None:
            self._timer.cancel()
        else:
            self._timer.timer_period_ns = max(1, int(1e9 * pause_s))
            self._timer.reset()

    def _capture(self) -> Iterator[float]:
        for frame in read_live(self._parameters.source):
            self._publish(frame, self._node.get_clock().now() - Duration(seconds=self._parameters.latency_s))
            yield 0

    def _play(self, frames: Frames) -> Iterator[float]:
        if self._parameters.wait_for_subscribers:
            yield DISCOVERY_S - SETTLING_S
        while self._images.get_subscription_count() < self._parameters.wait_for_subscribers:
            yield 0.05
        yield SETTLING_S
        first_stamp, started_s = self._node.get_clock().now(), time.monotonic()
        for frame, time_s in frames:
            yield started_s + time_s / self._parameters.speed - time.monotonic()
            with blaming(self._parameters.source):
                self._publish(frame, first_stamp + Duration(nanoseconds=round(1e9 * time_s)))
        self._images.wait_for_all_acked(Duration(seconds=2))
        self._node.get_logger().info("The recording has ended.")

    def _publish(self, frame: Array, stamp: Time) -> None:
        header = Header(stamp=stamp.to_msg(), frame_id=self._parameters.frame_id)
        info = self._info or CameraInfo(height=frame.shape[0], width=frame.shape[1])
        info.header = header
        self._infos.publish(info)
        self._images.publish(to_image(frame, header))
        self._diagnostics.count(diagnostics.OK, "publishing")


start = CameraTask

"""The `camera` node."""

import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path

from ament_index_python.packages import get_package_share_directory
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
from .task import Script, Task
from .topics import SETTLING_S, consumers

HISTORY = QoSProfile(depth=64)
RECONNECT_S = 0.5


class CameraTask(Task):
    """Publishes a live source, or a recording once through, as `image_raw` and `camera_info`."""

    def __init__(self, node: Node, parameters: CameraParameters) -> None:
        if not parameters.source:
            raise InputError("source: name a device, a stream, a file or a folder")
        self._node, self._parameters = node, parameters
        url = parameters.camera_info_url
        self._info = to_camera_info(read_camera(calibration_path(url, node.get_name()))) if url else None
        self._images = node.create_publisher(Image, "image_raw", HISTORY)
        self._infos = node.create_publisher(CameraInfo, "camera_info", HISTORY)
        self._count, self._silence = diagnostics.FrameCount(lambda: self._silence), "no frame comes"
        diagnostics.Diagnostics(node, self._count.report)
        self._failure, self._publishing = "", threading.Lock()
        self._playing: Script | None = None
        if is_live(parameters.source):
            threading.Thread(target=self._capture, daemon=True).start()  # Reading may block for seconds.
        else:
            frames = open_frames(Path(parameters.source), parameters.rate_hz, parameters.raw)
            self._playing = Script(node, self._play(frames))

    def running(self) -> bool:
        """False once a recording has ended."""
        if self._failure:
            raise InputError(self._failure)
        return not self.is_stopping and not (self._playing and self._playing.has_ended)

    def finish(self) -> None:
        """Let no frame be published while the node is taken down."""
        self._publishing.acquire()

    def _capture(self) -> None:
        """A source that never worked is an error. One that stops is opened again until it is back."""
        has_worked, latency = False, Duration(seconds=self._parameters.latency_s)
        while not self._failure:
            try:
                for frame in read_live(self._parameters.source):
                    with self._publishing:
                        self._publish(frame, self._node.get_clock().now() - latency)
                    has_worked, self._silence = True, "no frame comes"
                raise InputError("the source has ended")
            except InputError as error:
                self._silence, self._failure = f"{error}; trying again", "" if has_worked else str(error)
            time.sleep(RECONNECT_S)

    def _play(self, frames: Frames) -> Iterator[float]:
        self._silence = "waiting for subscribers"
        while consumers(self._node, "image_raw") < self._parameters.wait_for_subscribers:
            yield 0.05
        yield SETTLING_S
        first_stamp, started_s, first_s = self._node.get_clock().now(), time.monotonic(), None
        for frame, stamp_s in frames:
            first_s = stamp_s if first_s is None else first_s
            yield started_s + (stamp_s - first_s) / self._parameters.speed - time.monotonic()
            with blaming(self._parameters.source):
                self._publish(frame, first_stamp + Duration(nanoseconds=round(1e9 * (stamp_s - first_s))))
        self._images.wait_for_all_acked(Duration(seconds=2))
        self._node.get_logger().info("The recording has ended.")

    def _publish(self, frame: Array, stamp: Time) -> None:
        header = Header(stamp=stamp.to_msg(), frame_id=self._parameters.frame_id)
        info = self._info or CameraInfo(height=frame.shape[0], width=frame.shape[1])
        info.header = header
        self._infos.publish(info)
        self._images.publish(to_image(frame, header))
        self._count.count(diagnostics.OK, "publishing")


def calibration_path(url: str, camera_name: str) -> Path:
    """The file of a URL, in the forms that ROS's `camera_info_manager` takes."""
    home = os.environ.get("ROS_HOME") or str(Path.home() / ".ros")
    scheme, _, rest = url.replace("${ROS_HOME}", home).replace("${NAME}", camera_name).rpartition("://")
    if scheme.lower() in ("", "file"):
        return Path(rest)
    package, _, inside = rest.partition("/")
    if scheme.lower() != "package":
        raise InputError("camera_info_url: give a file:// or package:// URL, or a path")
    try:
        return Path(get_package_share_directory(package), inside)
    except (KeyError, ValueError) as error:
        raise InputError(f"camera_info_url: there is no package {package!r}") from error


start = CameraTask

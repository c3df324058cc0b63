"""Each pipeline through the library, the command and the node."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import rclpy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from endosight.arrays import Array
from endosight.io.calibration import read_camera
from endosight.io.frames import open_frames
from endosight.localization.localizer import Localizer
from endosight.localization.lumen_map import LumenMap
from endosight.mosaic.mosaicker import Mosaicker
from endosight.oct.stabilizer import Stabilizer
from endosight_nodes import demo, messages
from endosight_nodes.network import private_domain
from endosight_nodes.topics import RESULTS
from endosight_ros.msg import LocalizationStatus, MosaicStatus, OctWarp

from .recordings import Recording

NODES = {
    "oct": ("oct_stabilizer", "oct", "warp", OctWarp),
    "localization": ("localizer", "endoscope", "status", LocalizationStatus),
    "mosaic": ("mosaicker", "microscope", "status", MosaicStatus),
}
FRAMES_IN_FLIGHT = 4


def library_hz(recording: Recording) -> float:
    """Calls of `process` per second, on frames that are in memory."""
    pipeline: Any = Stabilizer() if recording.pipeline == "oct" else Mosaicker()
    if files := _map_option(recording):
        pipeline = Localizer(LumenMap.load(Path(files["map"])))
        pipeline.calibrate(read_camera(recording.path.with_name("camera.yaml")))
    frames = list(open_frames(recording.path))
    started_s = time.perf_counter()
    for frame, stamp_s in frames:
        pipeline.process(frame, stamp_s)
    return len(frames) / (time.perf_counter() - started_s)


def command_figures(recording: Recording) -> tuple[float, float]:
    """Frames per second as in `summary.json`, and the process's peak memory in MB."""
    words = {"oct": ["oct", "stabilize"], "localization": ["localize"], "mosaic": ["mosaic"]}
    options = [f"--{name}={path}" for name, path in _map_option(recording).items()]
    options += [f"--camera={recording.path.with_name('camera.yaml')}"] if options else []
    with tempfile.TemporaryDirectory() as out:
        command = ["-m", "endosight", *words[recording.pipeline], str(recording.path), "-o", out, *options]
        peak_mb = 0.0
        with subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak_mb = max(peak_mb, _peak_mb(process.pid))
                time.sleep(0.05)
        summary = json.loads(Path(out, "summary.json").read_bytes())
    return summary["frames"] / summary["seconds"], peak_mb


def node_hz(recording: Recording) -> float:
    """Results per second, from a client that keeps the node busy."""
    frames = list(open_frames(recording.path))
    with connected(recording) as client:
        started_s = time.perf_counter()
        for index, (frame, stamp_s) in enumerate(frames):
            client.wait_for(index - FRAMES_IN_FLIGHT)
            client.send(frame, stamp_s)
        client.wait_for(len(frames))
        return len(client.results) / (time.perf_counter() - started_s)


class Client:
    """Sends a node images, and keeps each result with the time at which it came."""

    def __init__(self, recording: Recording, pid: int) -> None:
        _, prefix, topic, kind = NODES[recording.pipeline]
        self.node, self._pid = rclpy.create_node("benchmark"), pid
        self.results: list[tuple[float, Any]] = []
        self._executor = rclpy.executors.SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self.node.create_subscription(
            kind, f"{prefix}/{topic}", lambda result: self.results.append((time.time(), result)), RESULTS
        )
        self._images = self.node.create_publisher(Image, f"{prefix}/image_raw", RESULTS)
        infos = self.node.create_publisher(CameraInfo, f"{prefix}/camera_info", RESULTS)
        while not self._images.get_subscription_count():
            self.spin(0.1)
        time.sleep(1)
        if _map_option(recording):
            infos.publish(messages.to_camera_info(read_camera(recording.path.with_name("camera.yaml"))))

    @property
    def peak_mb(self) -> float:
        """The node's peak memory so far."""
        return _peak_mb(self._pid)

    def send(self, frame: Array, stamp_s: float) -> None:
        """Publish one image."""
        self._images.publish(
            messages.to_image(frame, Header(stamp=rclpy.time.Time(seconds=stamp_s).to_msg()))
        )

    def spin(self, timeout_s: float) -> None:
        """Take one message, if one comes in time."""
        self._executor.spin_once(max(timeout_s, 0))

    def wait_for(self, count: int, patience_s: float = 5) -> None:
        """Until there are this many results, or it is clear that some are lost."""
        deadline_s = time.monotonic() + patience_s
        while len(self.results) < count and time.monotonic() < deadline_s:
            self.spin(0.1)


@contextmanager
def connected(recording: Recording) -> Iterator[Client]:
    """Start the recording's node in a private domain, with default parameters."""
    command = demo.command(NODES[recording.pipeline][0], parameters=_map_option(recording))
    with private_domain() as confinement, tempfile.TemporaryDirectory() as scratch:
        os.environ.update(confinement)
        rclpy.init()
        process = subprocess.Popen([*command, "--log-level", "error"], cwd=scratch)
        try:
            yield Client(recording, process.pid)
        finally:
            demo.stop([process])
            rclpy.shutdown()


def _map_option(recording: Recording) -> dict[str, str]:
    return {"map": str(recording.path.with_name("lumen.map"))} if recording.pipeline == "localization" else {}


def _peak_mb(pid: int) -> float:
    """From Linux's own count. That of `wait4` would start at this process's size."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith("VmHWM")), 0.0)

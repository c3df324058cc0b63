"""Each pipeline through the library, the command and the node."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import rclpy
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from endosight.arrays import Array
from endosight.io.calibration import read_camera
from endosight.io.frames import open_frames
from endosight.io.messages import seconds
from endosight.localization.localizer import Localizer
from endosight.localization.lumen_map import LumenMap
from endosight.localization.settings import LocalizationSettings
from endosight.mosaic.mosaicker import Mosaicker
from endosight.mosaic.settings import MosaicSettings
from endosight.oct.settings import OctSettings
from endosight.oct.stabilizer import Stabilizer
from endosight_nodes import demo, messages
from endosight_nodes.network import private_domain
from endosight_nodes.topics import LATCHED, RESULTS
from endosight_ros.msg import LocalizationStatus, MosaicStatus, OctWarp

from .recordings import Recording

NODES = {
    "oct": ("oct_stabilizer", "oct", "warp", OctWarp),
    "localization": ("localizer", "endoscope", "status", LocalizationStatus),
    "mosaic": ("mosaicker", "microscope", "status", MosaicStatus),
}
BASELINES = {"oct": "graph_search", "localization": "paper", "mosaic": "sift"}
BASELINE_FRAMES = 40
FRAMES_IN_FLIGHT = 4
LIVE_FRAMES, LIVE_HZ = 200, 25


class Figures(NamedTuple):
    """Of one interface on one recording."""

    rate_hz: float
    start_up_s: float
    """Until the first result; for a command, all the time that `summary.json` does not count."""
    delays_ms: Array | None = None
    peak_mb: float | None = None


def library_figures(recording: Recording, is_baseline: bool = False) -> Figures:
    """Calls of `process`, on frames that are in memory. The start-up leaves out the imports."""
    frames = list(islice(open_frames(recording.path), BASELINE_FRAMES if is_baseline else None))
    method, times_s = {"method": BASELINES[recording.pipeline]} if is_baseline else {}, [time.perf_counter()]
    pipeline: Any
    if files := map_option(recording):
        pipeline = Localizer(LumenMap.load(Path(files["map"])), LocalizationSettings.parse(method))
        pipeline.calibrate(read_camera(recording.path.with_name("camera.yaml")))
    elif recording.pipeline == "oct":
        pipeline = Stabilizer(OctSettings.parse(method))
    else:
        pipeline = Mosaicker(MosaicSettings.parse(method))
    for frame, stamp_s in frames:
        pipeline.process(frame, stamp_s)
        times_s.append(time.perf_counter())
    start_up_s, *steps_s = np.diff(times_s)
    return Figures(1 / np.mean(steps_s[is_baseline:]), start_up_s, 1000 * np.array(steps_s))


def command_figures(recording: Recording) -> Figures:
    """The rate is that of `summary.json`."""
    words = {"oct": ["oct", "stabilize"], "localization": ["localize"], "mosaic": ["mosaic"]}
    options = [f"--{name}={path}" for name, path in map_option(recording).items()]
    options += [f"--camera={recording.path.with_name('camera.yaml')}"] if options else []
    with tempfile.TemporaryDirectory() as out:
        command = ["-m", "endosight", *words[recording.pipeline], str(recording.path), "-o", out, *options]
        peak_mb, started_s = 0.0, time.perf_counter()
        with subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL) as process:
            while process.poll() is None:
                peak_mb = max(peak_mb, memory_mb(process.pid))
                time.sleep(0.05)
        wall_s, summary = time.perf_counter() - started_s, json.loads(Path(out, "summary.json").read_bytes())
    return Figures(summary["frames"] / summary["seconds"], wall_s - summary["seconds"], None, peak_mb)


def node_figures(recording: Recording) -> Figures:
    """The start-up and delays with a live camera, then the rate with a client that keeps the node busy."""
    frames, started_s = [frame for frame, _ in open_frames(recording.path)], time.time()
    with connected(recording) as client:
        while not client.results:
            client.send(frames[0], time.time())
            client.spin_for(1 / LIVE_HZ)
        start_up_s = client.results[0][0] - started_s
        client.spin_for(1)
        client.results.clear()
        for frame in frames[:LIVE_FRAMES]:
            client.send(frame, time.time())
            client.spin_for(1 / LIVE_HZ)
        client.spin_for(0.5)
        delays_ms, way_back, stamp_s = client.delays_ms(), frames[:LIVE_FRAMES][::-1], time.time()

        client.results.clear()
        busy_s = time.perf_counter()
        for index, frame in enumerate(way_back + frames):
            client.wait_for(index - FRAMES_IN_FLIGHT)
            client.send(frame, stamp_s + index / LIVE_HZ)
        client.wait_for(len(way_back + frames))
        return Figures(
            len(client.results) / (time.perf_counter() - busy_s), start_up_s, delays_ms, client.peak_mb
        )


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
        self.images = self.node.create_publisher(Image, f"{prefix}/image_raw", RESULTS)
        if map_option(recording):
            info = messages.to_camera_info(read_camera(recording.path.with_name("camera.yaml")))
            self.node.create_publisher(CameraInfo, f"{prefix}/camera_info", LATCHED).publish(info)

    @property
    def peak_mb(self) -> float:
        """The node's peak memory so far."""
        return memory_mb(self._pid)

    def send(self, frame: Array, stamp_s: float) -> None:
        """Publish one image."""
        self.images.publish(messages.to_image(frame, Header(stamp=rclpy.time.Time(seconds=stamp_s).to_msg())))

    def spin_for(self, pause_s: float) -> None:
        """Take the messages that come in this time."""
        end_s = time.monotonic() + pause_s
        while (left_s := end_s - time.monotonic()) > 0:
            self._executor.spin_once(left_s)

    def wait_for(self, count: int, patience_s: float = 5) -> None:
        """Until there are this many results, or it is clear that some are lost."""
        deadline_s = time.monotonic() + patience_s
        while len(self.results) < count and time.monotonic() < deadline_s:
            self._executor.spin_once(0.1)

    def delays_ms(self) -> Array:
        """From each result's stamp until it came."""
        return np.array([1000 * (came_s - seconds(result.header.stamp)) for came_s, result in self.results])


@contextmanager
def connected(recording: Recording) -> Iterator[Client]:
    """Start the recording's node in a private domain, with default parameters."""
    command = demo.command(NODES[recording.pipeline][0], parameters=map_option(recording))
    with private_domain() as confinement, tempfile.TemporaryDirectory() as scratch:
        os.environ.update(confinement)
        rclpy.init()
        process = subprocess.Popen([*command, "--log-level", "error"], cwd=scratch)
        try:
            yield Client(recording, process.pid)
        finally:
            demo.stop([process])
            rclpy.shutdown()


def map_option(recording: Recording) -> dict[str, str]:
    """The map, for a pipeline that needs one."""
    return {"map": str(recording.path.with_name("lumen.map"))} if recording.pipeline == "localization" else {}


def memory_mb(pid: int, kind: str = "VmHWM") -> float:
    """The peak, or with VmRSS the present, from Linux's own count. `wait4`'s would start at our own size."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next((int(line.split()[1]) * 1024 / 1e6 for line in lines if line.startswith(kind)), 0.0)

"""All three pipelines at once on this machine, replayed from a bag."""

import heapq
import os
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import rclpy
from rclpy.serialization import serialize_message
from rclpy.time import Time
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Header

from endosight.io.bag_writer import BagWriter
from endosight.io.bags import stamp_s_of, typestore
from endosight.io.calibration import read_camera
from endosight.io.frames import open_frames
from endosight_nodes import demo, messages
from endosight_nodes.inbox import Inbox
from endosight_nodes.network import private_domain

from . import recordings
from .interfaces import NODES, map_option, memory_mb
from .recordings import Recording

SECONDS = 300
RATES_HZ = {"oct": 50, "localization": 25, "mosaic": 25}
JOINT_HZ = 100
START_NS = 1_800_000_000 * 10**9
DEADLINE_S = 0.04


def simulated() -> list[Recording]:
    """The inputs, which play forwards and backwards for as long as is needed."""
    return [
        recordings.oct_scan(1024, 512, 8, 500),
        recordings.bronchoscopy(256, 500),
        recordings.microscopy(720, 576, 500),
    ]


def rows(inputs: list[Recording] | None = None, seconds: int = SECONDS) -> Iterator[list[str]]:
    """The table, header first. A delay runs from the image's arrival at a listener to the result's."""
    inputs = inputs or simulated()
    with tempfile.TemporaryDirectory(dir=recordings.CACHE) as scratch:
        writer = BagWriter(Path(scratch, "bag"), typestore())
        for time_ns, topic, message in traffic(inputs, seconds):
            writer.write(
                topic, f"sensor_msgs/msg/{type(message).__name__}", time_ns, serialize_message(message)
            )
        writer.close()
        os.sync()
        with running(inputs, use_sim_time=True) as (listener, nodes):
            with subprocess.Popen(demo.command("player", parameters={"bag": str(writer.folder)})) as player:
                while player.poll() is None:
                    listener.listen(0.05)
            listener.listen(0.5)
            peaks_mb = [memory_mb(process.pid) for process in nodes]

    yield [
        "Pipeline",
        "Frames",
        "Sent",
        "Processed",
        "Within 40 ms (%)",
        "Median (ms)",
        "95 % (ms)",
        "Worst (ms)",
        "Memory (MB)",
    ]
    for recording, peak_mb in zip(inputs, peaks_mb, strict=True):
        delays_s = listener.delays_s(recording.pipeline)
        counts = (
            seconds * RATES_HZ[recording.pipeline],
            len(delays_s),
            f"{100 * np.mean(delays_s <= DEADLINE_S):.1f}",
        )
        figures = *1000 * np.quantile(delays_s, (0.5, 0.95, 1)), peak_mb
        yield [
            recording.pipeline,
            recording.size,
            *map(str, counts),
            *(f"{figure:.0f}" for figure in figures),
        ]


def traffic(inputs: list[Recording], seconds: int) -> Iterator[tuple[int, str, Any]]:
    """Each message with its nanosecond and its topic, in order."""

    def stamps(rate_hz: int, offset_ns: int = 0) -> Iterator[tuple[int, Header]]:
        for time_ns in range(START_NS + offset_ns, START_NS + seconds * 10**9, 10**9 // rate_hz):
            yield time_ns, Header(stamp=Time(nanoseconds=time_ns).to_msg())

    def images(recording: Recording) -> Iterator[tuple[int, str, Any]]:
        frames, stream = [frame for frame, _ in open_frames(recording.path)], NODES[recording.pipeline][1]
        camera = read_camera(recording.path.with_name("camera.yaml")) if map_option(recording) else None
        there_and_back = cycle(frames + frames[-2:0:-1])
        for (time_ns, header), frame in zip(
            stamps(RATES_HZ[recording.pipeline], 10**6), there_and_back, strict=False
        ):
            if camera:
                yield time_ns, f"/{stream}/camera_info", messages.to_camera_info(camera)
            yield time_ns, f"/{stream}/image_raw", messages.to_image(frame, header)

    joints = (
        (
            time_ns,
            "/joint_states",
            JointState(header=header, name=["pullback"], position=[1e-13 * (time_ns - START_NS)]),
        )
        for time_ns, header in stamps(JOINT_HZ)
    )
    return heapq.merge(joints, *map(images, inputs), key=lambda each: each[0])


class Listener:
    """Notes when each image and each result arrives."""

    def __init__(self, inputs: list[Recording]) -> None:
        self.node = rclpy.create_node("recorder")  # The player does not wait for one of that name.
        self._inboxes: dict[tuple[str, str], Inbox] = {}
        for pipeline in (recording.pipeline for recording in inputs):
            _, stream, topic, kind = NODES[pipeline]
            self._inboxes[pipeline, "image"] = Inbox(
                self.node, {f"{stream}/image_raw": Image}, 200, raw=True, eager=True
            )
            self._inboxes[pipeline, "result"] = Inbox(
                self.node, {f"{stream}/{topic}": kind}, 200, raw=True, eager=True
            )
        self._arrivals_s: Mapping[tuple[str, str], dict[float, float]] = defaultdict(dict)

    def listen(self, pause_s: float) -> None:
        """Take what has come after this pause."""
        time.sleep(max(pause_s, 0))
        for key, inbox in self._inboxes.items():
            self._arrivals_s[key].update((stamp_s_of(data), arrived_s) for data, arrived_s in inbox.take())

    def delays_s(self, pipeline: str) -> np.ndarray:
        """Of each result."""
        images, results = (self._arrivals_s[pipeline, kind] for kind in ("image", "result"))
        return np.array([arrived_s - images[stamp_s] for stamp_s, arrived_s in results.items()])


@contextmanager
def running(
    inputs: list[Recording], **shared: Any
) -> Iterator[tuple[Listener, list[subprocess.Popen[bytes]]]]:
    """The pipelines' nodes with default parameters, in a private domain."""
    with private_domain() as confinement, tempfile.TemporaryDirectory() as scratch:
        os.environ.update(confinement)
        rclpy.init()
        parameters = shared | {"pullback_joint": "pullback"}
        commands = [
            demo.command(NODES[each.pipeline][0], parameters=parameters | map_option(each)) for each in inputs
        ]
        nodes = [subprocess.Popen([*command, "--log-level", "error"], cwd=scratch) for command in commands]
        try:
            yield Listener(inputs), nodes
        finally:
            demo.stop(nodes)
            rclpy.shutdown()

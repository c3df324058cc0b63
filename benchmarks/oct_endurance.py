"""OCT over long runs: the node at a console's full rate, the command's memory, and drift."""

import time
from collections.abc import Iterator

import numpy as np
from sensor_msgs.msg import Image

from endosight.evaluation import angle_error_rad
from endosight.io.frames import open_frames
from endosight.oct.stabilizer import Stabilizer
from endosight.sim import oct
from endosight_nodes.topics import RESULTS

from . import interfaces, recordings

CONSOLE_HZ = 180
STREAM_S = 60
LONG_FRAMES = 10_000
COMPARED_FRAMES = 500


def rows() -> Iterator[list[str]]:
    """The table, header first."""
    yield ["Run", "Result"]
    yield [f"Node, 504 x 968, 16 bit, {CONSOLE_HZ} frames/s for {STREAM_S} s", _stream()]
    for frames in 500, 5000:
        peak_mb = interfaces.command_figures(recordings.oct_scan(1024, 512, 8, frames)).peak_mb
        yield [f"Command, 1024 x 512, {frames:,} frames", f"{peak_mb:.0f} MB at the peak"]
    yield [f"Library, robotic, {LONG_FRAMES:,} frames", _drift()]


def _stream() -> str:
    """The client also takes every stabilized image, as a recorder would."""
    recording, count, images = recordings.oct_scan(504, 968, 16, 500), CONSOLE_HZ * STREAM_S, list[int]()
    frames = [frame for frame, _ in open_frames(recording.path)]
    with interfaces.connected(recording) as client:
        client.node.create_subscription(
            Image, "oct/image_stabilized", lambda data: images.append(len(data)), RESULTS, raw=True
        )
        while not client.images.get_subscription_count():
            client.spin_for(0.1)
        started_s = time.time() + 1
        for index in range(count):
            client.spin_for(started_s + index / CONSOLE_HZ - time.time())
            client.send(frames[index % len(frames)], started_s + index / CONSOLE_HZ)
        client.wait_for(count + 1, patience_s=2)
        tracked = sum(warp.state == warp.TRACKING for _, warp in client.results)
        median_ms, worst_ms = np.quantile(client.delays_ms(), (0.5, 0.99))
        return (
            f"{count - len(client.results)} of {count:,} frames and {tracked - len(images)} images lost; "
            f"delay {median_ms:.1f} ms, 99 % under {worst_ms:.0f} ms; {client.peak_mb:.0f} MB"
        )


def _drift() -> str:
    rng, stabilizer = np.random.default_rng(recordings.SEED), Stabilizer()
    true = oct.twisting_angles(rng, LONG_FRAMES, 512, precession_rad=10)
    found = np.array([stabilizer.process(scan, 0).angles_rad for scan in oct.scans(rng, true, 384, False)])
    early, late = np.s_[:COMPARED_FRAMES], np.s_[-COMPARED_FRAMES:]
    drift_deg = np.degrees((found - true)[late].mean() - (found - true)[early].mean())
    early_deg, late_deg = (np.degrees(angle_error_rad(found[part], true[part])) for part in (early, late))
    return (
        f"{abs(drift_deg):.2f}° of drift; RMS error {early_deg:.2f}° in the first {COMPARED_FRAMES} frames "
        f"and {late_deg:.2f}° in the last"
    )

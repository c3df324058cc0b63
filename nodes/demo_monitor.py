"""The `demo_monitor` node: it listens as any client would, and scores what it hears against the truth."""

import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.node import Node
from sensor_msgs.msg import Image

from endosight import evaluation
from endosight.errors import InputError
from endosight.io.mosaics import read_transforms
from endosight.io.output import write_picture
from endosight.io.trajectories import read_trajectory
from endosight.localization.evaluation import trajectory_figures
from endosight.localization.lumen_map import LumenMap
from endosight.oct.views import en_face_column
from endosight.report import pictures
from endosight.report.lumen import paths_in_lumen
from endosight.sim.cases import RATE_HZ
from endosight.sim.cortex import FRAME_PX
from endosight_ros.msg import MosaicStatus, OctWarp

from .messages import from_image, from_pose, seconds
from .settings import MonitorParameters
from .task import Task
from .topics import LATCHED, RESULTS

QUIET_S = 2.0
START_UP_S = 180.0
SEARCH_S = 1.0
MIN_TRACKED_SHARE = 0.9
PIPELINES = {"oct": "/oct_stabilizer", "endoscope": "/localizer", "microscope": "/mosaicker"}


class MonitorTask(Task):
    """Ends when all three streams have, with a table of figures and a picture of each."""

    def __init__(self, node: Node, parameters: MonitorParameters) -> None:
        self._node, self._truth = node, Path(parameters.truth)
        self._heard: dict[str, dict[float, Any]] = defaultdict(dict)
        self._speeds_hz: dict[str, list[tuple[float, float]]] = defaultdict(list)
        self._latest_s = time.monotonic()

        def column(image: Image) -> Any:
            return en_face_column(from_image(image), 0.15)

        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, RESULTS)
        self._listen(OctWarp, "oct/warp", lambda m: m.angles if m.state == m.TRACKING else None)
        self._listen(Image, "oct/image_stabilized", column)
        self._listen(PoseWithCovarianceStamped, "endoscope/pose", lambda m: from_pose(m.pose.pose))
        self._listen(
            MosaicStatus, "microscope/status", lambda m: m.homography.reshape(3, 3) if m.placed else None
        )
        self._mosaic: Image | None = None
        node.create_subscription(Image, "microscope/mosaic", lambda m: setattr(self, "_mosaic", m), LATCHED)
        # Last, since the cameras start when these appear.
        self._listen(Image, "oct/image_raw", column)
        self._listen(Image, "endoscope/image_raw", lambda _: True)
        self._listen(Image, "microscope/image_raw", lambda _: True)

    def running(self) -> bool:
        """False once the streams have ended and are scored."""
        all_began = all(self._heard[f"{name}/image_raw"] for name in PIPELINES)
        if time.monotonic() - self._latest_s < (QUIET_S if all_began else START_UP_S):
            return True
        if not all_began or self._mosaic is None:
            raise InputError("not every camera and pipeline started")
        self._conclude(self._mosaic)
        return False

    def _listen(self, kind: type, topic: str, keep: Callable[[Any], Any]) -> None:
        def hear(message: Any) -> None:
            self._latest_s = time.monotonic()
            if (kept := keep(message)) is not None:
                self._heard[topic][seconds(message.header.stamp)] = kept

        self._node.create_subscription(kind, topic, hear, RESULTS)

    def _on_diagnostics(self, report: DiagnosticArray) -> None:
        for status in report.status:
            values = {entry.key: entry.value for entry in status.values}
            if cost_ms := float(values.get("ms_per_frame", 0)):
                self._speeds_hz[status.name].append((float(values["rate_hz"]), 1000 / cost_ms))

    def _results(self, topic: str, truth: Any) -> tuple[Any, Any]:
        """What a topic gave, and the truth for the same frames."""
        heard, first_s = self._heard[topic], min(self._heard[topic.split("/")[0] + "/image_raw"])
        if len(heard) < MIN_TRACKED_SHARE * (len(truth) - SEARCH_S * RATE_HZ):
            raise InputError(f"{topic} gave a result for only {len(heard)} of {len(truth)} frames")
        return np.array(list(heard.values())), np.array(
            [truth[round((s - first_s) * RATE_HZ)] for s in heard]
        )

    def _conclude(self, mosaic: Image) -> None:
        true_angles = np.radians(np.load(self._truth / "oct" / "truth.npy"))
        angles = self._results("oct/warp", true_angles)
        true_poses = [pose for _, pose in read_trajectory(self._truth / "airway" / "truth.tum")]
        poses = self._results("endoscope/pose", true_poses)
        places = self._results("microscope/status", read_transforms(self._truth / "microscope"))
        rows = {
            "oct": (len(angles[0]), f"{np.degrees(evaluation.angle_error_rad(*angles)):.2f} deg"),
            "endoscope": (len(poses[0]), f"{trajectory_figures(*poses)['ate_mm']:.2f} mm"),
            "microscope": (
                len(places[0]),
                f"{evaluation.placement_error_px(*places, FRAME_PX[::-1]):.2f} px",
            ),
        }
        lines = [f"{'node':16}{'tracked':>12}{'rate':>10}{'could do':>10}{'RMS error':>12}"]
        for name, (count, error) in rows.items():
            rate, capacity = np.median(self._speeds_hz[PIPELINES[name]], axis=0)
            tracked = f"{count}/{len(true_angles)}"
            lines.append(
                f"{PIPELINES[name][1:]:16}{tracked:>12}{rate:>7.0f} Hz{capacity:>7.0f} Hz{error:>12}"
            )

        before, after = (list(self._heard[f"oct/image_{kind}"].values()) for kind in ("raw", "stabilized"))
        lumen = LumenMap.load(self._truth / "airway" / "lumen.map")
        paths_m = {"truth": poses[1][:, :3, 3], "estimate": poses[0][:, :3, 3]}
        write_picture(Path("oct.png"), pictures.en_face(before, after))
        write_picture(Path("localization.png"), paths_in_lumen(lumen, paths_m))
        write_picture(Path("mosaic.png"), from_image(mosaic))
        Path("figures.txt").write_text("\n".join(lines) + "\n")
        print("", *lines, f"The pictures are in {Path.cwd()}", sep="\n", flush=True)


start = MonitorTask

"""Both localization methods, each with and without relocation."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from endosight.arrays import Array
from endosight.io.calibration import read_camera
from endosight.io.frames import open_frames
from endosight.io.trajectories import read_trajectory
from endosight.localization.evaluation import trajectory_figures
from endosight.localization.localizer import Localizer
from endosight.localization.lumen_map import LumenMap
from endosight.localization.settings import LocalizationSettings

from . import recordings

FRAMES = 500
COLUMNS = {
    "ate_mm": "ATE (mm)",
    "aligned_ate_mm": "Aligned ATE (mm)",
    "rotation_deg": "Rotation (°)",
    "rpe_mm": "RPE (mm)",
    "worst_mm": "Worst (mm)",
}


@dataclass(frozen=True)
class Case:
    """A folder with `video.avi`, `camera.yaml`, `lumen.map`, and `truth.tum` with a pose for each frame."""

    folder: Path

    def load(self, **settings: Any) -> tuple[Localizer, list[tuple[Array, float]], Array]:
        """A calibrated localizer, the stamped frames, and their true poses."""
        localizer = Localizer(LumenMap.load(self.folder / "lumen.map"), LocalizationSettings(**settings))
        localizer.calibrate(read_camera(self.folder / "camera.yaml"))
        truth = np.array([pose for _, pose in read_trajectory(self.folder / "truth.tum")])
        return localizer, list(open_frames(self.folder / "video.avi")), truth


def cases() -> list[Case]:
    """The folders in `ENDOSIGHT_CASES`, which is like `PATH`, or else simulated ones."""
    if named := os.environ.get("ENDOSIGHT_CASES"):
        return [Case(Path(folder)) for folder in named.split(os.pathsep)]
    return [Case(recordings.endoscopy("airway", FRAMES)), Case(recordings.endoscopy("colon", FRAMES))]


def rows() -> Iterator[list[str]]:
    """The table, header first. `paper` runs as published, with a pose for every frame that shows anything."""
    yield ["Case", "Method", "Relocation", "Frames with a pose (%)", *COLUMNS.values()]
    for case in cases():
        for settings in {"method": "default"}, {"method": "paper", "min_confidence": 0}:
            for relocate in True, False:
                localizer, frames, truth = case.load(**settings, relocate=relocate)
                tracks = {
                    n: t for n, stamped in enumerate(frames) if (t := localizer.process(*stamped).track)
                }
                figures = trajectory_figures(
                    np.array([t.ct_from_camera for t in tracks.values()]), truth[list(tracks)]
                )
                yield [
                    case.folder.name,
                    f"`{localizer.settings.method}`",
                    "yes" if relocate else "no",
                    f"{100 * len(tracks) / len(frames):.0f}",
                    *(f"{figures[name]:.2f}" for name in COLUMNS),
                ]

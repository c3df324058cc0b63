"""The files of a stabilized scan, written as its frames come."""

from array import array
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np

from endosight.arrays import Array
from endosight.io.stacks import NpyWriter, TiffWriter
from endosight.oct.settings import VolumeSettings
from endosight.oct.stabilizer import Warp
from endosight.oct.volume import VolumeWriter
from endosight.report import pictures

STACK, VOLUME = "stabilized.tif", "volume.nrrd"
FILES = (STACK, VOLUME, "angles.npy", "confidence.npy")


class Record:
    """Writes `FILES` into a folder; the volume only if the scan's scale is known."""

    def __init__(self, folder: Path, settings: VolumeSettings, count: int | None = None) -> None:
        self._settings, self._files = settings, ExitStack()
        self.volume = self._files.enter_context(closing(VolumeWriter(folder / VOLUME, settings)))
        self._stack = self._files.enter_context(closing(TiffWriter(folder / STACK, count)))
        self._angles = self._files.enter_context(closing(NpyWriter(folder / "angles.npy")))
        self._confidences = self._files.enter_context(closing(NpyWriter(folder / "confidence.npy")))
        self._rotations_deg, self._confidence, self._anchored = array("f"), array("f"), 0

    def append(self, warp: Warp, position_m: float) -> None:
        """Add one frame."""
        is_tracked = warp.state == "tracking"
        self._stack.append(warp.image)
        self._angles.append(np.degrees(warp.angles_rad))
        self._confidences.append(warp.confidence)
        self.volume.append(warp.image if is_tracked else None, position_m)
        self._rotations_deg.append(np.degrees(warp.rotation_rad) if is_tracked else np.nan)
        self._confidence.append(warp.confidence.mean())
        self._anchored += warp.anchored

    def close(self) -> None:
        """Finish the files."""
        self._files.close()

    @property
    def note(self) -> str:
        """Why there is no volume, if there is none."""
        if self.volume.length_m:
            return ""
        needs = (
            "a tracked frame, and positions that change or frame_step_m"
            if self._settings.sample_m
            else "sample_m"
        )
        return f"No {VOLUME}: it needs {needs}."

    def figures(self) -> dict[str, float]:
        """For the summary."""
        figures = {"anchored_frames": self._anchored, "mean_confidence": float(np.mean(self._confidence))}
        return figures | ({"volume_length_mm": 1000 * self.volume.length_m} if self.volume.length_m else {})

    def charts(self) -> dict[str, Array]:
        """For the report, by their captions."""
        return {
            "The overall rotation that was removed.": pictures.chart("rotation (°)", self._rotations_deg),
            "The A-lines' mean confidence.": pictures.chart("confidence", self._confidence),
        }

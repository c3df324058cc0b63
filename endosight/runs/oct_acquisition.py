"""Keeps a stretch of a live OCT stream as a volume and a report, without holding the stream up."""

import math
import shutil
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.io.output import new_folder
from endosight.oct.settings import VolumeSettings
from endosight.oct.stabilizer import Warp
from endosight.oct.views import en_face_column
from endosight.report import page, pictures
from endosight.runs.oct_record import VOLUME, Record
from endosight.runs.tally import Tally

MAX_FRAMES = 20_000
MAX_WAITING_FRAMES = 250
RESERVE_BYTES = 200_000_000
EN_FACE_LINES = 256


class Acquisition:
    """Writes into a new folder under `parent`, on another thread."""

    def __init__(self, parent: Path, name: str, settings: VolumeSettings) -> None:
        self.folder, self._settings = new_folder(parent, name), settings
        try:
            self.folder.mkdir(parents=True)
            self._record = Record(self.folder, settings)
        except OSError as error:
            raise InputError(f"{parent}: cannot be written: {error.strerror}") from error
        self.kept = self.lost = 0
        """Frames that are in the volume, and those that were dropped, untracked or without a position."""
        self.fault = ""
        """Why it cannot go on."""
        self.volume: Path | None = None
        self.report: Path | None = None
        self.length_m, self._given = 0.0, 0
        self._tally, self._worker = Tally(), ThreadPoolExecutor(1)
        self._rows: list[tuple[float, float]] = []
        self._columns: list[list[Array]] = []

    def add(self, warp: Warp, position_m: float | None, sheath_share: float) -> None:
        """Take a frame. Its position is None if no joint reports one, and NaN if that joint has failed to."""
        if self._given - len(self._rows) >= MAX_WAITING_FRAMES:
            self.lose(1, "the disk was too slow")
            return
        if position_m is None:
            position_m = (self.kept + self.lost) * self._settings.frame_step_m
        is_kept = warp.state == "tracking" and not math.isnan(position_m)
        self.kept, self.lost, self._given = self.kept + is_kept, self.lost + (not is_kept), self._given + 1
        self._tally.count(warp.state, "the joint gave no position" if math.isnan(position_m) else warp.reason)
        self._worker.submit(self._write, warp, position_m, sheath_share)
        if self._given >= MAX_FRAMES:
            self.fault = f"the limit of {MAX_FRAMES} frames was reached"

    def lose(self, count: int, reason: str) -> None:
        """Count frames that never came."""
        self.lost += count
        self._tally.count("lost", reason, count)

    def finish(self) -> Future[str]:
        """Write the volume and the report. The result says what is missing from them, if anything."""
        finishing = self._worker.submit(self._finish)
        self._worker.shutdown(wait=False)
        return finishing

    def _write(self, warp: Warp, position_m: float, sheath_share: float) -> None:
        try:
            self._record.append(warp, position_m)
            volume_bytes = len(self._rows) * self._settings.volume_px**2 * warp.image.itemsize
            if shutil.disk_usage(self.folder).free < RESERVE_BYTES + volume_bytes:
                self.fault = "the disk is nearly full"
        except OSError as error:
            self.fault = f"{self.folder}: cannot be written: {error.strerror}"
        self._rows.append((warp.stamp_s, position_m))
        columns = (en_face_column(scan, sheath_share) for scan in (warp.raw, warp.image))
        self._columns.append(
            [
                cv2.resize(column[:, None], (1, EN_FACE_LINES), interpolation=cv2.INTER_AREA).ravel()
                for column in columns
            ]
        )

    def _finish(self) -> str:
        try:
            self._record.close()
            if not self._rows:
                shutil.rmtree(self.folder)
                return "No frame arrived."
            self.length_m = self._record.volume.length_m
            self.volume = self.folder / VOLUME if self.length_m else None
            self._write_report()
        except OSError as error:
            self.fault = f"{self.folder}: cannot be written: {error.strerror}"
            return ""
        return self._record.note

    def _write_report(self) -> None:
        rows = np.array(self._rows)
        np.savetxt(self.folder / "positions.csv", rows, "%.7f", ",", header="time,position", comments="")
        figures = self._record.figures() | {"frames_kept": self.kept, "frames_lost": self.lost}
        summary = self._tally.summary(
            self._settings, self.fault and f"Cut short: {self.fault}.", self._record.note, **figures
        )
        shown = {
            "The unrolled wall.": pictures.en_face(*np.swapaxes(self._columns, 0, 1)),
            "Each frame's place along the pullback.": pictures.chart("position (mm)", 1000 * rows[:, 1]),
        }
        summary["seconds"] = float(np.ptp(rows[:, 0]))
        page.write_report(self.folder, "OCT pullback", summary, shown | self._record.charts())
        self.report = self.folder / "report.html"

"""A catheter's sheath along an internal pullback, free of rotation."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from endosight.arrays import Array
from endosight.io.archives import read_archive, write_archive
from endosight.oct.features import LINES, bins_within
from endosight.oct.method import Station

FORMAT_VERSION = 1


@dataclass(frozen=True)
class SheathReference:
    """One sheath pattern per frame of a calibration scan, with the ruler at angle zero."""

    patterns: Array
    """(frames, LINES, depth bins), in float16."""
    positions_m: Array
    """Per frame; NaN if the actuator reported none."""
    sheath_share: float

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a reference that `save` wrote."""
        with read_archive(path, "sheath reference", FORMAT_VERSION) as stored:
            reference = cls(stored["patterns"], stored["positions_m"], float(stored["sheath_share"]))
            shape = len(reference.positions_m), LINES, bins_within(reference.sheath_share)
            if reference.patterns.shape != shape or shape[0] < 2:
                raise ValueError("the arrays disagree")
            return reference

    def save(self, path: Path) -> None:
        """Write the sheath and nothing that lies beyond it."""
        write_archive(path, "sheath reference", FORMAT_VERSION, **vars(self))

    @property
    def has_positions(self) -> bool:
        """Whether the calibration scan came with the actuator's positions."""
        return bool(np.isfinite(self.positions_m).any())

    def index_of(self, station: Station) -> float:
        """By position if both scans have one, and otherwise by frame."""
        distances_m = np.abs(self.positions_m - station.position_m)
        return float(station.frame if np.isnan(distances_m).all() else np.nanargmin(distances_m))

    def pattern(self, index: float) -> Array:
        """The pattern nearest to a fractional index."""
        return self.patterns[min(max(round(index), 0), len(self.patterns) - 1)].astype(np.float32)

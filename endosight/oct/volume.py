"""A pullback as a volume with physical spacing, in NRRD. Only one slice is in memory at a time."""

import math
import tempfile
from pathlib import Path

import numpy as np

from endosight.arrays import Array
from endosight.oct.settings import VolumeSettings
from endosight.oct.views import cartesian

NRRD_TYPES = {"uint8": "uint8", "uint16": "uint16", "int16": "int16", "float32": "float"}
REACH_GAPS = 1.75
"""A slice stays empty if no frame lies within this many of the usual gaps between frames."""


def slice_plan(positions_m: Array, usable: Array) -> tuple[Array, Array]:
    """The frame nearest to each evenly spaced slice (-1 if none can serve), and the slices' positions.

    The first slice is at the least position. There are as many as there are distinct positions.
    """
    order = np.argsort(~usable, kind="stable")  # Of frames at one place, a usable one serves.
    places_m, first = np.unique(positions_m[order], return_index=True)
    slices_m, step_m = np.linspace(places_m[0], places_m[-1], len(places_m), retstep=True)
    nearest = order[first][np.searchsorted((places_m[1:] + places_m[:-1]) / 2, slices_m)]
    reach_m = REACH_GAPS * max(float(step_m), float(np.quantile(np.diff(places_m), 0.9)))
    return np.where(
        usable[nearest] & (np.abs(positions_m[nearest] - slices_m) <= reach_m), nearest, -1
    ), slices_m


class VolumeWriter:
    """Makes each cross-section as its scan comes, so that `close` has only to put them in order."""

    def __init__(self, path: Path, settings: VolumeSettings) -> None:
        self._path, self._settings = path, settings
        self._spool = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115
        self._positions_m: list[float] = []
        self._usable: list[bool] = []
        self._kind, self._pixel_m = np.dtype(np.uint8), 0.0

    def append(self, scan: Array | None, position_m: float) -> None:
        """Add a polar scan, or None for one that is unusable. One without a position is left out."""
        settings = self._settings
        if math.isnan(position_m) or not settings.sample_m:
            return
        if scan is not None:
            radius_m = settings.zero_offset_m + scan.shape[1] * settings.sample_m
            self._kind = scan.dtype.newbyteorder("<")
            self._pixel_m = 2 * radius_m / settings.refractive_index / settings.volume_px
            hollow_share = settings.zero_offset_m / radius_m
            section = cartesian(scan, settings.volume_px, settings.seam_deg, settings.clockwise, hollow_share)
            self._spool.write(section.astype(self._kind, copy=False).data)
        self._positions_m.append(position_m)
        self._usable.append(scan is not None)

    @property
    def length_m(self) -> float:
        """From the first slice to the last. Without any length, there is no volume."""
        return float(np.ptp(self._positions_m)) if any(self._usable) else 0.0

    def close(self) -> None:
        """Write the file, if there is a volume."""
        with self._spool:
            if not self.length_m:
                return
            plan, slices_m = slice_plan(np.array(self._positions_m), np.array(self._usable))
            spooled, size = np.cumsum(self._usable) - 1, self._settings.volume_px**2 * self._kind.itemsize
            with self._path.open("wb") as file:
                file.write(
                    _header(self._kind.name, self._settings.volume_px, 1000 * self._pixel_m, 1000 * slices_m)
                )
                for frame in plan:
                    self._spool.seek(max(int(spooled[frame]), 0) * size)
                    file.write(bytes(size) if frame < 0 else self._spool.read(size))


def _header(kind: str, side: int, pixel_mm: float, slices_mm: Array) -> bytes:
    """Seen from the motor, x runs right, y down and z away, so a pullback runs towards negative z."""
    corner_mm, step_mm = -pixel_mm * (side - 1) / 2, slices_mm[1] - slices_mm[0]
    fields = {
        "type": NRRD_TYPES[kind],
        "dimension": 3,
        "space": "left-posterior-superior",
        "sizes": f"{side} {side} {len(slices_mm)}",
        "space directions": f"({pixel_mm:.9g},0,0) (0,{pixel_mm:.9g},0) (0,0,{-step_mm:.9g})",
        "space origin": f"({corner_mm:.9g},{corner_mm:.9g},{0 - slices_mm[0]:.9g})",
        "space units": '"mm" "mm" "mm"',
        "endian": "little",
        "encoding": "raw",
    }
    return "".join(["NRRD0004\n", *(f"{name}: {value}\n" for name, value in fields.items()), "\n"]).encode()

"""A pullback as a volume with physical spacing, in NRRD. It is written a slice at a time."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from endosight.arrays import Array
from endosight.oct.settings import VolumeSettings
from endosight.oct.views import cartesian

NRRD_TYPES = {"uint8": "uint8", "uint16": "uint16", "int16": "int16", "float32": "float"}


def slice_plan(positions_m: Array, usable: Array) -> tuple[Array, float]:
    """The frame nearest to each evenly spaced slice (-1 if it is unusable), and the slices' spacing.

    The first slice is at the least position. There are as many as there are distinct positions.
    """
    travel_m = np.linspace(positions_m.min(), positions_m.max(), len(np.unique(positions_m)))
    step_m = float(travel_m[1] - travel_m[0])
    order = np.argsort(~usable, kind="stable")  # Of frames at one place, a usable one serves.
    places_m, first = np.unique(positions_m[order], return_index=True)
    nearest = order[first][np.searchsorted((places_m[1:] + places_m[:-1]) / 2, travel_m)]
    return np.where(usable[nearest], nearest, -1), step_m


def write_volume(
    path: Path, scans: Iterable[Array], positions_m: Array, usable: Array, settings: VolumeSettings
) -> None:
    """Write scans as cross-sections. Positions grow with the pullback; unusable frames stay zero."""
    plan, step_m = slice_plan(positions_m, usable)
    side = settings.volume_px
    with path.open("wb") as file:
        for index, scan in enumerate(scans):
            radius_m = settings.zero_offset_m + scan.shape[1] * settings.sample_m
            if index == 0:
                pixel_m = 2 * radius_m / settings.refractive_index / side
                start = file.write(_header(scan.dtype.name, side, len(plan), 1000 * pixel_m, 1000 * step_m))
                slice_bytes = side * side * scan.itemsize
                file.truncate(start + len(plan) * slice_bytes)
            for place in np.flatnonzero(plan == index):
                hollow_share = settings.zero_offset_m / radius_m
                section = cartesian(scan, side, settings.seam_deg, settings.clockwise, hollow_share)
                file.seek(start + int(place) * slice_bytes)
                file.write(section.astype(section.dtype.newbyteorder("<"), copy=False).data)


def _header(kind: str, side: int, slices: int, pixel_mm: float, step_mm: float) -> bytes:
    """Seen from the motor, x runs right, y down and z away, so a pullback runs towards negative z."""
    corner_mm = -pixel_mm * (side - 1) / 2
    fields = {
        "type": NRRD_TYPES[kind],
        "dimension": 3,
        "space": "left-posterior-superior",
        "sizes": f"{side} {side} {slices}",
        "space directions": f"({pixel_mm:.9g},0,0) (0,{pixel_mm:.9g},0) (0,0,{-step_mm:.9g})",
        "space origin": f"({corner_mm:.9g},{corner_mm:.9g},0)",
        "space units": '"mm" "mm" "mm"',
        "endian": "little",
        "encoding": "raw",
    }
    return "".join(["NRRD0004\n", *(f"{name}: {value}\n" for name, value in fields.items()), "\n"]).encode()

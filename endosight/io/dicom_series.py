"""A CT as a folder of DICOM slices. Only pixels and geometry are read, never patient metadata."""

import warnings
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np
import SimpleITK as sitk
from pydicom import dcmread
from pydicom.misc import is_dicom

from endosight.arrays import Array
from endosight.errors import InputError, reading
from endosight.io.volumes import Volume, require_within_limit

MIN_SLICES = 8
"""Shorter series are scouts, reports and screenshots."""
ROUNDING = 0.05
"""The share of the usual step by which a slice may be out of place."""


class _Slice(NamedTuple):
    path: Path
    position_mm: Array
    axes_mm: Array
    """(2, 3): the step along a row, and down a column."""
    pixels: int


def read_series(folder: Path, number: int | None = None) -> Volume:
    """Read the only series in and below `folder`, or the one with this series number."""
    found = _find_series(folder)
    chosen = [slices for key, slices in found.items() if number in (None, key[0])]
    if not found:
        raise InputError(f"{folder}: holds no DICOM series of at least {MIN_SLICES} slices")
    if len(chosen) != 1:
        listed = ", ".join(f"{key[0]} ({len(slices)} slices)" for key, slices in sorted(found.items()))
        advice = (
            "move the one to use to a folder of its own" if number and chosen else "choose one with --series"
        )
        raise InputError(f"{folder}: holds the series {listed}; {advice}")

    axes_mm = chosen[0][0].axes_mm
    slices = sorted(chosen[0], key=lambda piece: float(piece.position_mm @ np.cross(*axes_mm)))
    require_within_limit(folder, sum(piece.pixels for piece in slices))
    ct_from_index = np.eye(4)
    # The step between slices is taken whole, so that a tilted gantry gives a sheared grid.
    ct_from_index[:3] = np.c_[axes_mm.T, _even_step_mm(folder, slices), slices[0].position_mm] / 1000
    with reading(slices[0].path, "slice of a whole DICOM series", RuntimeError):
        image = sitk.ReadImage([str(piece.path) for piece in slices], sitk.sitkInt16)
    return Volume(sitk.GetArrayFromImage(image).T, ct_from_index)


def _find_series(folder: Path) -> dict[tuple[int, str, bytes], list[_Slice]]:
    series = defaultdict(list)
    for path in sorted(path for path in folder.rglob("*") if path.is_file() and is_dicom(path)):
        # Its warnings quote the values that it finds odd, and those may name the patient.
        with reading(path, "DICOM file", Exception), warnings.catch_warnings(action="ignore"):
            header = dcmread(path, stop_before_pixels=True)
            if all(
                header.get(key) for key in ("ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing")
            ):
                directions = np.array(header.ImageOrientationPatient, float).reshape(2, 3)
                axes_mm = directions * np.array(header.PixelSpacing, float)[::-1, None]
                facing = np.rint(50 * directions).astype(int).tobytes()
                key = int(header.get("SeriesNumber") or 0), str(header.get("SeriesInstanceUID")), facing
                position_mm = np.array(header.ImagePositionPatient, float)
                series[key].append(_Slice(path, position_mm, axes_mm, header.Rows * header.Columns))
    return {key: slices for key, slices in series.items() if len(slices) >= MIN_SLICES}


def _even_step_mm(folder: Path, slices: list[_Slice]) -> Array:
    positions_mm = np.array([piece.position_mm for piece in slices])
    gaps_mm = np.linalg.norm(np.diff(positions_mm, axis=0), axis=1)
    usual_mm = np.median(gaps_mm)
    if gaps_mm.min() <= ROUNDING * usual_mm:
        raise InputError(f"{folder}: two slices lie at one position; it may hold copies, or several phases")
    worst = int(np.abs(gaps_mm - usual_mm).argmax())
    if abs(gaps_mm[worst] - usual_mm) > 2 * ROUNDING * usual_mm:
        cause = "a slice is missing" if gaps_mm[worst] > 1.9 * usual_mm else "the slices are uneven"
        raise InputError(
            f"{folder}: {cause}: the step after slice {worst + 1} is {gaps_mm[worst]:.3g} mm, "
            f"not {usual_mm:.3g} mm"
        )
    even_mm, step_mm = np.linspace(positions_mm[0], positions_mm[-1], len(slices), retstep=True)
    if np.linalg.norm(positions_mm - even_mm, axis=1).max() > 5 * ROUNDING * usual_mm:
        raise InputError(f"{folder}: the slices are uneven")
    return np.asarray(step_mm)

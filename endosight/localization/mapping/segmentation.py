"""The air-filled lumen in a CT."""

import cv2
import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.io.volumes import Volume
from endosight.localization.mapping.growing import grow
from endosight.localization.settings import Organ

AIR_HU, WALL_HU = -1000, -500
"""A voxel at `WALL_HU` is half air."""
PURE_AIR_HU = -920
HOLE_HU = -780
"""Below the thinnest wall of a trachea, and above the lung beside it."""
DENOISING_M = 0.45e-3
FAINTEST_WALL_HU = -600
WALL_REACH_M = 2.5e-3
TRACHEA_AREA_M2 = (40e-6, 900e-6)
TRACHEA_LENGTH_M = 0.015
LARGEST_POCKET_M3 = 40e-6
LARGEST_AIRWAY_M3 = 300e-6
SMALLEST_COLON_M3 = 50e-6


def segment(ct: Volume, organ: Organ) -> Volume:
    """The share of each voxel that is lumen, cropped to it."""
    units = ndimage.gaussian_filter(
        ct.values.clip(-1024, 500).astype(np.int16), DENOISING_M / ct.spacing_m, truncate=3
    )
    smooth = Volume(units, ct.ct_from_index)
    inside = _airway(smooth) if organ == "airway" else _colon(smooth)
    mask, raw = (Volume(values, ct.ct_from_index).cropped(inside) for values in (inside, ct.values))
    if organ == "airway":
        mask = _walled(mask, raw.values)
    air = (0.5 + (WALL_HU - raw.values.astype(np.float32)) / (2 * (WALL_HU - AIR_HU))).clip(0, 1)
    # The CT places the wall within a voxel, but a wall may be too thin to look solid in it.
    fill = np.where(mask.values, air, np.minimum(air, 0.45) * ndimage.binary_dilation(mask.values))
    return Volume(fill, mask.ct_from_index)


def _airway(ct: Volume) -> Array:
    voxel_m3 = ct.voxel_m3
    inside = grow(ct.values, _trachea_seed(ct), WALL_HU, int(LARGEST_POCKET_M3 / voxel_m3))
    if inside.sum() * voxel_m3 > LARGEST_AIRWAY_M3:
        raise InputError("the airway cannot be told from the air around it; give a mask of it instead")
    return inside


def _walled(mask: Volume, units: Array) -> Volume:
    """The airway without what seeped into the lung before a leak showed, which has no wall around it."""
    shell = ndimage.binary_dilation(mask.values) & ~mask.values
    solidity = np.where(shell, units.clip(max=0) - np.float32(FAINTEST_WALL_HU), 0)
    is_walled = ndimage.gaussian_filter(solidity, WALL_REACH_M / mask.spacing_m, truncate=2.5) >= 0
    return Volume(_pieces(mask.values & is_walled, 1) == 1, mask.ct_from_index)


def _trachea_seed(ct: Volume) -> tuple[int, ...]:
    """The darkest voxel in the largest stack of round holes of pure air."""
    axis = ct.axial_axis
    pixel_m2, holes = ct.voxel_m3 / ct.spacing_m[axis], np.zeros(ct.values.shape, bool)
    for units, found in zip(np.moveaxis(ct.values, axis, 0), np.moveaxis(holes, axis, 0), strict=True):
        count, labels, stats, _ = cv2.connectedComponentsWithStats(
            np.ascontiguousarray(units < HOLE_HU, np.uint8), connectivity=4
        )
        width, height, area = stats[:, 2:].T
        is_round = (area > 0.5 * width * height) & (
            np.maximum(width, height) < 2.5 * np.minimum(width, height)
        )
        is_pure = np.bincount(labels[units < PURE_AIR_HU], minlength=count) > 0.25 * area
        is_sized = (area * pixel_m2 > TRACHEA_AREA_M2[0]) & (area * pixel_m2 < TRACHEA_AREA_M2[1])
        found[:] = (is_round & is_pure & is_sized)[labels]
    voxels = np.argwhere(_pieces(holes, 1) == 1)
    if not len(voxels) or np.ptp(voxels[:, axis]) * ct.spacing_m[axis] < TRACHEA_LENGTH_M:
        raise InputError("the CT shows no trachea")
    return tuple(voxels[ct.values[tuple(voxels.T)].argmin()])


def _colon(ct: Volume) -> Array:
    """The largest body of gas that is neither the air around the patient nor lung."""
    axis = ct.axial_axis
    pieces = _pieces(ct.values < WALL_HU, int(SMALLEST_COLON_M3 / ct.voxel_m3))
    sides = np.moveaxis(pieces, axis, 0)
    outside = np.union1d(sides[:, [0, -1]], sides[:, :, [0, -1]])
    for piece in np.setdiff1d(np.arange(1, int(pieces.max()) + 1), outside):
        if np.median(ct.values[pieces == piece]) < PURE_AIR_HU:
            return np.asarray(pieces == piece)
    raise InputError("the CT shows no gas-filled colon")


def _pieces(mask: Array, smallest: int) -> Array:
    """The connected parts of a mask, numbered from the largest down."""
    parts = sitk.ConnectedComponent(sitk.GetImageFromArray(np.ascontiguousarray(mask.T).view(np.uint8)))
    return (
        np.minimum(sitk.GetArrayViewFromImage(parts := sitk.RelabelComponent(parts, smallest)), 255)
        .astype(np.uint8)
        .T
    )

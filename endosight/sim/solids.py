"""The solids that procedural lumens are made of, and the mask that they add up to."""

from typing import NamedTuple

import numba
import numpy as np
from scipy import ndimage

from endosight.arrays import Array
from endosight.io.volumes import Volume
from endosight.sim.noise import waves

REACH_RADII = 1.4
FOLD_FLARE = 0.2


class Hollow(NamedTuple):
    """An ellipsoid of air."""

    centre_m: Array
    radius_m: float
    squeeze: Array
    """A vector along which it is flattened."""
    ridge: float
    """How far a cartilage ring stands into it, in radii."""


class Fold(NamedTuple):
    """A disc of tissue that thickens away from a round gap."""

    centre_m: Array
    normal: Array
    gap_centre_m: Array
    gap_radius_m: float
    half_thickness_m: float
    radius_m: float


def voxelize(rng: np.random.Generator, hollows: list[Hollow], folds: list[Fold], spacing_m: Array) -> Volume:
    """The hollows less the folds, with lumps of every size on the wall."""
    centre, radius, squeeze, ridge = map(np.array, zip(*hollows, strict=True))
    reach = REACH_RADII * radius[:, None] + 2 * spacing_m
    origin_m = (centre - reach).min(axis=0)
    shape = tuple(np.ceil(((centre + reach).max(axis=0) - origin_m) / spacing_m).astype(int) + 1)
    outside_m, nearest = np.ones(shape, np.float32), np.zeros(shape, np.int32)
    _stamp(centre - origin_m, radius, squeeze, spacing_m, outside_m, nearest)

    near = np.nonzero(outside_m < 1)
    hollow, points_m = nearest[near], origin_m + np.transpose(near) * spacing_m
    noise = waves(rng, (48, 48, 48), (8, 8, 8))

    def lumps(size_m: float) -> Array:
        return ndimage.map_coordinates(noise, points_m.T * 8 / size_m, order=1, mode="grid-wrap")

    broad, medium, fine = lumps(2.5 * radius.max()), lumps(0.8 * radius.max()), lumps(5 * spacing_m[0])
    relief = rng.uniform(0.02, 0.09) * broad + rng.uniform(0.005, 0.05) * medium
    relief += ridge[hollow] * np.clip(0.8 + 0.6 * broad, 0, 1.4)
    roughness_m = 0.6 * rng.random() ** 2 * spacing_m[0] * fine
    is_air = outside_m[near] + radius[hollow] * relief + roughness_m < 0
    points_m += (0.3 * radius[hollow] * relief + roughness_m)[:, None]
    for fold in folds:
        is_air[_within(fold, points_m)] = False

    mask = np.zeros(shape, np.uint8)
    mask[near] = is_air
    return Volume.upright(mask, origin_m, spacing_m)


def _within(fold: Fold, points_m: Array) -> Array:
    """The indices of the points that lie in a fold."""
    height_m = np.abs(points_m @ fold.normal - fold.centre_m @ fold.normal)
    close = np.flatnonzero(height_m < fold.half_thickness_m + FOLD_FLARE * fold.radius_m)
    from_gap_m = np.linalg.norm(points_m[close] - fold.gap_centre_m, axis=1) - fold.gap_radius_m
    is_tissue = (from_gap_m > 0) & (height_m[close] < fold.half_thickness_m + FOLD_FLARE * from_gap_m)
    return close[is_tissue & (np.linalg.norm(points_m[close] - fold.centre_m, axis=1) < fold.radius_m)]


@numba.njit(cache=True, fastmath=True)
def _stamp(
    centre: Array, radius: Array, squeeze: Array, spacing: Array, outside: Array, nearest: Array
) -> None:
    """Give each voxel near an ellipsoid its distance outside the closest one, and that one's index."""
    for n in range(len(centre)):
        low = ((centre[n] - REACH_RADII * radius[n]) / spacing).astype(np.int64)
        high = ((centre[n] + REACH_RADII * radius[n]) / spacing).astype(np.int64) + 2
        for i in range(low[0], high[0]):
            for j in range(low[1], high[1]):
                for k in range(low[2], high[2]):
                    x = i * spacing[0] - centre[n, 0]
                    y = j * spacing[1] - centre[n, 1]
                    z = k * spacing[2] - centre[n, 2]
                    flat = x * squeeze[n, 0] + y * squeeze[n, 1] + z * squeeze[n, 2]
                    distance = np.sqrt(x * x + y * y + z * z + 2 * flat * flat) - 1.08 * radius[n]
                    if distance < outside[i, j, k]:
                        outside[i, j, k], nearest[i, j, k] = distance, n

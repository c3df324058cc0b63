"""Procedural airway trees and colons: tubes around centre lines, as a mask in a CT-like grid."""

from dataclasses import dataclass

import numba
import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from endosight.arrays import Array
from endosight.io.volumes import Volume
from endosight.localization.settings import Organ
from endosight.sim.noise import wander, waves

STEP_M = 0.5e-3
NARROWEST_BRONCHUS_M = 1.3e-3


@dataclass(frozen=True)
class Tube:
    """One unbranched stretch, sampled every `STEP_M`."""

    centre_m: Array
    radius_m: Array
    ridge_m: Array
    """How far a cartilage ring or a haustral fold stands into the lumen."""
    flattening: Array
    """Per sample, a vector along which the cross-section is squeezed."""
    parent: int


@dataclass(frozen=True)
class Anatomy:
    """A lumen and the tubes that it was made from. The first tube starts at the natural opening."""

    organ: Organ
    mask: Volume
    tubes: list[Tube]

    def route_to(self, index: int) -> Array:
        """The centre line from the opening to the end of one tube."""
        tube = self.tubes[index]
        return tube.centre_m if tube.parent < 0 else np.vstack([self.route_to(tube.parent), tube.centre_m])


def make_anatomy(rng: np.random.Generator, organ: Organ) -> Anatomy:
    """A new patient."""
    if organ == "airway":
        tubes, spacing_m = _airway(rng), np.array([0.7e-3, 0.7e-3, rng.uniform(0.5e-3, 1e-3)])
    else:
        tubes, spacing_m = [_colon(rng)], np.full(3, rng.uniform(1e-3, 1.5e-3))
    return Anatomy(organ, _voxelize(rng, tubes, spacing_m), tubes)


def _unit(vectors: Array) -> Array:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _airway(rng: np.random.Generator) -> list[Tube]:
    """Uneven bifurcations: the wider daughter turns less, and each fork lies in a new plane."""
    tubes: list[Tube] = []
    ring_depth = rng.uniform(0, 0.05)

    def grow(parent: int, start: Array, heading: Array, normal: Array, radius_m: float) -> None:
        count = int(radius_m * (rng.uniform(6, 10) if parent < 0 else rng.uniform(2.5, 7.5)) / STEP_M)
        along = np.arange(count) * STEP_M
        headings = _unit(heading + 0.1 * wander(rng, count, 5 * radius_m / STEP_M, 3))
        radius = radius_m * (1 - 0.1 * along / along[-1])
        if parent >= 0:
            radius += (tubes[parent].radius_m[-1] - radius_m) * np.exp(
                -along / (rng.uniform(1, 2) * radius_m)
            )
        rings = ring_depth * radius * np.sin(along / (rng.uniform(0.06, 0.12) * radius_m + 2e-4)) ** 2
        squeeze = _unit(normal + 0.6 * rng.normal(size=3)) * rng.uniform(0.1, 0.75)
        centre = start + STEP_M * headings.cumsum(axis=0)
        tubes.append(Tube(centre, radius, rings, np.tile(squeeze, (count, 1)), parent))

        index, major_share, side = len(tubes) - 1, rng.uniform(0.5, 0.78), rng.choice([-1, 1])
        for share, sign in (major_share, side), (1 - major_share, -side):
            if (daughter_m := radius[-1] * share ** (1 / 2.7)) > NARROWEST_BRONCHUS_M:
                turn = sign * np.radians(70 * (1 - share) + rng.uniform(-8, 14))
                onward = Rotation.from_rotvec(turn * normal).apply(headings[-1])
                twist = Rotation.from_rotvec(onward * rng.normal(np.pi / 2, 0.6))
                grow(index, centre[-1], onward, twist.apply(normal), daughter_m)

    grow(
        -1, rng.uniform(-0.1, 0.1, 3), np.array([0, 0, -1.0]), np.array([0, 1.0, 0]), rng.uniform(7e-3, 1e-2)
    )
    return tubes


def _colon(rng: np.random.Generator) -> Tube:
    """A winding tube of changing width, with folds at uneven intervals."""
    count = 1100
    headings = _unit(np.array([0, 0, 0.9]) + wander(rng, count, 260, 3) * (1, 0.6, 0.5))
    radius = rng.uniform(0.013, 0.022) * np.exp(0.22 * wander(rng, count, 200)[:, 0])
    ridge, samples = np.zeros(count), np.arange(count)
    for fold in rng.uniform(25, 80, count // 25).cumsum():
        ridge += (
            rng.uniform(0.08, 0.4) * radius * np.exp(-(np.abs((samples - fold) / rng.uniform(4, 11)) ** 1.5))
        )
    centre = rng.uniform(-0.1, 0.1, 3) + STEP_M * headings.cumsum(axis=0)
    return Tube(centre, radius, ridge, 0.3 * wander(rng, count, 200, 3), -1)


def _voxelize(rng: np.random.Generator, tubes: list[Tube], spacing_m: Array) -> Volume:
    centre, radius, ridge, flattening = (
        np.concatenate([getattr(tube, name) for tube in tubes])
        for name in ("centre_m", "radius_m", "ridge_m", "flattening")
    )
    reach = 1.5 * radius[:, None] + 2 * spacing_m
    origin_m = (centre - reach).min(axis=0)
    shape = tuple(np.ceil(((centre + reach).max(axis=0) - origin_m) / spacing_m).astype(int) + 1)
    outside_m, nearest = np.ones(shape, np.float32), np.zeros(shape, np.int32)
    _stamp(centre - origin_m, radius, flattening, spacing_m, outside_m, nearest)

    near = np.nonzero(outside_m < 1)
    sample, points_m = nearest[near], np.transpose(near) * spacing_m
    field = waves(rng, (48, 48, 48), (8, 8, 8))

    def lumps(size_m: float) -> Array:
        return ndimage.map_coordinates(field, points_m.T * 8 / size_m, order=1, mode="grid-wrap")

    broad, fine = lumps(2.5 * radius.max()), lumps(0.8 * radius.max())
    relief_m = radius[sample] * (rng.uniform(0.02, 0.07) * broad + rng.uniform(0.01, 0.05) * fine)
    relief_m += ridge[sample] * np.clip(0.8 + 0.6 * broad, 0, 1.4)
    mask = np.zeros(shape, np.uint8)
    mask[near] = outside_m[near] + relief_m < 0
    ct_from_index = np.diag([*spacing_m, 1])
    ct_from_index[:3, 3] = origin_m
    return Volume(mask, ct_from_index)


@numba.njit(cache=True, fastmath=True)
def _stamp(
    centre: Array, radius: Array, flattening: Array, spacing: Array, outside: Array, nearest: Array
) -> None:
    """Give each voxel near a sample its distance outside the closest ellipsoid, and that one's index."""
    for n in range(len(centre)):
        low = ((centre[n] - 1.4 * radius[n]) / spacing).astype(np.int64)
        high = ((centre[n] + 1.4 * radius[n]) / spacing).astype(np.int64) + 2
        for i in range(low[0], high[0]):
            for j in range(low[1], high[1]):
                for k in range(low[2], high[2]):
                    x = i * spacing[0] - centre[n, 0]
                    y = j * spacing[1] - centre[n, 1]
                    z = k * spacing[2] - centre[n, 2]
                    flat = x * flattening[n, 0] + y * flattening[n, 1] + z * flattening[n, 2]
                    distance = np.sqrt(x * x + y * y + z * z + 2 * flat * flat) - 1.08 * radius[n]
                    if distance < outside[i, j, k]:
                        outside[i, j, k], nearest[i, j, k] = distance, n

"""Procedural airway trees and colons, as masks in a CT-like grid: chains of ellipsoids, less thin folds."""

from dataclasses import dataclass, field

import numpy as np
from scipy.spatial.transform import Rotation

from endosight.arrays import Array, unit
from endosight.io.volumes import Volume
from endosight.localization.settings import Organ
from endosight.sim.noise import wander
from endosight.sim.solids import Fold, Hollow, voxelize

STEP_RADII = 0.15
NARROWEST_BRONCHUS_M = 1.0e-3


@dataclass
class _Parts:
    hollows: list[Hollow] = field(default_factory=list)
    folds: list[Fold] = field(default_factory=list)


def make_anatomy(rng: np.random.Generator, organ: Organ) -> Volume:
    """The lumen mask of a new patient."""
    parts, start_m = _Parts(), rng.uniform(-0.1, 0.1, 3)
    if organ == "airway":
        radius_m = rng.uniform(6.5e-3, 1e-2)
        _Bronchi(rng, parts).grow(start_m, np.array([0, 0, -1.0]), np.array([0, 1.0, 0]), radius_m, None)
        spacing_m = np.array([1, 1, rng.uniform(0.8, 1.5)]) * rng.uniform(0.55e-3, 0.75e-3)
    else:
        _colon(rng, parts, start_m)
        spacing_m = np.full(3, rng.uniform(1e-3, 1.6e-3))
    return voxelize(rng, parts.hollows, parts.folds, spacing_m)


class _Bronchi:
    """Uneven bifurcations: the wider daughter turns less, and each fork lies in a new plane."""

    def __init__(self, rng: np.random.Generator, parts: _Parts) -> None:
        self._rng, self._parts = rng, parts
        self._ring_depth, self._spur_share = 0.08 * rng.random() ** 2, rng.random()

    def grow(
        self, start: Array, heading: Array, normal: Array, radius_m: float, parent_m: float | None
    ) -> None:
        """Add a bronchus and all below it."""
        rng = self._rng
        length = rng.uniform(6, 10) if parent_m is None else 1.2 + 6.5 * rng.random() ** 1.3
        along = np.arange(0, length, STEP_RADII)
        headings = unit(heading + 0.14 * wander(rng, len(along), 5 / STEP_RADII, 3))
        radius = radius_m * (1 - 0.1 * along / length + 0.05 * wander(rng, len(along), 3 / STEP_RADII)[:, 0])
        radius += ((parent_m or radius_m) - radius_m) * np.exp(-along / rng.uniform(0.3, 2))
        squeeze = unit(normal + 0.6 * rng.normal(size=3)) * rng.uniform(0.1, 0.8)
        squeeze = squeeze + 0.15 * wander(rng, len(along), 4 / STEP_RADII, 3)
        centre = start + STEP_RADII * radius_m * headings.cumsum(axis=0)
        rings = self._ring_depth * np.sin(along / rng.uniform(0.1, 0.2)) ** 2
        self._parts.hollows += map(Hollow, centre, radius, squeeze, rings)

        major_share, side, daughters = rng.uniform(0.5, 0.85), rng.choice([-1, 1]), []
        spread_deg = rng.uniform(35, 95)
        for share, sign in (major_share, side), (1 - major_share, -side):
            if (daughter_m := radius[-1] * share ** (1 / 2.6)) > NARROWEST_BRONCHUS_M:
                turn = sign * np.radians(spread_deg * (1 - share) + rng.uniform(-5, 10))
                daughters.append(Rotation.from_rotvec(turn * normal).apply(headings[-1]))
                twist = Rotation.from_rotvec(daughters[-1] * rng.normal(np.pi / 2, 0.7))
                self.grow(centre[-1], daughters[-1], twist.apply(normal), daughter_m, radius[-1])
        if len(daughters) == 2 and rng.random() < self._spur_share:
            # The carina reaches up between the daughters as a thin spur.
            gap_m, reach_m = radius[-1] * rng.uniform(1, 1.7), 2.8 * radius[-1]
            across = unit(daughters[0] - daughters[1])
            self._parts.folds.append(
                Fold(
                    centre[-1] + 0.45 * radius[-1] * sum(daughters),
                    across,
                    centre[-1] - 0.2 * gap_m * headings[-1],
                    gap_m,
                    rng.uniform(0.15e-3, 0.45e-3),
                    0.6 * reach_m,
                )
            )


def _colon(rng: np.random.Generator, parts: _Parts, start_m: Array) -> None:
    """A winding tube of changing width, with pouches between crescent folds at uneven intervals."""
    count, usual_m = 260, rng.uniform(0.012, 0.024)
    radius: Array = usual_m * np.exp(
        rng.uniform(0.12, 0.3) * np.tanh(wander(rng, count, 35)[:, 0] / 1.5) * 1.5
    )
    bends = rng.uniform(0.3, 1) * wander(rng, count, 45, 3) + rng.uniform(0, 0.4) * wander(rng, count, 14, 3)
    headings = unit(np.array([0, 0, 0.6]) + bends * np.minimum(np.arange(count) / 20, 1)[:, None])
    centre = start_m + STEP_RADII * usual_m * headings.cumsum(axis=0)
    parts.hollows += map(Hollow, centre, radius, 0.3 * wander(rng, count, 40, 3), np.zeros(count))

    pouching, folding = rng.uniform(0, 0.6), rng.uniform(0.3, 1)
    stations = rng.uniform(3, rng.uniform(8, 22), count).cumsum().astype(int)
    for at in stations[stations < count - 5].tolist():
        for _ in range(3):
            aside = unit(np.cross(headings[at], rng.normal(size=3))) * radius[at]
            size_m = radius[at] * rng.uniform(0.55, 0.9)
            parts.hollows.append(Hollow(centre[at + 3] + pouching * aside, size_m, 0.4 * headings[at], 0))
        if rng.random() < folding:
            offset = rng.uniform(0.1, 1.2)
            gap_m = radius[at] * (offset + rng.uniform(0.3, 0.85))
            normal, thickness_m = unit(headings[at] + rng.normal(0, 0.25, 3)), rng.uniform(0.5e-3, 2.5e-3)
            parts.folds.append(
                Fold(centre[at], normal, centre[at] + offset * aside, gap_m, thickness_m, 1.8 * radius[at])
            )

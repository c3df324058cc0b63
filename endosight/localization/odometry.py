"""The camera's motion between two views: the one that carries the wall's texture from one onto the other.

The predicted depth supplies each pixel's range, so the motion has that depth's scale. Matching whole images,
rather than corners, also uses the plain lines that vessels and folds mostly are.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.images import off_glints
from endosight.kernels import kernel
from endosight.localization.belief import spread
from endosight.localization.detail import detail_of, look_up_detail
from endosight.localization.view import Sight, grid_rays
from endosight.poses import nudge

STEPS = (4, 3, 2)
"""For each level, from coarse to fine."""
CELLS = 32
INDEPENDENT_POINTS = 30
MIN_LIKENESS = 0.3
MIN_DETAIL = 0.06
SATURATION = 0.1
RATES_PER_S = spread(4, 1, 0.15)
"""How fast a scope may move, in ranges, and turn, and how fast the lumen may dilate."""


@dataclass(frozen=True)
class Texture:
    """A view's fine detail, from coarse to fine."""

    levels: list[Array]
    """Each (side, side, 4): the detail, its slopes in x and y, and 1 where they are valid."""
    half_angle_rad: float

    @classmethod
    def of(cls, sight: Sight) -> Self:
        """Prepare a view."""
        view, mask, half_angle_rad = sight
        valid = (mask & off_glints(view)).astype(np.float32) / 255
        light = cv2.log(cv2.extractChannel(view, 1).astype(np.float32) + 10) * valid
        levels = []
        for _ in STEPS:
            # Shading travels with the lamp, so only what is finer than it counts.
            level, *blurred = detail_of(light, valid, SATURATION)
            levels.append(level)
            light, valid = (cv2.resize(image, None, fx=0.5, fy=0.5) for image in blurred)
        return cls(levels[::-1], half_angle_rad)

    @property
    def is_blank(self) -> bool:
        """Whether there is nothing to see, as when mucus or the wall covers the lens."""
        detail, _, _, valid = cv2.split(self.levels[1])
        return bool(np.sum(np.abs(detail) * valid) <= MIN_DETAIL * valid.sum())


@dataclass(frozen=True)
class Motion:
    """A move, a rotation vector and a change of dilation, along the earlier camera's axes."""

    step: Array
    covariance: Array


def follow(before: Texture, ranges: Array, after: Texture, elapsed_s: float, guess: Array) -> Motion | None:
    """The motion, in the unit of the earlier view's `ranges`. None if the textures do not match."""
    prior, step = np.linalg.inv(RATES_PER_S * elapsed_s**2), guess.copy()
    for then, now, steps in zip(before.levels, after.levels, STEPS, strict=True):
        y, x = _steepest(then, min(CELLS, len(then) // 2))
        values = then[y, x, 0]
        points = (
            grid_rays(after.half_angle_rad, len(then))[y, x] * cv2.resize(ranges, then.shape[:2])[y, x, None]
        )
        for _ in range(steps):
            pose = nudge(np.eye(4), step)
            seen, rows = look_up_detail(now, points, pose, step[6], after.half_angle_rad)
            visible = rows.any(axis=1)
            if np.count_nonzero(visible) < INDEPENDENT_POINTS:
                return None
            residual = (seen - values) * visible
            usual = np.abs(residual).sum() / np.count_nonzero(visible)
            weighted = rows.T * (INDEPENDENT_POINTS / len(values) / (usual**2 + residual**2 / 4 + 1e-4))
            hessian = prior + weighted @ rows
            step -= np.linalg.solve(hessian, prior @ step + weighted @ residual)

    likeness = float(seen @ values / (np.linalg.norm(seen) * np.linalg.norm(values[visible]) + 1e-9))
    return Motion(step, np.linalg.inv(hessian)) if likeness >= MIN_LIKENESS else None


@kernel("(f4[:, :, ::1], i8)")
def _steepest(level: Array, cells: int) -> tuple[Array, Array]:
    """The row and column of the valid pixel with the steepest slope in each cell of a grid."""
    size, best, where = len(level) // cells, np.zeros(cells**2), np.zeros(cells**2, np.int64)
    for y in range(len(level)):
        for x in range(len(level)):
            cell, steepness = y // size * cells + x // size, level[y, x, 1] ** 2 + level[y, x, 2] ** 2
            if steepness * level[y, x, 3] > best[cell]:
                best[cell], where[cell] = steepness, y * len(level) + x
    return where[best > 0] // len(level), where[best > 0] % len(level)

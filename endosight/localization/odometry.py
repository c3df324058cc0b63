"""The camera's motion between two views: the one that carries the wall's texture from one onto the other.

The aligned depth supplies each pixel's range. Matching whole images, rather than corners, also uses the plain
lines that vessels and folds mostly are.
"""

from dataclasses import dataclass
from typing import Self

import cv2
import numba
import numpy as np

from endosight.arrays import Array
from endosight.images import off_glints
from endosight.localization.belief import Belief, spread
from endosight.localization.view import view_rays
from endosight.poses import nudge

LEVELS = 3
STEPS = 5
CELLS = 32
SHADING_PX = 9
INDEPENDENT_POINTS = 30
MIN_LIKENESS = 0.3
SATURATION = 0.1
SCALE_ERROR = 0.3
"""Ranges come from a pose that is itself in doubt, so each step's length is too."""
STEP_FLOOR = spread(1e-4, 4e-3)
SPEED_M_S = 0.025
TURN_RATE_RAD_S = 1.0


@dataclass(frozen=True)
class Texture:
    """A view's fine detail, from coarse to fine."""

    levels: list[Array]
    """Each (side, side, 4): the detail, its slopes in x and y, and 1 where they are valid."""
    half_angle_rad: float

    @classmethod
    def of(cls, view: Array, mask: Array, half_angle_rad: float) -> Self:
        """Prepare a BGR view."""
        valid = (mask & off_glints(view)).astype(np.float32) / 255
        light = cv2.log(cv2.extractChannel(view, 1).astype(np.float32) + 10) * valid
        levels = []
        for _ in range(LEVELS):
            fine, fine_share = (cv2.GaussianBlur(image, (5, 5), 0) for image in (light, valid))
            broad, broad_share = (cv2.blur(image, (SHADING_PX, SHADING_PX)) for image in (light, valid))
            # Shading travels with the lamp, so only what is finer than it counts.
            detail = fine / (fine_share + 1e-6) - broad / (broad_share + 1e-6)
            detail /= np.abs(detail) + np.float32(SATURATION)
            slopes = [cv2.Sobel(detail, -1, dx, 1 - dx, ksize=1, scale=0.5) for dx in (1, 0)]
            levels.append(cv2.merge([detail, *slopes, (broad_share > 0.9).astype(np.float32)]))
            light, valid = (cv2.resize(image, None, fx=0.5, fy=0.5) for image in (fine, fine_share))
        return cls(levels[::-1], half_angle_rad)


@dataclass(frozen=True)
class Sighting:
    """A view whose pose and ranges are known."""

    stamp_s: float
    belief: Belief
    texture: Texture
    range_m: Array
    velocity_m_s: Array
    """Smoothed over the views before."""


def coast(before: Sighting, elapsed_s: float) -> Belief:
    """The belief after some time with no sight of the motion, which likely went on as it was."""
    pose = nudge(before.belief.ct_from_camera, np.r_[before.velocity_m_s * elapsed_s, 0, 0, 0])
    return Belief(pose, before.belief.covariance + _reach(elapsed_s))


def advance(before: Sighting, after: Texture, elapsed_s: float) -> tuple[Belief, float] | None:
    """The belief at a later view, and how alike the two textures are. None if they do not match."""
    start, prior = before.belief.ct_from_camera, np.linalg.inv(_reach(elapsed_s))
    step = np.zeros(6)
    for then, now in zip(before.texture.levels, after.levels, strict=True):
        pixels = _steepest(then, min(CELLS, len(then) // 2))
        values = then[pixels[:, 1], pixels[:, 0], 0]
        x, y = (pixels * len(before.range_m) // len(then)).T
        offsets_m = view_rays(pixels, after.half_angle_rad, len(then)) * before.range_m[y, x][:, None]
        points_m = start[:3, 3] + offsets_m @ start[:3, :3].T
        for _ in range(STEPS):
            pose = nudge(start, step)
            seen, jacobian = _look_up(now, (points_m - pose[:3, 3]) @ pose[:3, :3], after.half_angle_rad)
            visible = np.isfinite(seen)
            if visible.sum() < INDEPENDENT_POINTS:
                return None
            jacobian = (jacobian[visible].reshape(-1, 3) @ pose[:3, :3].T).reshape(-1, 6)
            residual = (seen - values)[visible]
            weight = (
                INDEPENDENT_POINTS / len(values) / (np.abs(residual).mean() ** 2 + residual**2 / 4 + 1e-4)
            )
            hessian = prior + jacobian.T @ (weight[:, None] * jacobian)
            step -= np.linalg.solve(hessian, prior @ step + jacobian.T @ (weight * residual))

    seen, values = seen[visible], values[visible]
    likeness = float(seen @ values / (np.linalg.norm(seen) * np.linalg.norm(values) + 1e-9))
    if likeness < MIN_LIKENESS:
        return None
    doubt = np.linalg.inv(hessian) + SCALE_ERROR**2 * np.outer(step, step) + STEP_FLOOR
    return Belief(nudge(start, step), before.belief.covariance + doubt), likeness


def _reach(elapsed_s: float) -> Array:
    return spread(SPEED_M_S * elapsed_s, TURN_RATE_RAD_S * elapsed_s)


def _steepest(level: Array, cells: int) -> Array:
    """The x and y of the valid pixel with the steepest slope in each cell of a grid."""
    size = len(level) // cells
    steepness = (level[..., 1] ** 2 + level[..., 2] ** 2) * level[..., 3]
    by_cell = steepness.reshape(cells, size, cells, size).swapaxes(1, 2).reshape(cells, cells, -1)
    row, column = np.nonzero(by_cell.max(axis=2))
    y, x = np.divmod(by_cell.argmax(axis=2)[row, column], size)
    return np.c_[column * size + x, row * size + y]


@numba.njit("(f4[:, :, ::1], f8[:, ::1], f8)", cache=True, nogil=True)
def _look_up(level: Array, points: Array, half_angle_rad: float) -> tuple[Array, Array]:
    """The detail where camera points appear, or NaN, and its derivative by the camera's move and turn."""
    values, jacobian = np.full(len(points), np.nan), np.zeros((len(points), 6))
    focal, middle = len(level) / (2 * half_angle_rad), (len(level) - 1) / 2
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        aside = np.hypot(x, y) + 1e-12
        angle, cos, sin = np.arctan2(aside, z), x / aside, y / aside
        u, v = middle + focal * angle * cos, middle + focal * angle * sin
        if not (0 <= u < len(level) - 1 and 0 <= v < len(level) - 1):
            continue
        i, j = int(v), int(u)
        value = du = dv = valid = 0.0
        for di in range(2):
            for dj in range(2):
                share = (1 - abs(i + di - v)) * (1 - abs(j + dj - u))
                value += share * level[i + di, j + dj, 0]
                du += share * level[i + di, j + dj, 1]
                dv += share * level[i + di, j + dj, 2]
                valid += share * level[i + di, j + dj, 3]
        if valid > 0.99:
            outward = focal * (du * cos + dv * sin) / (aside * aside + z * z)
            sideways = focal * (dv * cos - du * sin) * angle / aside
            gx, gy, gz = (
                outward * z * cos - sideways * sin,
                outward * z * sin + sideways * cos,
                -outward * aside,
            )
            values[n] = value
            jacobian[n] = -gx, -gy, -gz, gy * z - gz * y, gz * x - gx * z, gx * y - gy * x
    return values, jacobian

"""Alignment of predicted depth to the map's wall, by robust Gauss-Newton."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from endosight.arrays import Array
from endosight.kernels import kernel
from endosight.localization.belief import Belief
from endosight.localization.depth import Depth
from endosight.localization.lumen_map import LumenMap
from endosight.localization.virtual import cast, trilinear_slope
from endosight.poses import nudge

INDEPENDENT_POINTS = 50
"""The network's errors are shared between neighbouring pixels and frames, so a view counts as this few."""
SHAPE_SIGMAS = np.array([3, 0.2, 0.05, 0.05, 0.2])
"""How far unknown light may put the depth off: in scale, contrast, tilt across and down, and bowl."""
ERROR_FLOOR = 0.01
WALL_ERROR_VOXELS = 0.25
TOLERANCE = 0.03
"""In log range, for the detail of a living wall that its CT lacks."""
ROBUST = 2.0
OCCLUSION = 0.3
"""Where log ranges differ by more than this, the camera and the map see different surfaces."""


@dataclass(frozen=True)
class Points:
    """The valid pixels of a depth."""

    rays: Array
    log_range: Array
    error: Array
    shapes: Array
    """(n, 5): what each of `SHAPE_SIGMAS` adds to the log range."""

    @classmethod
    def of(cls, depth: Depth) -> Self:
        """Gather them."""
        rays, log_range = depth.rays[depth.valid], depth.log_range[depth.valid].astype(float)
        bowl = 1 - rays[:, 2]
        shapes = np.column_stack([np.ones(len(rays)), log_range, rays[:, :2], bowl - bowl.mean()])
        return cls(rays, log_range, depth.error[depth.valid].astype(float) + ERROR_FLOOR, shapes)


@dataclass(frozen=True)
class Alignment:
    """The belief after seeing a depth, and how well that depth fits the map from there."""

    belief: Belief
    scale_m: float
    """The depth's unit, as it holds for the near wall."""
    agreement: float
    """The share of the view whose range is that of the map, within the expected error."""
    surprise: float
    """The squared Mahalanobis distance from the prior."""

    @property
    def misfit(self) -> float:
        """The lack of agreement, on a scale of logarithms."""
        return math.log(1.001 - self.agreement)


def align(lumen: LumenMap, points: Points, priors: Sequence[Belief], steps: int) -> list[Alignment]:
    """From each prior, solve for the pose, the dilation, and the depth's scale and broad errors."""
    information = np.tile(np.diag(np.r_[np.zeros(7), SHAPE_SIGMAS**-2.0]), (len(priors), 1, 1))
    information[:, :7, :7] = np.linalg.inv([prior.covariance for prior in priors])
    poses, start = np.array([prior.ct_from_camera for prior in priors]), np.zeros((len(priors), 12))
    start[:, 6] = [prior.dilation for prior in priors]
    offset = _log_ranges(lumen, poses, start[:, 6], points.rays) - points.log_range
    start[:, 7] = np.median(offset, axis=1)
    share = (
        INDEPENDENT_POINTS
        / len(points.rays)
        / (1 + np.square(np.square((offset - start[:, 7:8]) / OCCLUSION)))
    )

    change, moved, state = np.zeros_like(start), poses, start
    for _ in range(steps):
        rows, residuals = _linearize(
            lumen.clearance_m,
            lumen.origin_m,
            lumen.voxel_m,
            moved,
            state[:, 6].copy(),
            points.rays,
            np.exp(points.log_range + state[:, 7:] @ points.shapes.T),
            points.error,
            points.shapes,
            share,
        )
        hessian = information + rows @ rows.swapaxes(1, 2)
        change -= np.linalg.solve(hessian, information @ change[..., None] + rows @ residuals[..., None])[
            ..., 0
        ]
        change[:, 6:9] = change[:, 6:9].clip(-0.5, 0.5)
        moved, state = np.array([nudge(*pair) for pair in zip(poses, change, strict=True)]), start + change

    correction, seen = state[:, 7:] @ points.shapes.T, _log_ranges(lumen, moved, state[:, 6], points.rays)
    tolerance = points.error**2 + TOLERANCE**2
    agreement = (tolerance / (tolerance + (seen - points.log_range - correction) ** 2)).mean(axis=1)
    agreement *= seen.mean(axis=1) > np.log(2 * lumen.voxel_m)  # No scope fits in less.
    scale_m = np.exp(np.average(correction, axis=1, weights=np.exp(-2 * points.log_range)))
    beliefs = map(Belief, moved, state[:, 6], np.linalg.inv(hessian)[:, :7, :7])
    return list(
        map(Alignment, beliefs, scale_m, agreement, np.einsum("ki,kij,kj->k", change, information, change))
    )


def _log_ranges(lumen: LumenMap, poses: Array, dilations: Array, rays: Array) -> Array:
    """Narrower rays into the resting wall see what these rays see of the dilated one."""
    narrowed = poses * np.exp(np.outer(dilations, [-1, -1, 0, 0]))[:, None]
    return np.log(np.array([cast(lumen, pose, rays) for pose in narrowed]) + 1e-5)


@kernel(
    "(f4[:, :, ::1], f8[::1], f8, f8[:, :, ::1], f8[::1], f8[:, ::1], f8[:, ::1], f8[::1], "
    "f8[:, ::1], f8[:, ::1])"
)
def _linearize(
    grid: Array,
    origin_m: Array,
    voxel_m: float,
    poses: Array,
    dilations: Array,
    rays: Array,
    range_m: Array,
    error: Array,
    shapes: Array,
    share: Array,
) -> tuple[Array, Array]:
    """Each point's weighted derivatives (poses, 12, n), and its weighted distance from the wall."""
    rows, residuals = np.empty((len(poses), 12, len(rays))), np.empty((len(poses), len(rays)))
    aside, offset, index = np.empty(3), np.empty(3), np.empty(3)
    for p, pose in enumerate(poses):
        row, narrowing = rows[p], np.exp(-dilations[p])
        for n in range(len(rays)):
            for k in range(3):
                aside[k] = (pose[k, 0] * rays[n, 0] + pose[k, 1] * rays[n, 1]) * narrowing * range_m[p, n]
                offset[k] = aside[k] + pose[k, 2] * rays[n, 2] * range_m[p, n]
                index[k] = (pose[k, 3] + offset[k] - origin_m[k]) / voxel_m
            clearance_m, x, y, z = trilinear_slope(grid, index[0], index[1], index[2])
            along = x * offset[0] + y * offset[1] + z * offset[2]
            # An error in range moves a point off the wall only as far as the wall faces the camera.
            variance = (
                error[n] ** 2 * (along**2 + 0.02 * range_m[p, n] ** 2) + (WALL_ERROR_VOXELS * voxel_m) ** 2
            )
            weight = np.sqrt(share[p, n] / (variance + (clearance_m / ROBUST) ** 2))
            x, y, z = weight * x, weight * y, weight * z
            row[0, n], row[1, n], row[2, n] = x, y, z
            row[3, n], row[4, n] = offset[1] * z - offset[2] * y, offset[2] * x - offset[0] * z
            row[5, n], row[6, n] = (
                offset[0] * y - offset[1] * x,
                -(x * aside[0] + y * aside[1] + z * aside[2]),
            )
            for k in range(5):
                row[7 + k, n] = weight * along * shapes[n, k]
            residuals[p, n] = weight * clearance_m
    return rows, residuals

"""Refinement of a pose by the edges of light and shade, which are sharper than those of predicted depth."""

from dataclasses import replace

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.images import off_glints
from endosight.localization.belief import Belief, spread
from endosight.localization.detail import detail_of, look_up_detail
from endosight.localization.lumen_map import LumenMap
from endosight.localization.view import Sight, grid_rays
from endosight.localization.virtual import shade
from endosight.poses import nudge

FINE_PX, COARSE_PX = 64, 24
COARSE_BELOW = 0.55
COARSE_STEPS = 2
SATURATION = 0.2
INDEPENDENT_POINTS = 150
MIN_LIKENESS = 0.2
TRANSLUCENCY = 0.3


class Shading:
    """A view in red light, which vessels absorb least."""

    def __init__(self, sight: Sight) -> None:
        red, mask = cv2.extractChannel(sight.colour, 2), sight.mask & off_glints(sight.colour)
        self._fine, self._coarse = (
            _Level(red, mask, sight.half_angle_rad, side) for side in (FINE_PX, COARSE_PX)
        )

    def refine(self, lumen: LumenMap, belief: Belief) -> tuple[Belief, float]:
        """The belief after a step towards the view's shading, and the correlation of the two."""
        best = self._fine.refine(lumen, belief)
        if best[1] >= COARSE_BELOW:
            return best
        # Edges that lie a few pixels apart do not attract each other.
        looser = belief.covariance + spread(lumen.voxel_m, 0.05, 0.02)
        for level in [self._coarse] * COARSE_STEPS + [self._fine]:
            belief, _ = level.refine(lumen, replace(belief, covariance=looser))
        return max(best, self._fine.refine(lumen, belief), key=lambda found: found[1])


class _Level:
    """The view at one size."""

    def __init__(self, red: Array, mask: Array, half_angle_rad: float, side_px: int) -> None:
        red, mask = (
            cv2.resize(image, (side_px, side_px), interpolation=cv2.INTER_AREA) for image in (red, mask)
        )
        self._half_angle_rad, self._valid = half_angle_rad, (mask == 255).astype(np.float32)
        self._detail = detail_of(cv2.log(red + np.float32(3)) * self._valid, self._valid, SATURATION)[0][
            ..., 0
        ].copy()

    def refine(self, lumen: LumenMap, belief: Belief) -> tuple[Belief, float]:
        """One Gauss-Newton step towards the view's shading, and the correlation of the two before it."""
        inside, pose = self._valid > 0, belief.ct_from_camera
        rays, (light, range_m) = (
            grid_rays(self._half_angle_rad, len(inside))[inside],
            np.zeros((2, *inside.shape), "f4"),
        )
        if not len(rays):
            return belief, 0.0
        range_m += 1
        brightness, range_m[inside] = shade(
            lumen, pose, rays * np.exp([-belief.dilation, -belief.dilation, 0]), TRANSLUCENCY
        )
        light[inside] = np.log(brightness)
        # An edge moves with the nearer of its two sides.
        points_m = rays * (cv2.erode(range_m, np.ones((3, 3)))[inside, None] + 1e-5)
        level = detail_of(light, self._valid, SATURATION)[0]
        rendered, rows = look_up_detail(level, points_m, np.eye(4), 0, self._half_angle_rad)
        seen = self._detail[inside] * rows.any(axis=1)
        likeness = float(rendered @ seen / (np.linalg.norm(rendered) * np.linalg.norm(seen) + 1e-9))
        if likeness < MIN_LIKENESS:
            return belief, likeness
        return _updated(belief, rows, seen * (rendered @ rendered / (rendered @ seen)) - rendered), likeness


def _updated(belief: Belief, rows: Array, residual: Array) -> Belief:
    """`rows` move the rendered picture's content; moving the camera that rendered it does the same."""
    to_camera = np.eye(7)
    to_camera[:3, :3] = to_camera[3:6, 3:6] = belief.ct_from_camera[:3, :3].T
    rows = rows @ to_camera
    weighted = rows.T * (
        INDEPENDENT_POINTS / len(rows) / (np.abs(residual).mean() ** 2 + residual**2 / 4 + 1e-4)
    )
    covariance = np.linalg.inv(np.linalg.inv(belief.covariance) + weighted @ rows)
    step = -covariance @ weighted @ residual
    return Belief(nudge(belief.ct_from_camera, step), belief.dilation + step[6], covariance)

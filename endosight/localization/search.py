"""Where a depth could have been seen: a bank of virtual depths, compared at every tilt and roll."""

import cv2
import numpy as np
from scipy.spatial.transform import Rotation

from endosight.arrays import Array, unit
from endosight.localization.depth import Depth
from endosight.localization.lumen_map import LumenMap
from endosight.localization.sightlines import sightlines
from endosight.localization.view import look_up, view_rays
from endosight.localization.virtual import cast

RINGS, SECTORS = 8, 24
FIELD_SHARE = 0.8
"""The rings reach this far, which leaves room to tilt them."""
TILTS_RAD = np.radians([0, 10, 20])
COMPONENTS = 48
LOG_RANGE_LIMIT = 1.3


class Bank:
    """The map's depth from every sightline, in rings around the optical axis."""

    def __init__(self, lumen: LumenMap, half_angle_rad: float) -> None:
        self.poses, self.half_angle_rad = sightlines(lumen), half_angle_rad
        bearing = 2 * np.pi * np.arange(SECTORS) / SECTORS
        offsets = ((np.arange(RINGS) + 0.7) / RINGS)[:, None, None] * np.c_[np.cos(bearing), np.sin(bearing)]
        offsets = offsets.reshape(-1, 2)
        rays = view_rays(offsets / 2, FIELD_SHARE * half_angle_rad, 1)
        seen = _centred(np.log([cast(lumen, pose, rays) + 1e-5 for pose in self.poses]))

        # A camera off the centre line sees one side nearer. That says nothing of the place, so leave it out.
        nuisance = np.c_[np.ones(len(rays)), offsets]
        blind = np.eye(len(rays)) - nuisance @ np.linalg.pinv(nuisance)
        turned = np.vstack([np.roll(seen.reshape(-1, RINGS, SECTORS), k, 2) for k in range(0, SECTORS, 5)])
        turned = turned.reshape(-1, len(rays)) @ blind
        self._basis = np.linalg.eigh(turned.T @ turned)[1][:, -COMPONENTS:].astype(np.float32)
        self._views = unit(seen.astype(np.float32) @ self._basis)

        tilts = Rotation.from_rotvec(
            [
                tilt * np.array([np.cos(angle), np.sin(angle), 0])
                for ring, tilt in enumerate(TILTS_RAD)
                for angle in np.linspace(0, 2 * np.pi, max(6 * ring, 1), endpoint=False)
            ]
        ).as_matrix()
        rolls = Rotation.from_rotvec(np.outer(bearing, [0, 0, 1])).as_matrix()
        self._tilted_rays = rays @ tilts.transpose(0, 2, 1)
        self._sightline_from_camera = (tilts[:, None] @ rolls).swapaxes(2, 3)
        self._rolled = (np.arange(SECTORS)[:, None] + np.arange(SECTORS)) % SECTORS

    def describe(self, depth: Depth) -> Array:
        """A depth's descriptor at each tilt and roll."""
        rings = look_up(_extended(depth), depth.half_angle_rad, self._tilted_rays, cv2.BORDER_REPLICATE)
        rings = _centred(rings).reshape(-1, RINGS, SECTORS)[..., self._rolled].swapaxes(1, 2)
        return unit(rings.reshape(-1, RINGS * SECTORS) @ self._basis)

    def candidates(self, described: Array, count: int, is_allowed: Array) -> list[Array]:
        """The poses that look most like a described depth, best first. `is_allowed` is a mask of `poses`."""
        allowed = np.flatnonzero(is_allowed)
        likeness = (described @ self._views[allowed].T).reshape(len(self._tilted_rays), SECTORS, len(allowed))
        best, found = likeness.max(axis=0), []
        for _ in range(min(count, len(allowed))):
            roll, view = divmod(int(best.argmax()), len(allowed))
            pose = self.poses[allowed[view]].copy()
            pose[:3, :3] = pose[:3, :3] @ self._sightline_from_camera[likeness[:, roll, view].argmax(), roll]
            found.append(pose)
            # Its neighbours would end at the same pose.
            best[self._rolled[roll - 2, :5], max(view - 1, 0) : view + 2] -= 2
        return found


def _extended(depth: Depth) -> Array:
    """The log range, continued smoothly past the edge of the field."""
    known = depth.valid.astype(np.float32)
    total, weight = (cv2.GaussianBlur(image, (0, 0), 2) for image in (depth.log_range * known, known))
    return np.where(depth.valid, depth.log_range, total / (weight + 1e-6))


def _centred(log_range: Array) -> Array:
    return np.clip(log_range - log_range.mean(axis=1, keepdims=True), -LOG_RANGE_LIMIT, LOG_RANGE_LIMIT)

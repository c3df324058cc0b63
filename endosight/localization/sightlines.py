"""The poses from which a scope usually looks: on the centre line, and along it."""

import numpy as np

from endosight.arrays import Array
from endosight.localization.lumen_map import LumenMap

NARROWEST_M = 1.15e-3
"""The radius of the narrowest lumen that a scope can enter."""
LEAD_RADII = 1.0
LEAD_VOXELS = 6


def sightlines(lumen: LumenMap) -> Array:
    """Poses (n, 4, 4) of arbitrary roll. They face away from the opening, and in a colon also towards it."""
    line = lumen.centre_line
    ahead = np.arange(1, len(line.parent))
    behind = line.behind(ahead, LEAD_RADII * line.radius_m[ahead] + LEAD_VOXELS * lumen.voxel_m)
    if lumen.organ == "colon":
        ahead, behind = np.r_[ahead, behind], np.r_[behind, ahead]
    passable = line.radius_m[behind] > NARROWEST_M
    return looking_at(line.points_m[behind[passable]], line.points_m[ahead[passable]])


def looking_at(eyes_m: Array, targets_m: Array) -> Array:
    """The poses (n, 4, 4) of cameras at `eyes_m` (n, 3) whose optical axes pass through `targets_m`."""
    forward = (targets_m - eyes_m) / np.linalg.norm(targets_m - eyes_m, axis=1, keepdims=True)
    right = np.cross(forward, np.eye(3)[np.abs(forward).argmin(axis=1)])
    right /= np.linalg.norm(right, axis=1, keepdims=True)
    poses = np.tile(np.eye(4), (len(eyes_m), 1, 1))
    poses[:, :3] = np.stack([right, np.cross(forward, right), forward, eyes_m], axis=2)
    return poses

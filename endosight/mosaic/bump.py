"""The bump filter: motions that a microscope in use does not make."""

import numpy as np

from endosight.arrays import Array
from endosight.mosaic.homography import outline, project

MAX_ZOOM_STEP = 1.15
MAX_TURN_STEP_RAD = np.radians(15)
MAX_STRETCH_STEP = 1.06
MAX_ZOOM = 6.0
MAX_STRETCH = 1.8
MAX_KEYSTONE = 1.6


def bump(previous_from_frame: Array, shape: tuple[int, ...], max_step: float) -> str:
    """Why the motion between two frames is a bump, or an empty string."""
    middle = outline(shape).mean(axis=0, keepdims=True)
    left, scales, right = np.linalg.svd(_linear_part(previous_from_frame, shape))
    turn = left @ right
    if np.linalg.norm(project(previous_from_frame, middle) - middle) > max_step * shape[1]:
        return "bump: the view jumped"
    if abs(np.arctan2(turn[1, 0], turn[0, 0])) > MAX_TURN_STEP_RAD:
        return "bump: the view spun"
    if np.abs(np.log(scales)).max() > np.log(MAX_ZOOM_STEP) or scales[0] > MAX_STRETCH_STEP * scales[1]:
        return "bump: the view lurched in scale"
    return ""


def degenerate(mosaic_from_frame: Array, shape: tuple[int, ...]) -> bool:
    """Whether the frame would be mirrored, or distorted or magnified beyond use."""
    depths = np.c_[outline(shape), np.ones(4)] @ mosaic_from_frame[2]
    if not np.isfinite(mosaic_from_frame).all() or not depths.max() < MAX_KEYSTONE * depths.min():
        return True
    linear = _linear_part(mosaic_from_frame, shape)
    largest, smallest = np.linalg.svd(linear, compute_uv=False)
    within = largest < min(MAX_ZOOM, MAX_STRETCH * smallest) and smallest > 1 / MAX_ZOOM
    return not (within and np.linalg.det(linear) > 0)


def _linear_part(homography: Array, shape: tuple[int, ...]) -> Array:
    """The derivative at the frame's middle."""
    middle, right, below = project(homography, outline(shape).mean(axis=0) + np.eye(3, 2, -1))
    return np.column_stack([right - middle, below - middle])

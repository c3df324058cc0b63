"""The bump filter: motions that a microscope in use does not make."""

import numpy as np

from endosight.arrays import Array
from endosight.mosaic.homography import middle_shift, outline, project

MAX_ZOOM_STEP = 1.15
MAX_TURN_STEP_RAD = np.radians(15)
MAX_STRETCH_STEP = 1.06
MAX_ZOOM = 6.0
MAX_STRETCH = 1.8
MAX_KEYSTONE = 1.6


def bump(previous_from_frame: Array, shape: tuple[int, ...], max_step: float) -> str:
    """Why the motion between two frames is a bump, or an empty string."""
    left, scales, right = np.linalg.svd(_linear_part(previous_from_frame, shape))
    turn = left @ right
    if np.linalg.norm(middle_shift(previous_from_frame, shape)) > max_step * shape[1]:
        return "bump: the view jumped"
    if abs(np.arctan2(turn[1, 0], turn[0, 0])) > MAX_TURN_STEP_RAD:
        return "bump: the view spun"
    if np.abs(np.log(scales)).max() > np.log(MAX_ZOOM_STEP) or scales[0] > MAX_STRETCH_STEP * scales[1]:
        return "bump: the view lurched in scale"
    return ""


def degenerate(mosaic_from_frames: Array, shape: tuple[int, ...]) -> bool:
    """Whether a frame, or any of many, would be mirrored, or distorted or magnified beyond use."""
    depths = mosaic_from_frames[..., 2, :] @ np.c_[outline(shape), np.ones(4)].T
    if not (np.isfinite(mosaic_from_frames).all() and (depths.max(-1) < MAX_KEYSTONE * depths.min(-1)).all()):
        return True
    linear = _linear_part(mosaic_from_frames, shape)
    largest, smallest = np.linalg.svd(linear, compute_uv=False).T
    within = (largest < np.minimum(MAX_ZOOM, MAX_STRETCH * smallest)) & (smallest > 1 / MAX_ZOOM)
    return not (within & (np.linalg.det(linear) > 0)).all()


def _linear_part(homographies: Array, shape: tuple[int, ...]) -> Array:
    """The derivative at the frame's middle."""
    mapped = project(homographies, outline(shape).mean(axis=0) + np.eye(3, 2, -1))
    return (mapped[..., 1:, :] - mapped[..., :1, :]).swapaxes(-1, -2)

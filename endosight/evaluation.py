"""Errors against ground truth."""

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.mosaic.homography import outline, project


def angle_error_rad(found_rad: Array, true_rad: Array) -> float:
    """The RMS error of A-line angles (frames, lines). Angle zero is arbitrary, so one rotation is free."""
    turn = np.exp(1j * (found_rad - true_rad))
    return float(np.sqrt(np.mean(np.angle(turn / turn.mean()) ** 2)))


def position_error_m(found: Array, true: Array) -> float:
    """The RMS distance between poses (n, 4, 4), with no alignment."""
    return float(np.sqrt(np.mean(np.sum((found - true)[:, :3, 3] ** 2, axis=1))))


def placement_error_px(found: Array, true: Array, frame_shape: tuple[int, ...]) -> float:
    """The RMS error of the frames' corners, in true pixels, after one homography between the two planes."""
    ours, theirs = (project(poses, outline(frame_shape)).reshape(-1, 2) for poses in (found, true))
    true_from_found, _ = cv2.findHomography(ours, theirs)
    return float(np.sqrt(np.mean(np.sum((project(true_from_found, ours) - theirs) ** 2, axis=1))))

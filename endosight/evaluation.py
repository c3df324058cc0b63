"""Errors against ground truth."""

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.mosaic.homography import outline, project


def angle_error_rad(found_rad: Array, true_rad: Array) -> float:
    """The RMS error of A-line angles (frames, lines). Angle zero is arbitrary, so one rotation is free."""
    turn = np.exp(1j * (found_rad - true_rad))
    return float(np.sqrt(np.mean(np.angle(turn / turn.mean()) ** 2)))


def even_angles_deg(shape: tuple[int, ...]) -> Array:
    """The angles (frames, lines) that an uncorrected scan is taken to have."""
    return np.broadcast_to(np.linspace(0, 360, shape[1], endpoint=False), shape[:2])


def angle_figures(found_deg: Array, true_deg: Array) -> dict[str, float]:
    """The true errors of A-line angles (frames, lines), each taken at the true angle of its line."""
    degrees = np.arange(360)
    turns = np.array(
        [
            np.interp(degrees, true, np.exp(1j * np.radians(found - true)), period=360)
            for found, true in zip(found_deg, true_deg, strict=True)
        ]
    )
    error = np.angle(turns / turns.mean(), deg=True)
    return {
        "true_mse_deg2": float(np.mean(error**2)),
        "true_step_mse_deg2": float(np.mean(np.angle(turns[1:] / turns[:-1], deg=True) ** 2)),
        "true_precession_deg": float(np.ptp(error.mean(axis=1))),
    }


def placement_error_px(found: Array, true: Array, frame_shape: tuple[int, ...]) -> float:
    """The RMS error of the frames' corners, in true pixels, after one homography between the two planes."""
    ours, theirs = (project(poses, outline(frame_shape)).reshape(-1, 2) for poses in (found, true))
    true_from_found, _ = cv2.findHomography(ours, theirs)
    return float(np.sqrt(np.mean(np.sum((project(true_from_found, ours) - theirs) ** 2, axis=1))))

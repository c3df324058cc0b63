"""Plane-to-plane transforms in pixels."""

import cv2
import numpy as np

from endosight.arrays import Array

ROBUST_STEPS = 4
KEYSTONE_PRIOR = 0.01
"""The expected change of scale from a frame's middle to its edge. Unchecked, it compounds along a chain."""


def project(homography: Array, points: Array) -> Array:
    """Map points (n, 2) through one homography (3, 3) or many (m, 3, 3)."""
    mapped = points @ np.swapaxes(homography[..., :2], -1, -2) + homography[..., None, :, 2]
    return mapped[..., :2] / mapped[..., 2:]


def translation(x: float, y: float) -> Array:
    """The homography that adds (x, y)."""
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)


def scaling(factor: float) -> Array:
    """The homography from an image's pixels to those of the image resized by `factor`."""
    shift = (factor - 1) / 2
    return np.array([[factor, 0, shift], [0, factor, shift], [0, 0, 1]])


def outline(shape: tuple[int, ...]) -> Array:
    """The centres of the corner pixels of an image, clockwise."""
    return np.array([[0, 0], [1, 0], [1, 1], [0, 1]], float) * (shape[1] - 1, shape[0] - 1)


def fit(source: Array, target: Array, tolerance_px: float) -> tuple[Array, Array] | None:
    """The homography that most pairs agree on, and which ones do. None if there is none."""
    if len(source) < 8:
        return None
    affine, agree = cv2.estimateAffine2D(source, target, ransacReprojThreshold=tolerance_px, refineIters=0)
    if affine is None or agree.sum() < 8:
        return None

    # Reweighted least squares, in coordinates of order one. The keystone must earn its place.
    source_mean, target_mean, size = source.mean(axis=0), target.mean(axis=0), np.ptp(source) / 2
    to_unit = np.diag([1 / size, 1 / size, 1]) @ translation(*-source_mean)
    from_unit = translation(*target_mean) @ np.diag([size, size, 1])
    points, goal = np.c_[project(to_unit, source), np.ones(len(source))], (target - target_mean) / size
    rows = np.zeros((len(source), 2, 8))
    rows[:, 0, :3] = rows[:, 1, 3:6] = points
    rows[:, :, 6:] = -goal[:, :, None] * points[:, None, :2]

    homography, inliers = np.vstack([affine, [0, 0, 1]]), agree.ravel() > 0
    for _ in range(ROBUST_STEPS):
        error = np.linalg.norm(project(homography, source) - target, axis=1)
        noise = max(np.median(error[inliers]), 1e-2)
        inliers = error < tolerance_px
        if inliers.sum() < 8:
            return None
        weighted = (rows * (inliers / (1 + (error / (2 * noise)) ** 2))[:, None, None]).reshape(-1, 8)
        # Errors are shared between neighbours, so all points together count as a few dozen.
        prior = (noise / size / KEYSTONE_PRIOR) ** 2 * inliers.sum() / 30
        normal = weighted.T @ rows.reshape(-1, 8) + np.diag([1e-9] * 6 + [prior] * 2)
        solution = np.linalg.solve(normal, weighted.T @ goal.ravel())
        homography = from_unit @ np.append(solution, 1).reshape(3, 3) @ to_unit
    return homography / homography[2, 2], inliers

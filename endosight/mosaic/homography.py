"""Plane-to-plane transforms in pixels."""

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.kernels import kernel

BASIS = np.eye(9)[:8].reshape(8, 3, 3)
"""A small homography is the identity plus a mix of these."""
ROBUST_STEPS = 4
KEYSTONE_PRIOR = 0.01
"""The expected change of scale from a frame's middle to its edge. Unchecked, it compounds along a chain."""


def project(homography: Array, points: Array) -> Array:
    """Map points (n, 2) through one homography (3, 3) or many (m, 3, 3)."""
    mapped = _project(
        np.ascontiguousarray(homography, float).reshape(-1, 3, 3), np.ascontiguousarray(points, float)
    )
    return mapped.reshape(*np.shape(homography)[:-2], len(points), 2)


@kernel("(f8[:, :, ::1], f8[:, ::1])")
def _project(homographies: Array, points: Array) -> Array:
    mapped = np.empty((len(homographies), len(points), 2))
    for m, h in enumerate(homographies):
        for n in range(len(points)):
            x, y = points[n, 0], points[n, 1]
            for axis in range(2):
                mapped[m, n, axis] = (h[axis, 0] * x + h[axis, 1] * y + h[axis, 2]) / (
                    h[2, 0] * x + h[2, 1] * y + h[2, 2]
                )
    return mapped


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


def middle_shift(homography: Array, shape: tuple[int, ...]) -> Array:
    """How far (x, y) the middle of an image is moved."""
    middle = (np.array([shape[1::-1]]) - 1) / 2
    return (project(homography, middle) - middle)[0]


def fit(
    source: Array, target: Array, tolerance_px: float, firmness: Array | None = None
) -> tuple[Array, Array] | None:
    """The homography that most pairs agree on, and which ones do. `firmness` (n, 2, 2) weighs each target."""
    if len(source) < 8:
        return None
    affine, agree = cv2.estimateAffine2D(source, target, ransacReprojThreshold=tolerance_px, refineIters=0)
    if affine is None or agree.sum() < 8:
        return None

    # Reweighted least squares, in coordinates of order one. The keystone must earn its place.
    source_mean, target_mean, size = source.mean(axis=0), target.mean(axis=0), np.ptp(source) / 2
    to_unit = np.diag([1 / size, 1 / size, 1]) @ translation(*-source_mean)
    from_unit = translation(*target_mean) @ np.diag([size, size, 1])
    points, goal = (source - source_mean) / size, (target - target_mean) / size
    firmness = np.tile(np.eye(2), (len(source), 1, 1)) if firmness is None else firmness
    cells = (np.linalg.inv(from_unit) @ np.vstack([affine, [0, 0, 1]]) @ np.linalg.inv(to_unit)).ravel()
    for _ in range(ROBUST_STEPS):
        normal, wanted, inliers = _normal_equations(cells, points, goal, firmness, tolerance_px / size)
        if np.count_nonzero(inliers) < 8:
            return None
        cells[:8] = np.linalg.solve(normal, wanted)
    homography = from_unit @ cells.reshape(3, 3) @ to_unit
    return homography / homography[2, 2], inliers


@kernel("(f8[::1], f8[:, ::1], f8[:, ::1], f8[:, :, ::1], f8)")
def _normal_equations(
    h: Array, points: Array, goal: Array, firmness: Array, tolerance: float
) -> tuple[Array, Array, Array]:
    """Those for the first eight cells, weighted by how well each pair fits `h`, and the pairs that count."""
    misfit, inliers = np.empty(len(points)), np.empty(len(points), np.bool_)
    for n, (x, y) in enumerate(points):
        depth = h[6] * x + h[7] * y + 1
        dx, dy = (
            (h[0] * x + h[1] * y + h[2]) / depth - goal[n, 0],
            (h[3] * x + h[4] * y + h[5]) / depth - goal[n, 1],
        )
        misfit[n] = (
            firmness[n, 0, 0] * dx * dx + 2 * firmness[n, 0, 1] * dx * dy + firmness[n, 1, 1] * dy * dy
        )
        inliers[n] = dx * dx + dy * dy < tolerance**2
    normal, wanted, rows = 1e-9 * np.eye(8), np.zeros(8), np.zeros((2, 8))
    noise = np.median(misfit[inliers]) + 1e-10 if inliers.any() else 1
    for n in range(len(points)):
        for axis in range(2):
            rows[axis, 3 * axis], rows[axis, 3 * axis + 1], rows[axis, 3 * axis + 2] = (
                points[n, 0],
                points[n, 1],
                1,
            )
            rows[axis, 6], rows[axis, 7] = -goal[n, axis] * points[n, 0], -goal[n, axis] * points[n, 1]
        weight = inliers[n] / (1 + misfit[n] / (4 * noise))
        for i in range(8):
            across = weight * (firmness[n, 0, 0] * rows[0, i] + firmness[n, 0, 1] * rows[1, i])
            down = weight * (firmness[n, 0, 1] * rows[0, i] + firmness[n, 1, 1] * rows[1, i])
            wanted[i] += across * goal[n, 0] + down * goal[n, 1]
            for j in range(8):
                normal[i, j] += across * rows[0, j] + down * rows[1, j]
    # Errors are shared between neighbours, so all points together count as a few dozen.
    for i in 6, 7:
        normal[i, i] += noise / KEYSTONE_PRIOR**2 * inliers.sum() / 30
    return normal, wanted, inliers


def slopes(points: Array) -> Array:
    """How each coordinate (2 n) of these points moves with each of `BASIS`, as (2 n, 8)."""
    unit = np.c_[points, np.ones(len(points))]
    moved = unit @ BASIS.swapaxes(1, 2)
    return (moved[..., :2] - moved[..., 2:] * points).reshape(8, -1).T

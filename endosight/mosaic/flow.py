"""Sparse optical flow on local-contrast images."""

from typing import NamedTuple

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.camera import pixel_grid
from endosight.kernels import kernel

WINDOW_PX = 15
SAMPLES = 8
OFFSETS = (2 * pixel_grid(SAMPLES, SAMPLES) - WINDOW_PX // 2).astype(np.float32)
MIN_LIKENESS = 0.6
MODEL_ERROR = 0.02


def spread_corners(detail: Array, mask: Array, count: int) -> Array:
    """Up to `count` trackable points (n, 2), spread so widely that no one object holds most of them."""
    spacing_px = 0.7 * np.sqrt(np.count_nonzero(mask) / count)
    clear = cv2.erode(mask, np.ones((7, 7), np.uint8), borderValue=0)
    found = cv2.goodFeaturesToTrack(detail, count, 0.002, spacing_px, mask=clear, blockSize=7)
    return np.empty((0, 2), np.float32) if found is None else found.reshape(-1, 2)


class Followed(NamedTuple):
    """The points that were found again."""

    kept: Array
    moved: Array
    firmness: Array
    """(n, 2, 2): the inverse of each one's covariance, up to a common factor. A line is firm only across."""
    contrast: float
    """In the second picture, as a share of that in the first."""


def follow(first: Array, second: Array, points: Array, guess: Array, steps: int) -> Followed:
    """Where points (n, 2) of `first` lie in `second`, for those that really look the same there."""
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        first,
        second,
        points,
        guess.astype(np.float32),
        winSize=(WINDOW_PX, WINDOW_PX),
        maxLevel=2,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, steps, 0.2 / steps),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    likeness, contrast, firmness = _compare(_windows(first, points), _windows(second, moved))
    good = np.flatnonzero((found.ravel() > 0) & (likeness > MIN_LIKENESS))
    return Followed(good, moved[good], firmness[good], float(contrast[good].sum() / max(len(good), 1)))


@kernel("(u1[:, ::1], u1[:, ::1])")
def _compare(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """For each pair of windows: their correlation, their ratio of contrast, and the firmness of the match."""
    likeness, contrast, firmness = np.empty(len(first)), np.empty(len(first)), np.empty((len(first), 2, 2))
    for n in range(len(first)):
        a, b, mean_a, mean_b = first[n], second[n], first[n].mean(), second[n].mean()
        own, other, shared, xx, xy, yy = 1.0, 1.0, 0.0, 0.0, 0.0, 0.0
        for k in range(SAMPLES**2):
            own, other = own + (a[k] - mean_a) ** 2, other + (b[k] - mean_b) ** 2
            shared += (a[k] - mean_a) * (b[k] - mean_b)
            if k % SAMPLES and k > SAMPLES:
                # Slopes that both windows share: their noise cancels.
                ax, ay = a[k] - 1.0 * a[k - 1], a[k] - 1.0 * a[k - SAMPLES]
                bx, by = b[k] - 1.0 * b[k - 1], b[k] - 1.0 * b[k - SAMPLES]
                xx, xy, yy = xx + ax * bx, xy + (ax * by + ay * bx) / 2, yy + ay * by
        likeness[n], contrast[n] = shared / np.sqrt(own * other), np.sqrt(other / own)
        xx, yy = max(xx, 1), max(yy, 1)
        xy = min(max(xy, -0.97 * np.sqrt(xx * yy)), 0.97 * np.sqrt(xx * yy))
        noise = (1 + MODEL_ERROR - likeness[n]) * np.sqrt(own * other)
        firmness[n, 0, 0], firmness[n, 1, 1] = xx / noise, yy / noise
        firmness[n, 0, 1] = firmness[n, 1, 0] = xy / noise
    return likeness, contrast, firmness


def _windows(image: Array, points: Array) -> Array:
    """Every other pixel around each point."""
    return cv2.remap(
        image, points[:, None] + OFFSETS, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE
    )

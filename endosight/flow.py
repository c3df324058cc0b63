"""Sparse optical flow on local-contrast images."""

import cv2
import numpy as np

from endosight.arrays import Array

WINDOW_PX = 15
MIN_LIKENESS = 0.6


def spread_corners(detail: Array, mask: Array, count: int) -> Array:
    """Up to `count` trackable points (n, 2), spread so widely that no one object holds most of them."""
    spacing_px = 0.7 * np.sqrt(np.count_nonzero(mask) / count)
    clear = cv2.erode(mask, np.ones((7, 7), np.uint8), borderValue=0)
    found = cv2.goodFeaturesToTrack(detail, count, 0.002, spacing_px, mask=clear, blockSize=7)
    return np.empty((0, 2), np.float32) if found is None else found.reshape(-1, 2)


def follow(first: Array, second: Array, points: Array, guess: Array) -> tuple[Array, Array]:
    """Where points (n, 2) of `first` lie in `second`, and which of them really look the same there."""
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        first,
        second,
        points,
        guess.astype(np.float32),
        winSize=(WINDOW_PX, WINDOW_PX),
        maxLevel=2,
        criteria=(cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.02),
        flags=cv2.OPTFLOW_USE_INITIAL_FLOW,
    )
    a, b = _windows(first, points), _windows(second, moved)
    likeness = (a * b).sum(axis=1) / np.sqrt((a * a).sum(axis=1) * (b * b).sum(axis=1) + 1)
    return moved, (found.ravel() > 0) & (likeness > MIN_LIKENESS)


def _windows(image: Array, points: Array) -> Array:
    """Every other pixel around each point, less their mean."""
    steps = np.arange(-(WINDOW_PX // 2), WINDOW_PX // 2 + 1, 2, dtype=np.float32)
    x, y = points[:, :1] + np.tile(steps, len(steps)), points[:, 1:] + np.repeat(steps, len(steps))
    windows = cv2.remap(image, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE).astype(np.float32)
    return windows - windows.mean(axis=1, keepdims=True)

"""The corner response that the keypoint network learns from, and its peaks to a fraction of a pixel."""

import cv2
import numpy as np

from endosight.arrays import Array

REACH_PX = 3


def corner_response(detail: Array) -> Array:
    """Shi and Tomasi's, under a round window."""
    smooth = cv2.GaussianBlur(detail.astype(np.float32), (0, 0), 1.3)
    dx, dy = (cv2.Sobel(smooth, -1, order, 1 - order) for order in (1, 0))
    xx, xy, yy = (cv2.GaussianBlur(product, (0, 0), 1.8) for product in (dx * dx, dx * dy, dy * dy))
    return np.sqrt(np.maximum(xx + yy - cv2.magnitude(xx - yy, 2 * xy), 0))


def nearest_peaks(response: Array, points: Array) -> Array:
    """Each point (n, 2) moved uphill to a peak. One that has none within reach stays."""
    limit, steps = np.array(response.shape[::-1]) - 2, np.indices((3, 3)).reshape(2, -1).T - 1
    at = np.rint(points).astype(int)
    for _ in range(REACH_PX + 1):
        at = at.clip(1, limit)
        around = response[at[:, 1:] + steps[:, 1], at[:, :1] + steps[:, 0]]
        at, is_peak = at + steps[around.argmax(axis=1)], around.argmax(axis=1) == 4
    (nw, w, sw), (n, middle, s), (ne, e, se) = around.T.reshape(3, 3, -1)
    xx, xy, yy, x, y = (
        2 * middle - w - e,
        (ne + sw - nw - se) / 4,
        2 * middle - n - s,
        (e - w) / 2,
        (s - n) / 2,
    )
    shift = np.c_[yy * x - xy * y, xx * y - xy * x] / np.maximum(xx * yy - xy**2, 1e-12)[:, None]
    return np.where((is_peak & (np.abs(shift).max(axis=1) < 1))[:, None], at + shift, points)

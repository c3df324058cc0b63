"""Pictures of B-scans for people to look at."""

import cv2
import numpy as np

from endosight.arrays import Array


def en_face_column(scan: Array, sheath_share: float) -> Array:
    """Each A-line's mean beyond the sheath. Side by side, these show the lumen's wall unrolled."""
    tissue = scan[:, int(sheath_share * scan.shape[1]) :]
    return cv2.reduce(tissue, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F).ravel()


def cartesian(scan: Array, side_px: int = 512) -> Array:
    """The cross-section, with the first A-line pointing up and angles running clockwise."""
    scan = cv2.resize(scan, (side_px // 2, len(scan)), interpolation=cv2.INTER_AREA)
    offsets = np.arange(side_px, dtype=np.float32) - (side_px - 1) / 2
    right, down = np.meshgrid(offsets, offsets)
    radius, angle = cv2.cartToPolar(-down, right)
    closed = np.vstack([scan, scan[:1]])
    return cv2.remap(closed, radius, angle * np.float32(len(scan) / (2 * np.pi)), cv2.INTER_LINEAR)

"""Between polar B-scans and the pictures that people look at."""

from functools import lru_cache

import cv2
import numpy as np

from endosight.arrays import Array

UNWRAPPED_LINES = 512


def en_face_column(scan: Array, sheath_share: float) -> Array:
    """Each A-line's mean beyond the sheath. Side by side, these show the lumen's wall unrolled."""
    tissue = scan[:, int(sheath_share * scan.shape[1]) :]
    return cv2.reduce(tissue, 1, cv2.REDUCE_AVG, dtype=cv2.CV_32F).ravel()


def cartesian(
    scan: Array, side_px: int = 512, seam_deg: float = 0, clockwise: bool = True, hollow_share: float = 0
) -> Array:
    """The cross-section, whose edges touch the end of the A-lines.

    The first A-line points `seam_deg` clockwise from up, and starts at `hollow_share` of the radius.
    """
    size = min(scan.shape[1], side_px // 2), min(len(scan), 3 * side_px)
    small = cv2.resize(scan, size, interpolation=cv2.INTER_AREA)
    maps = _wrapping(small.shape[:2], len(scan), side_px, seam_deg, clockwise, hollow_share)
    return cv2.remap(np.vstack([small, small[:1]]), *maps, cv2.INTER_LINEAR)


def polar(section: Array, seam_deg: float = 0, clockwise: bool = True) -> Array:
    """The inverse of `cartesian`, for the largest circle around a picture's middle."""
    # Several rays make one A-line, since far out they lie many pixels apart.
    rays = cv2.remap(section, *_unwrapping(section.shape[:2], seam_deg, clockwise), cv2.INTER_LINEAR)
    return cv2.resize(rays, (rays.shape[1], UNWRAPPED_LINES), interpolation=cv2.INTER_AREA)


@lru_cache(4)
def _wrapping(
    shape: tuple[int, int],
    raw_lines: int,
    side_px: int,
    seam_deg: float,
    clockwise: bool,
    hollow_share: float,
) -> tuple[Array, Array]:
    offsets = (np.arange(side_px) + 0.5) * 2 / side_px - 1
    right, down = np.meshgrid(offsets, offsets)
    turn = (np.arctan2(right, -down) / (2 * np.pi) - seam_deg / 360) * (1 if clockwise else -1)
    column = (np.hypot(right, down) - hollow_share) / (1 - hollow_share) * shape[1] - 0.5
    row = ((turn + 0.5 / raw_lines) * shape[0] - 0.5) % shape[0]
    return column.astype(np.float32), row.astype(np.float32)


@lru_cache(4)
def _unwrapping(shape: tuple[int, int], seam_deg: float, clockwise: bool) -> tuple[Array, Array]:
    turn = ((np.arange(3 * UNWRAPPED_LINES)[:, None] - 1) / (3 * UNWRAPPED_LINES)) * (1 if clockwise else -1)
    angle, radius = 2 * np.pi * turn + np.radians(seam_deg), np.arange(min(shape) // 2) + 0.5
    x, y = (shape[1] - 1) / 2 + radius * np.sin(angle), (shape[0] - 1) / 2 - radius * np.cos(angle)
    return x.astype(np.float32), y.astype(np.float32)

"""A B-scan reduced to what shows its rotation."""

import cv2
import numpy as np

from endosight.arrays import Array

LINES = 256
"""All matching is done at this angular resolution, whatever the scan's."""
NEAR_SHARE = 0.25
BINS_PER_ZONE = 48
"""The near zone, which holds the sheath's fine walls, gets as many depth bins as all the rest."""
HIGH_PASS_LINES = 11
CLIP = 1.5


def bin_scan(scan: Array, depth_bins: int) -> Array:
    """Average a scan down to (LINES, depth_bins), in float32."""
    return cv2.resize(scan.astype(np.float32), (depth_bins, LINES), interpolation=cv2.INTER_AREA)


def describe(scan: Array, sheath_share: float) -> Array:
    """Angular texture as (LINES, depth bins), equally strong at every depth and angle."""
    near = int(NEAR_SHARE * scan.shape[1])
    binned = np.hstack([bin_scan(scan[:, :near], BINS_PER_ZONE), bin_scan(scan[:, near:], BINS_PER_ZONE)])
    binned = np.sqrt(binned - binned.min())

    # A shadow dims whole A-lines, and may truly wind along the lumen, so its edges must not count.
    tissue = binned[:, min(BINS_PER_ZONE, int(sheath_share / NEAR_SHARE * BINS_PER_ZONE) + 1) :]
    tissue[:] = soft_unit(tissue - tissue.mean(axis=1, keepdims=True), 0.1)

    # Rings that all A-lines share would swamp the correlation, as would the lumen's bright, moving wall.
    window = (1, HIGH_PASS_LINES)
    detail = binned - cv2.blur(binned, window)
    strength = np.abs(detail)
    usual = 1.2 * cv2.blur(strength, window) + 0.06 * strength.mean(axis=0) + 1e-5
    return np.tanh(detail / (CLIP * usual))


def soft_unit(rows: Array, softness: float) -> Array:
    """Normalize the rows, but leave one that is much weaker than the rest weak, so that it has no vote."""
    energy = row_dots(rows, rows)
    return rows / np.sqrt(energy + softness**2 * energy.mean() + 1e-12)[:, None]


def row_dots(first: Array, second: Array) -> Array:
    """The dot product of each pair of rows."""
    return np.einsum("ij,ij->i", first, second)

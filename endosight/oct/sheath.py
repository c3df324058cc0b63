"""The catheter's sheath, which does not turn, as an absolute reference for the beam's angle."""

import cv2
import numpy as np
from scipy import ndimage

from endosight.arrays import Array
from endosight.oct.correlation import best_rotation
from endosight.oct.features import LINES, bin_scan, row_dots
from endosight.oct.resample import around, place, profile

MAX_SHARE = 0.3
BINS = 32
REFERENCE_FRAMES = 12
MARK_LINES = 31
MIN_MATCH = 0.35
MIN_SHARE_OF_BEST_MATCH = 0.75
SECTOR_LINES = 8


def find_sheath(scan: Array) -> float:
    """The share of an A-line up to the end of the bright rings that surround the core, or 0 without any."""
    depth = scan.shape[1]
    # The low quantile keeps what all A-lines share; opening removes the broad glow of tissue.
    rings = np.quantile(scan[:, : int(2 * MAX_SHARE * depth)], 0.3, axis=0)
    rings = ndimage.gaussian_filter1d(rings, depth / 400)
    rings = ndimage.white_tophat(rings, max(3, depth // 10))[: int(MAX_SHARE * depth)]
    if not rings.max() > 0:
        return 0.0
    return float(np.flatnonzero(rings > 0.3 * rings.max())[-1] / depth + 0.012)


class SheathAnchor:
    """Keeps the sheath of the first frames, and measures how far later ones lie turned from it."""

    def __init__(self, first_scan: Array, share: float) -> None:
        self._share = share
        self._reference, self._frames = _unrolled(first_scan, share), 1
        self._offset, self._best_match = np.zeros(LINES), 0.0

    def measure(self, scan: Array, positions: Array) -> Array | None:
        """The turn, per angle, that brings the scan's sheath onto the reference. None without a match."""
        seen = place(
            _unrolled(scan, self._share), positions + around(self._offset, positions), self._reference
        )
        reference = self._reference
        rotation, match = best_rotation(_marks(seen), _marks(reference))
        if match < max(MIN_MATCH, MIN_SHARE_OF_BEST_MATCH * self._best_match):
            return None
        rotation = 0 if abs(rotation) <= 1 else rotation  # The slopes below measure a small turn better.
        seen = np.roll(seen, rotation, axis=0)
        if self._frames < REFERENCE_FRAMES:
            self._frames += 1
            self._best_match = max(self._best_match, match)
            self._reference = reference + (seen - reference) / self._frames

        slope = np.roll(reference, -1, axis=0) - np.roll(reference, 1, axis=0)
        seen_slope = np.roll(seen, -1, axis=0) - np.roll(seen, 1, axis=0)
        pull = row_dots(slope, seen - reference) / 2
        # The product of two noisy slopes, unlike the square of one, is free of their noise on average.
        weight = row_dots(slope, seen_slope) / 4
        pull, weight = ndimage.gaussian_filter1d([pull, weight], SECTOR_LINES, mode="wrap")
        usual = abs(weight.mean()) + 1e-12
        # A sector with no marks of its own takes the turn of the whole.
        overall, floor = pull.mean() / usual, 0.2 * usual
        turn = rotation + (pull + floor * overall) / (np.maximum(weight, 0) + floor)
        return around(turn, np.arange(LINES) + self._offset)

    def follow(self, correction: Array) -> None:
        """Keep the reference in place while the output's angles are redefined by `correction`."""
        self._offset = profile(self._offset - correction, np.arange(LINES) + correction)


def _unrolled(scan: Array, share: float) -> Array:
    """The sheath's departure from perfect rings."""
    binned = cv2.GaussianBlur(bin_scan(scan[:, : max(1, round(share * scan.shape[1]))], BINS), (0, 0), 0.8)
    return binned - binned.mean(axis=0)


def _marks(sheath: Array) -> Array:
    """Scratches and stains, which tell one stretch of sheath from another as its eccentricity does not."""
    return sheath - cv2.blur(sheath, (1, MARK_LINES))

"""The catheter's sheath, which does not turn, as an absolute reference for the beam's angle."""

import cv2
import numpy as np
from scipy import ndimage

from endosight.arrays import Array
from endosight.kernels import kernel
from endosight.oct.correlation import best_rotation
from endosight.oct.features import LINES
from endosight.oct.rows import blur_lines, mean_line

MAX_SHARE = 0.3
MARK_LINES = 31
SECTOR = np.exp(-0.5 * (np.arange(-20, 21) / 8) ** 2)
"""The weights of the lines over which a turn is measured."""
BLUR = 0.8
MATCH_GAIN = 0.3
MIN_SHARE_OF_LASTING = 0.7
MIN_SHARE_OF_ALL = 0.1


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


def pattern_of(binned: Array, sheath_bins: int) -> Array:
    """The sheath's departure from perfect rings, relative to its brightness."""
    sheath = cv2.GaussianBlur(binned[:, : max(sheath_bins, 1)], (1, 5), BLUR)
    rings = mean_line(sheath)
    return (sheath - rings) / (rings.max() - rings.min() + np.float32(1e-9))


def marks_of(pattern: Array) -> Array:
    """Scratches and stains, which tell one stretch of sheath from another as its eccentricity does not."""
    return pattern - blur_lines(pattern, MARK_LINES)


class SheathMatch:
    """Whether the sheath shows the expected marks, measured against those that last from frame to frame."""

    def __init__(self) -> None:
        self._previous: Array | None = None
        self._sums = np.zeros(3)
        self._rotation = 0

    def judge(self, seen: Array, expected: Array) -> int | None:
        """The roll that brings `seen` onto `expected`, which is 0 if it is small. None without a match."""
        marks, wanted = marks_of(seen), marks_of(expected)
        lasting = np.vdot(marks, wanted if self._previous is None else self._previous)
        self._previous, rotation, found = marks, 0, np.vdot(marks, wanted)
        if found < MIN_SHARE_OF_LASTING * lasting:
            # Some roll always matches a little, so it counts only when it is found twice running.
            last, (self._rotation, _) = self._rotation, best_rotation(marks, wanted)
            rotation = self._rotation if abs(self._rotation - last) <= 1 < abs(self._rotation) else 0
            found = np.vdot(np.roll(marks, rotation, axis=0), wanted)
        self._sums += MATCH_GAIN * (np.array([found, lasting, np.vdot(marks, marks)]) - self._sums)
        shared, usual, total = self._sums.tolist()
        return (
            rotation if shared > MIN_SHARE_OF_LASTING * usual and shared > MIN_SHARE_OF_ALL * total else None
        )


@kernel("(f4[:, ::1], f4[:, ::1])")
def turn_between(seen: Array, reference: Array) -> Array:
    """The small turn, per angle, that brings one pattern onto another."""
    pull, weight = np.zeros(LINES), np.zeros(LINES)
    for i in range(LINES):
        before, after = (i - 1) % LINES, (i + 1) % LINES
        own_pull = own_weight = np.float32(0)
        for z in range(seen.shape[1]):
            slope = reference[after, z] - reference[before, z]
            own_pull += slope * (seen[i, z] - reference[i, z])
            # The product of two noisy slopes, unlike the square of one, is free of their noise on average.
            own_weight += slope * (seen[after, z] - seen[before, z])
        for k in range(len(SECTOR)):
            j = (i + k - len(SECTOR) // 2) % LINES
            pull[j] += SECTOR[k] * own_pull / 2
            weight[j] += SECTOR[k] * own_weight / 4
    # A sector with no marks of its own takes the turn of the whole.
    usual = abs(weight.mean()) + 1e-12
    return (pull + 0.2 * pull.mean()) / (np.maximum(weight, 0) + 0.2 * usual)

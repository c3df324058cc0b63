"""The method of Liao et al. 2021, "Data Stream Stabilization for Optical Coherence Tomography Volumetric
Scanning": a NURD vector from the Pearson map, an overall rotation from the sheath, and a PI filter."""

from collections import deque
from collections.abc import Callable

import numpy as np

from endosight.arrays import Array
from endosight.oct.anchors import Anchor
from endosight.oct.correlation import PEARSON_WIDTH, correlation_map, pearson_map
from endosight.oct.features import LINES, describe
from endosight.oct.method import Estimate, Station
from endosight.oct.resample import place, positions_of
from endosight.oct.sheath import pattern_of

PROPORTIONAL = 0.95
INTEGRAL = 0.001
BUFFERED_FRAMES = 3
MIN_CONTRAST = 0.3


class PaperTracker:
    """Compares each frame with the last stabilized one alone."""

    def __init__(self, anchor: Anchor, sheath_bins: int, nurd: Callable[[Array], Array], rigid: bool) -> None:
        """`nurd` reads a map. With `rigid`, only the overall rotation is given out."""
        self._anchor, self._sheath_bins, self._nurd, self._rigid = anchor, sheath_bins, nurd, rigid
        self._integral: Array = np.zeros(LINES)
        self._buffer: deque[tuple[Array, Array]] = deque(maxlen=BUFFERED_FRAMES)

    def begin(self, binned: Array, shift: float) -> None:
        """Take this frame as the last stabilized one."""
        binned, self._rotation = np.roll(binned, round(shift), axis=0), shift
        self._last, self._last_sheath = (
            describe(binned, self._sheath_bins),
            pattern_of(binned, self._sheath_bins),
        )

    def follow(self, binned: Array, station: Station) -> Estimate | None:
        """Pre-shift by the last overall rotation, estimate both parts, and fuse them."""
        features, pattern = (
            describe(binned, self._sheath_bins),
            pattern_of(binned, self._sheath_bins),
        )
        pre_shift = round(self._rotation)
        correlation = pearson_map(features, self._last, pre_shift)
        nurd = self._nurd(correlation)
        columns = np.clip(np.round(nurd).astype(int) + PEARSON_WIDTH // 2, 0, PEARSON_WIDTH - 1)
        along = correlation[np.arange(LINES), columns]
        if along.mean() < MIN_CONTRAST * correlation.std():
            return None
        nurd += pre_shift

        self._last_sheath = place(pattern, positions_of(nurd, LINES), self._last_sheath)
        self._anchor.measure(self._last_sheath, station)
        self._anchor.follow(np.zeros(LINES))
        self._rotation = nurd.mean() if self._anchor.fault else self._overall_rotation(pattern, pre_shift)

        shift = PROPORTIONAL * nurd + (1 - PROPORTIONAL) * self._rotation + INTEGRAL * self._integral
        self._integral += self._rotation - shift
        self._last = place(features, positions_of(shift, LINES), self._last)
        return Estimate(np.full(LINES, self._rotation) if self._rigid else shift, np.clip(along, 0, 1))

    def _overall_rotation(self, pattern: Array, pre_shift: int) -> float:
        """The roll with the least Euclidean distance between the buffered sheaths and the reference's."""
        self._buffer.append((pattern, self._anchor.expected))
        seen, expected = map(np.hstack, zip(*self._buffer, strict=True))
        # A roll changes no norm, so the least distance is the greatest product.
        products = correlation_map(seen, expected, pre_shift, PEARSON_WIDTH).sum(axis=0)
        return float(pre_shift + products.argmax() - PEARSON_WIDTH // 2)

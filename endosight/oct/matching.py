"""One attempt to lay a frame on what was expected of it."""

from functools import cached_property

import numpy as np

from endosight.arrays import Array
from endosight.oct.correlation import likelihood_map
from endosight.oct.features import BINS, LINES
from endosight.oct.path import Shaft
from endosight.oct.resample import sample
from endosight.oct.rows import row_dots
from endosight.oct.sheath import marks_of

USUAL_MISFIT = 1.3
BENEFIT_OF_DOUBT = 3.0
"""Where next to nothing is expected, its absence says nothing."""


class Match:
    """The path from `start`. Features have noise of unit variance: `BINS` of texture, then the sheath's."""

    def __init__(self, new: Array, expected: Array, shaft: Shaft, start: float, reach: int) -> None:
        self._new, self._expected = new, expected
        log_likelihood = likelihood_map(new, expected, round(start), 2 * reach + 1)
        best = log_likelihood[np.arange(LINES), log_likelihood.argmax(axis=1)]
        # A line that fits nowhere, as where debris passes, would pull hardest of all.
        misfit = np.abs(row_dots(new, new) - 2 * best) + 1e-6
        self.trust = np.minimum(USUAL_MISFIT / LINES * misfit.sum() / misfit, 1) ** 2
        relative = (log_likelihood - best[:, None]) * self.trust[:, None]
        self.path = shaft.path(relative, round(start) - reach, start)

    @cached_property
    def texture_fit(self) -> float:
        """The share of the expected texture that the frame shows along the path."""
        return self._fit(self._along(self._expected[:, :BINS]), self._new, BENEFIT_OF_DOUBT)

    @cached_property
    def sheath_fit(self) -> float:
        """The same for the sheath's marks. Its broad shape would fit at some angle in any frame."""
        return self._fit(marks_of(self._along(self._expected[:, BINS:])), self._new[:, BINS:].copy(), 0)

    def _along(self, expected: Array) -> Array:
        return sample(expected, np.arange(LINES) + self.path.shift)

    def _fit(self, wanted: Array, seen: Array, benefit: float) -> float:
        found, whole = (float(self.trust @ row_dots(wanted, rows)) for rows in (seen, wanted))
        return (found + benefit) / (whole + BENEFIT_OF_DOUBT)

"""The paper's pose search: the virtual depth whose entropy, sector by sector, is most like the camera's."""

import numpy as np
from scipy import optimize, special

from endosight.arrays import Array
from endosight.localization.depth import Depth
from endosight.localization.lumen_map import LumenMap
from endosight.localization.virtual import cast
from endosight.poses import nudge

SECTORS = 8
STEP_SIZES = np.array([0.1] * 3 + [0.05] * 3)
"""A unit of the search: in mean ranges, and in radians."""
DIFFERENCE = 0.3
MAX_TRIES = 8


class EntropyMatch:
    """One depth, ready to be compared with the map from any pose."""

    def __init__(self, lumen: LumenMap, depth: Depth) -> None:
        self._lumen, self._rays = lumen, depth.rays[depth.valid]
        bearing = np.arctan2(self._rays[:, 1], self._rays[:, 0]) / (2 * np.pi)
        self._sector = np.floor(bearing * SECTORS).astype(int) % SECTORS
        self._sizes = np.bincount(self._sector).clip(1)
        self._wanted = self._entropy(np.exp(depth.log_range[depth.valid], dtype=float))

    def search(self, start: Array) -> tuple[Array, float]:
        """The best pose near `start`, and its mean squared difference."""
        units = STEP_SIZES * np.repeat([cast(self._lumen, start, self._rays).mean(), 1], 3)

        def difference(step: Array) -> Array:
            return (
                self._entropy(cast(self._lumen, nudge(start, step * units), self._rays) + 1e-6) - self._wanted
            )

        def slopes(step: Array) -> Array:
            return (
                np.column_stack(
                    [difference(step + h) - difference(step - h) for h in DIFFERENCE / 2 * np.eye(6)]
                )
                / DIFFERENCE
            )

        found = optimize.least_squares(difference, np.zeros(6), slopes, ftol=1e-2, max_nfev=MAX_TRIES)
        return nudge(start, found.x * units), float(np.mean(found.fun**2))

    def _entropy(self, ranges: Array) -> Array:
        """Each pixel's entropy less its sector's mean. Depth that sums to one has no scale."""
        entropy = len(ranges) * special.entr(ranges / ranges.sum())
        return entropy - (np.bincount(self._sector, entropy) / self._sizes)[self._sector]

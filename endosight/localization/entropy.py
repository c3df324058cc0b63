"""The paper's pose search: the virtual depth whose entropy, sector by sector, is most like the camera's."""

import numpy as np
from scipy import optimize, special

from endosight.arrays import Array
from endosight.localization.depth import Depth
from endosight.localization.lumen_map import LumenMap
from endosight.localization.virtual import cast
from endosight.poses import nudge

SECTORS = 16
STEP_SIZES = np.array([1] * 3 + [0.05] * 3)
"""A unit of the search: in voxels, and in radians."""
DIFFERENCE = 0.6
MAX_TRIES = 8
ADVANCES = (0, -1.5, 1.5, -3, 3)
FARTHEST_MEDIANS = 2.5
OUTLIER = 0.15


class EntropyMatch:
    """One depth, ready to be compared with the map from any pose."""

    def __init__(self, lumen: LumenMap, depth: Depth) -> None:
        self._lumen, self._rays = lumen, depth.rays[depth.valid]
        bearing = np.arctan2(self._rays[:, 1], self._rays[:, 0]) / (2 * np.pi)
        self._sector = np.floor(bearing * SECTORS).astype(int) % SECTORS
        self._sizes = np.bincount(self._sector).clip(1)
        self._wanted = self._entropy(np.exp(depth.log_range[depth.valid], dtype=float))

    def search(self, start: Array) -> Array:
        """The best pose near `start`."""
        units = STEP_SIZES * np.repeat([self._lumen.voxel_m, 1], 3)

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

        # A tube has many shallow minima along its axis, so the descent starts from the best of several.
        first = min(
            (np.r_[advance * start[:3, 2], 0, 0, 0] for advance in ADVANCES),
            key=lambda step: np.abs(difference(step)).sum(),
        )
        found = optimize.least_squares(
            difference, first, slopes, loss="soft_l1", f_scale=OUTLIER, ftol=3e-3, max_nfev=MAX_TRIES
        )
        return nudge(start, found.x * units)

    def _entropy(self, ranges: Array) -> Array:
        """Each pixel's entropy less its sector's mean. Depth that sums to one has no scale."""
        ranges = ranges.clip(
            max=FARTHEST_MEDIANS * np.median(ranges)
        )  # The far end is dark, and its depth a guess.
        entropy = len(ranges) * special.entr(ranges / ranges.sum())
        entropy -= (np.bincount(self._sector, entropy) / self._sizes)[self._sector]
        return entropy / (entropy.std() + 1e-9)  # As in a cross-correlation, the contrast does not count.

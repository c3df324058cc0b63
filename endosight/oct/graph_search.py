"""The classical estimate of the NURD vector: the best single path through a correlation map."""

import numpy as np

from endosight.arrays import Array
from endosight.kernels import kernel

STEP_COST = 0.3
"""The correlation that a change of shift by one line must earn."""


@kernel("(f4[:, :],)")
def best_shift(correlation: Array) -> Array:
    """Each line's shift, in whole lines from the map's middle column."""
    rows, width = correlation.shape
    total = np.full((rows + 1, width + 2), -1e30)
    total[0, 1:-1] = 0
    for i in range(rows):
        for j in range(1, width + 1):
            aside = max(total[i, j - 1], total[i, j + 1]) - STEP_COST
            total[i + 1, j] = correlation[i, j - 1] + max(total[i, j], aside)
    shift, j = np.empty(rows), int(total[rows].argmax())
    for i in range(rows - 1, -1, -1):
        shift[i] = j - 1 - width // 2
        side = j - 1 if total[i, j - 1] > total[i, j + 1] else j + 1
        j = side if total[i, side] - STEP_COST > total[i, j] else j
    return shift

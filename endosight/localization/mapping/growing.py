"""Region growing that stops at each leak, and goes on everywhere else.

The region rises through the CT's values like water. Where it spills over into a darker pocket, it takes that
too, as the pocket is the next stretch of a bronchus. A pocket that is too large for that is lung.
"""

import heapq

import numba
import numpy as np

from endosight.arrays import Array

FREE, QUEUED, LUMEN, LEAK, WALL = range(5)


def grow(units: Array, seed: tuple[int, ...], ceiling: int, largest_pocket: int) -> Array:
    """The mask of what is reached from `seed` below `ceiling`. `largest_pocket` counts voxels."""
    units = np.pad(units, 1, constant_values=ceiling)
    state = np.zeros(units.shape, np.uint8)
    steps = np.array(state.strides)
    _flood(
        units.ravel(),
        state.ravel(),
        int((np.array(seed) + 1) @ steps),
        np.r_[steps, -steps],
        ceiling,
        largest_pocket,
    )
    return state[1:-1, 1:-1, 1:-1] == LUMEN


@numba.njit(cache=True)
def _flood(units: Array, state: Array, seed: int, steps: Array, ceiling: int, largest_pocket: int) -> None:
    shore, pocket = [(int(units[seed]), seed)], np.empty(largest_pocket + len(steps), np.int64)
    while shore:
        level, pocket[0] = heapq.heappop(shore)
        count, done, is_leak = 1, 0, False
        state[pocket[0]] = QUEUED
        while done < count < largest_pocket:
            for voxel in pocket[done] + steps:
                is_leak |= state[voxel] == LEAK
                if state[voxel] == FREE and units[voxel] < level:
                    state[voxel], pocket[count] = QUEUED, voxel
                    count += 1
            done += 1
        if is_leak or count >= largest_pocket:
            state[pocket[:count]] = LEAK
            state[pocket[0]] = WALL
            continue
        state[pocket[:count]] = LUMEN
        for member in pocket[:count]:
            for voxel in member + steps:
                if state[voxel] == FREE and units[voxel] < ceiling:
                    state[voxel] = QUEUED
                    heapq.heappush(shore, (int(units[voxel]), voxel))

"""Refinement of a path to a fraction of an A-line, by a Gauss-Newton step with a smoothness prior."""

import numpy as np
from scipy.linalg.lapack import dpbsv

from endosight.arrays import Array
from endosight.kernels import kernel
from endosight.oct.path import Path

BENDING = 1500.0
SLIP_BENDING = 0.3
PATH_WEIGHT = 0.5


def refine(new: Array, expected: Array, path: Path, trust: Array) -> Array:
    """Move the path so that the rows of `new` best fit `expected`, but not much beyond its spread."""
    pull, information = trust * _slopes(new, expected, path.shift)
    information += PATH_WEIGHT / (path.spread**2 + 0.1)
    bands = _bending(path.slipping)
    bands[2] += information
    return dpbsv(bands, information * path.shift + pull)[1]


@kernel("(f4[::1],)")
def _bending(slipping: Array) -> Array:
    """The upper bands of the prior: the shaft changes speed gently, except where it sticks and slips."""
    bands = np.zeros((3, len(slipping)))
    for i in range(1, len(slipping) - 1):
        stiffness = 1 / (1 / BENDING + max(slipping[i - 1], slipping[i], slipping[i + 1]) ** 2 / SLIP_BENDING)
        for a, first in enumerate((1, -2, 1)):
            for b, second in enumerate((1, -2, 1)):
                if a <= b:
                    bands[2 + a - b, i - 1 + b] += stiffness * first * second
    return bands


@kernel("(f4[:, ::1], f4[:, ::1], f8[::1])")
def _slopes(new: Array, expected: Array, shift: Array) -> Array:
    """Per row, the log likelihood's slope by its shift, and its curvature."""
    result, lines = np.empty((2, len(new))), len(expected)
    for i in range(len(new)):
        below = i + int(np.floor(shift[i]))
        share = np.float32(i + shift[i] - below)
        a, b = expected[(below - 1) % lines], expected[below % lines]
        c, d = expected[(below + 1) % lines], expected[(below + 2) % lines]
        pull = curvature = np.float32(0)
        for z in range(len(a)):
            slope = (c[z] - a[z] + share * (d[z] - b[z] - c[z] + a[z])) * np.float32(0.5)
            pull += slope * (new[i, z] - b[z] - share * (c[z] - b[z]))
            curvature += slope * slope
        result[0, i], result[1, i] = pull, curvature
    return result

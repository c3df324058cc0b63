"""Refinement of a path to a fraction of an A-line, by a Gauss-Newton step with a smoothness prior."""

from functools import cache

import cv2
import numpy as np
from scipy.linalg import solveh_banded

from endosight.arrays import Array
from endosight.oct.features import row_dots
from endosight.oct.resample import sample

BENDING = 100.0
INDEPENDENT_BINS = 4.0
"""How many independent measurements an A-line's residual counts for."""
PATH_WEIGHT = 0.3


def refine(new: Array, template: Array, shift: Array, spread: Array) -> Array:
    """Move `shift` so that the rows of `new` best fit `template`, but not much further than `spread`."""
    positions = np.arange(len(new)) + shift
    residual = new - sample(template, positions)
    slope = (sample(template, positions + 1) - sample(template, positions - 1)) / 2
    trust = INDEPENDENT_BINS / (cv2.blur(row_dots(residual, residual), (1, 15)).ravel() + 1e-2)
    information = trust * row_dots(slope, slope) + PATH_WEIGHT / (spread**2 + 0.1)
    bands = BENDING * _bending(len(new))
    bands[-1] += information
    return solveh_banded(bands, information * shift + trust * row_dots(slope, residual), check_finite=False)


@cache
def _bending(count: int) -> Array:
    """The upper bands of D'D, for the second difference D."""
    difference = np.diff(np.eye(count), 2, axis=0)
    gram = difference.T @ difference
    return np.array([np.pad(np.diag(gram, k), (k, 0)) for k in (2, 1, 0)])

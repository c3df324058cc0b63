"""The smooth path through a correlation map: each A-line's shift, as a posterior mean."""

from dataclasses import dataclass

import numba
import numpy as np

from endosight.arrays import Array

SHARPNESS = 1.5
"""The log likelihood that a unit of correlation is worth."""
STEP_CHANCE = 0.08
"""The chance that the shift grows by one from a line to the next, and likewise that it shrinks."""
JUMP_CHANCE = 1e-3


@dataclass(frozen=True)
class Path:
    """Per row of a correlation map, the mean and standard deviation of the path's column."""

    column: Array
    spread: Array
    contrast: float
    """The mean correlation along the path, in standard deviations of the whole map."""


def smooth_path(correlation: Array, start: float) -> Path:
    """Average over all smooth paths.

    Rotation is continuous in time, so the path very likely begins at column `start`, where the last ended.
    """
    columns = np.arange(correlation.shape[1])
    first = np.exp(-0.5 * (columns - start) ** 2) + JUMP_CHANCE
    posterior = _forward_backward(np.exp(SHARPNESS * correlation, dtype=float), first, STEP_CHANCE)
    mean = posterior @ columns
    spread = np.sqrt(np.maximum(posterior @ columns**2 - mean**2, 0))
    along = (posterior * correlation).sum(axis=1).mean()
    return Path(mean, spread, float((along - correlation.mean()) / (correlation.std() + 1e-6)))


@numba.njit("(f8[::1], f8)", cache=True, fastmath=True)
def _diffuse(belief: Array, step: float) -> Array:
    spread = belief * (1 - 2 * step)
    for j in range(len(belief) - 1):
        spread[j] += step * belief[j + 1]
        spread[j + 1] += step * belief[j]
    return spread / spread.sum()


@numba.njit("(f8[:, ::1], f8[::1], f8)", cache=True, fastmath=True, nogil=True)
def _forward_backward(likelihood: Array, first: Array, step: float) -> Array:
    posterior, belief = np.empty_like(likelihood), first
    for i in range(len(likelihood)):
        posterior[i] = belief * likelihood[i]
        belief = _diffuse(posterior[i], step)
    belief = np.ones_like(first)
    for i in range(len(likelihood) - 1, -1, -1):
        posterior[i] *= belief
        posterior[i] /= posterior[i].sum()
        belief = _diffuse(belief * likelihood[i], step)
    return posterior

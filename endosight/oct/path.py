"""The path through a map of log likelihoods: each A-line's shift, as a posterior mean.

The drive shaft is in one of three regimes: it turns steadily, sticks, or slips forward to catch up.
"""

from dataclasses import dataclass

import numpy as np

from endosight.arrays import Array
from endosight.kernels import kernel

STEPS = np.array([[0.045, 0.91, 0.045], [0.7, 0.28, 0.02], [0.02, 0.08, 0.9]], np.float32)
"""Per regime, the chance that the shift falls by one from a line to the next, stays, or grows by one."""
STICK_LINES = 8
STICK_CHANCE_RANGE = (1e-4, 4e-3)
"""Per line."""
SHARP_SPREAD = 0.7
JUMP_CHANCE = 1e-3
LEAST_LOG_LIKELIHOOD = -8.0
"""Below a line's best, so that no single line can rule out a path."""


@dataclass(frozen=True)
class Path:
    """Per row of a map, the mean and standard deviation of the shift."""

    shift: Array
    spread: Array
    slipping: Array
    """The chance that the shaft sticks or slips."""
    contrast: float
    """The map's mean along the path, in standard deviations of its rows."""


class Shaft:
    """What is known of the drive shaft: where its last turn ended, and how often it sticks."""

    def __init__(self) -> None:
        self.end, self._end_spread = 0.0, 1.0
        self._stick_chance = 5 * STICK_CHANCE_RANGE[0]

    def path(self, log_likelihood: Array, least_shift: int, start: float) -> Path:
        """Average over all paths. The map's first column stands for `least_shift`, and each row peaks at 0.

        Rotation is continuous in time, so the path very likely begins at `start`.
        """
        away = (np.arange(log_likelihood.shape[1]) + least_shift - start) / self._end_spread
        first = (np.exp(-0.5 * away**2) + JUMP_CHANCE).astype(np.float32)
        likelihood = np.exp(np.maximum(log_likelihood, LEAST_LOG_LIKELIHOOD))
        posterior, slipping = _forward_backward(likelihood, first, STEPS, _changes(self._stick_chance))
        mean, spread, contrast = _summarize(posterior, log_likelihood)
        return Path(mean + least_shift, spread, slipping, contrast)

    def observe(self, path: Path, end: float) -> None:
        """Learn from an accepted path. Only slips that are seen clearly make more of them likely."""
        self.end, self._end_spread = end, float(np.hypot(SHARP_SPREAD, path.spread[-1]))
        sticks = path.slipping @ (path.spread < SHARP_SPREAD) / (2 * STICK_LINES * len(path.spread))
        least, most = STICK_CHANCE_RANGE
        self._stick_chance += 0.1 * (min(max(sticks, least), most) - self._stick_chance)


def _changes(stick_chance: float) -> Array:
    """The chance of each regime (column) at the next line, given the present one (row)."""
    end = 1 / STICK_LINES
    return np.array([[1 - stick_chance, stick_chance, 0], [0, 1 - end, end], [end, 0, 1 - end]], np.float32)


@kernel("(f4[:, ::1], f4[:, ::1])")
def _summarize(posterior: Array, log_likelihood: Array) -> tuple[Array, Array, float]:
    rows, width = posterior.shape
    mean, spread, gain, variance = np.empty(rows), np.empty(rows), 0.0, 1e-9
    for i in range(rows):
        first = second = along = total = squares = np.float32(0)
        for j in range(width):
            chance, value, column = posterior[i, j], log_likelihood[i, j], np.float32(j - width // 2)
            first, second = first + chance * column, second + chance * column * column
            along, total, squares = along + chance * value, total + value, squares + value * value
        mean[i], spread[i] = first + width // 2, np.sqrt(abs(second - first * first))
        gain, variance = (
            gain + along - total / width,
            variance + max(squares / width - (total / width) ** 2, 0),
        )
    return mean, spread, gain / np.sqrt(rows * variance)


@kernel("(f4[:, ::1], f4[::1], f4[:, ::1], f4[:, ::1])")
def _forward_backward(likelihood: Array, first: Array, steps: Array, changes: Array) -> tuple[Array, Array]:
    rows, width = likelihood.shape
    floor = np.float32(1e-15)  # Subnormal numbers are slow.
    forward = np.empty((rows, 3, width), np.float32)
    belief, padded = np.empty((3, width), np.float32), np.zeros((3, width + 2), np.float32)
    for r in range(3):
        belief[r] = first * (1 if r == 0 else changes[0, 1] * STICK_LINES)
    for i in range(rows):
        total = np.float32(0)
        for r in range(3):
            for j in range(width):
                forward[i, r, j] = belief[r, j] * likelihood[i, j]
                total += forward[i, r, j]
        for r in range(3):
            a, b, c = changes[0, r] / total, changes[1, r] / total, changes[2, r] / total
            for j in range(width):
                padded[r, j + 1] = a * forward[i, 0, j] + b * forward[i, 1, j] + c * forward[i, 2, j] + floor
            a, b, c = steps[r, 0], steps[r, 1], steps[r, 2]
            for j in range(width):
                belief[r, j] = a * padded[r, j + 2] + b * padded[r, j + 1] + c * padded[r, j]

    posterior, slipping = np.empty_like(likelihood), np.empty(rows, np.float32)
    moved = np.empty_like(belief)
    belief[:] = 1
    for i in range(rows - 1, -1, -1):
        total = unsteady = scale = np.float32(0)
        for j in range(width):
            other = forward[i, 1, j] * belief[1, j] + forward[i, 2, j] * belief[2, j]
            posterior[i, j] = forward[i, 0, j] * belief[0, j] + other
            total, unsteady = total + posterior[i, j], unsteady + other
        for j in range(width):
            posterior[i, j] /= total
        slipping[i] = unsteady / total
        for r in range(3):
            for j in range(width):
                padded[r, j + 1] = belief[r, j] * likelihood[i, j]
                scale += padded[r, j + 1]
            a, b, c = steps[r, 0], steps[r, 1], steps[r, 2]
            for j in range(width):
                moved[r, j] = a * padded[r, j] + b * padded[r, j + 1] + c * padded[r, j + 2]
        for r in range(3):
            a, b, c = changes[r, 0] / scale, changes[r, 1] / scale, changes[r, 2] / scale
            for j in range(width):
                belief[r, j] = a * moved[0, j] + b * moved[1, j] + c * moved[2, j] + floor
    return posterior, slipping

"""What the next frame should look like: a running mean of the stabilized ones."""

from dataclasses import dataclass

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.kernels import kernel
from endosight.oct.features import LINES
from endosight.oct.resample import place, sample
from endosight.oct.rows import blur_lines, mean_line

LEARNING_FRAMES = 3
MEMORY_FRAMES = 12
NEIGHBOURHOOD_LINES = 61
FIRST_PERSISTENCE = 0.18
MAX_LOCAL_PERSISTENCE = 1.3
"""Relative to all angles at that depth. What persists far better than the rest is a wire, which may wind."""
MIN_NOISE = 0.1
TINY = np.float32(1e-15)
"""Keeps masked places from decaying into subnormal numbers, which are slow."""


@dataclass(frozen=True)
class Nature:
    """How a kind of feature behaves."""

    gain: float
    """A new frame's share of the mean."""
    independence: float
    """How many independent measurements one value counts for."""
    patch: tuple[int, int]
    """Depth bins and lines over which it may change as one."""


TEXTURE = Nature(0.35, 0.12, (1, 1))
SHEATH = Nature(0.25, 0.45, (3, 15))


class Template:
    """Also learns where the picture persists from frame to frame, as only there is it worth matching."""

    def __init__(self, first: Array, nature: Nature) -> None:
        self._mean, self._nature, self._frames = first.copy(), nature, 1
        self._area = nature.patch[0] * nature.patch[1]
        self._energy = first * first
        self._shared = FIRST_PERSISTENCE * self._energy
        self._noise = mean_line(self._energy) * self._area**0.5
        self.expected = FIRST_PERSISTENCE * first

    @property
    def settled(self) -> bool:
        """Until then, it can only guess how much of it a new frame should show."""
        return self._frames > LEARNING_FRAMES

    def weights(self) -> Array:
        """Per depth bin, the factor that gives unit variance to what cannot be foreseen."""
        floor = MIN_NOISE * self._noise.sum() / len(self._noise) + 1e-12
        return np.sqrt(self._nature.independence / (self._noise + np.float32(floor)))

    def update(self, features: Array, positions: Array) -> Array:
        """Take in a frame at its positions, and return it as placed there."""
        new = place(features, positions, self._mean)
        self._frames += 1
        rate = 1 / min(self._frames, MEMORY_FRAMES)
        surprise = new - self.expected
        if self._area > 1:
            surprise = cv2.boxFilter(surprise, -1, self._nature.patch, normalize=False)
        self._noise += rate * (mean_line(surprise * surprise) / self._area - self._noise)
        _blend(new, self._mean, self._shared, self._energy, max(self._nature.gain, 1 / self._frames), rate)
        return new

    def turn(self, correction: Array, better_mean: Array | None = None) -> None:
        """Follow the `correction` that drift called for, and form the next expectation."""
        self._mean = (
            sample(self._mean, np.arange(LINES) - correction) if better_mean is None else better_mean.copy()
        )
        self.expected = _persisting(self._mean, self._shared, self._energy)


@kernel("(f4[:, ::1], f4[:, ::1], f4[:, ::1], f4[:, ::1], f4, f4)")
def _blend(new: Array, mean: Array, shared: Array, energy: Array, gain: float, rate: float) -> None:
    """Update, in place, the mean and the moments of the frames' regression on it."""
    new, mean, shared, energy = new.ravel(), mean.ravel(), shared.ravel(), energy.ravel()
    for n in range(len(new)):
        shared[n] += rate * (new[n] * mean[n] - shared[n] + TINY)
        energy[n] += rate * (mean[n] * mean[n] - energy[n] + TINY)
        mean[n] += gain * (new[n] - mean[n] + TINY)


@kernel("(f4[:, ::1], f4[:, ::1], f4[:, ::1])")
def _persisting(mean: Array, shared: Array, energy: Array) -> Array:
    """The mean, scaled at each place by how much of it new frames there have shown."""
    most = np.minimum(
        np.float32(MAX_LOCAL_PERSISTENCE) * mean_line(shared) / mean_line(energy), np.float32(1)
    )
    shared, energy = blur_lines(shared, NEIGHBOURHOOD_LINES), blur_lines(energy, NEIGHBOURHOOD_LINES)
    for i in range(LINES):
        for z in range(len(most)):
            persistence = min(shared[i, z] / (abs(energy[i, z]) + np.float32(1e-9)), most[z])
            shared[i, z] = mean[i, z] * max(persistence, np.float32(0))
    return shared

"""What the next frame should look like: a running mean of the stabilized ones."""

import numpy as np

from endosight.arrays import Array
from endosight.oct.features import LINES, row_dots, soft_unit
from endosight.oct.resample import place, sample

GAIN = 0.4
PERSISTENCE_FRAMES = 10


class Template:
    """Also learns which depths persist from frame to frame, as those are the ones worth matching."""

    def __init__(self, first: Array) -> None:
        self._mean, self._frames = first, 1
        self._persistence = np.zeros(first.shape[1], np.float32)

    def weighted(self, features: Array) -> tuple[Array, Array]:
        """A frame's features and the template, scaled so that products of rows are correlations."""
        persistence = np.clip(self._persistence, 0.05, 0.9)
        weights = persistence / np.sqrt(1 - persistence**2)
        return soft_unit(features * weights, 0.5), soft_unit(self._mean * weights, 0.5)

    def update(self, features: Array, positions: Array, correction: Array) -> None:
        """Turn by the `correction` that drift called for, and take in a frame at its corrected positions."""
        old = sample(self._mean, np.arange(LINES) - correction)
        new = place(features, positions, old)
        likeness = row_dots(new.T, old.T) / np.sqrt(row_dots(new.T, new.T) * row_dots(old.T, old.T) + 1e-9)
        self._persistence += (likeness - self._persistence) / min(self._frames, PERSISTENCE_FRAMES)
        self._frames += 1
        self._mean = old + max(GAIN, 1 / self._frames) * (new - old)

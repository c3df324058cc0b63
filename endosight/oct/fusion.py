"""What keeps frame-to-frame matching from drifting."""

import numpy as np

from endosight.arrays import Array
from endosight.oct.features import LINES

ANCHORED_MEMORY_FRAMES = 300
UNANCHORED_MEMORY_FRAMES = 14
"""Short, since without the sheath the shape wanders with the anatomy."""


class ComplementaryFilter:
    """A PI filter that trusts the tissue from frame to frame, and the sheath in the long run."""

    def __init__(self, proportional: float, integral: float) -> None:
        self._proportional, self._integral = proportional, integral
        self._bias = np.zeros(LINES)

    def update(self, sheath_error: Array) -> Array:
        """The correction per angle. The integral learns the tissue's own steady turning."""
        self._bias += self._integral * np.tanh(sheath_error)
        return self._proportional * sheath_error + self._bias


class ShapeAnchor:
    """Holds the picture's shape to the fact that the distortion averages to zero."""

    def __init__(self) -> None:
        self._frames = 1

    def update(self, distortion: Array, anchored: bool) -> Array:
        """The correction per angle that makes the running mean of `distortion` flat."""
        self._frames = min(self._frames + 1, ANCHORED_MEMORY_FRAMES if anchored else UNANCHORED_MEMORY_FRAMES)
        return (distortion.sum() / LINES - distortion) / self._frames

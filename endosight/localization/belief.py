"""A pose and the state of the wall, with their uncertainty."""

import math
from dataclasses import dataclass

import numpy as np

from endosight.arrays import Array


@dataclass(frozen=True)
class Belief:
    """The covariance is over position (m), rotation (rad), both along the CT's axes, and dilation."""

    ct_from_camera: Array
    dilation: float
    """The logarithm of how much wider than in the CT the lumen is, as the patient breathes."""
    covariance: Array

    @property
    def position_m(self) -> Array:
        """The camera's position."""
        return self.ct_from_camera[:3, 3]

    def apart(self, other: "Belief") -> tuple[float, float]:
        """The distance (m) and the angle (rad) to another pose."""
        cosine = (np.vdot(self.ct_from_camera[:3, :3], other.ct_from_camera[:3, :3]) - 1) / 2
        return math.dist(self.position_m, other.position_m), math.acos(min(max(cosine, -1), 1))


def spread(position_m: float, rotation_rad: float, dilation: float) -> Array:
    """The covariance of independent errors with these standard deviations."""
    return np.diag(np.array([position_m] * 3 + [rotation_rad] * 3 + [dilation]) ** 2)


def worst_sigma(covariance: Array) -> float:
    """The standard deviation in the direction where it is largest."""
    return float(np.sqrt(np.linalg.eigvalsh(covariance)[-1]))

"""A pose with its uncertainty."""

from dataclasses import dataclass

import numpy as np

from endosight.arrays import Array


@dataclass(frozen=True)
class Belief:
    """The covariance is over position (m), then rotation (rad), along the CT's axes, as in ROS."""

    ct_from_camera: Array
    covariance: Array

    @property
    def position_sigma_m(self) -> float:
        """The standard deviation of the position in its worst direction."""
        return float(np.sqrt(np.linalg.eigvalsh(self.covariance[:3, :3])[-1]))


def spread(position_m: float, rotation_rad: float) -> Array:
    """The covariance of independent errors with these standard deviations."""
    return np.diag(np.repeat([position_m, rotation_rad], 3) ** 2)

"""What the stabilizer asks of a method. Shifts are as in `resample`."""

from dataclasses import dataclass
from typing import Protocol

from endosight.arrays import Array


@dataclass(frozen=True)
class Station:
    """How far the pullback has come."""

    frame: int
    position_m: float
    """NaN unless the actuator reports it."""


@dataclass(frozen=True)
class Estimate:
    """Per line of the binned scan, its shift and its confidence."""

    shift: Array
    confidence: Array


class Method(Protocol):
    """Follows the distortion from one binned scan to the next."""

    def begin(self, binned: Array, shift: float) -> None:
        """Forget the tissue seen so far, and take this frame as evenly turned by `shift`."""

    def follow(self, binned: Array, station: Station) -> Estimate | None:
        """None if the frame does not match the ones before."""

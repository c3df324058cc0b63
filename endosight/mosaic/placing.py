"""What the mosaicker asks of a method."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from endosight.arrays import Array
from endosight.mosaic.layout import Anchored, Layout
from endosight.mosaic.masking import Glance


@dataclass(frozen=True)
class Sighting:
    """A frame's place, or the reason that it has none. Pixels are those of the tracking size."""

    place: Anchored | None
    reason: str = ""
    previous_from_frame: Array | None = None
    """None unless the frame before was placed too."""
    sharpness: float = 1.0
    """Against earlier views of the same ground."""
    counts: tuple[int, int, int] = (0, 0, 0)
    """Of keypoints, their matches, and the inliers among those."""

    @property
    def step(self) -> Array:
        """`previous_from_frame`, or no motion."""
        return np.eye(3) if self.previous_from_frame is None else self.previous_from_frame


class Placer(Protocol):
    """Places frame after frame."""

    layout: Layout

    def locate(self, frame: Array, glance: Glance) -> Sighting:
        """Find a frame's place."""

    def accept(self, sighting: Sighting, glance: Glance) -> bool:
        """Build on the frame just located, whose masks are now final. Says whether it became a keyframe."""

    def final_layout(self) -> Layout:
        """The layout once all work that is under way has ended. Asking changes nothing."""

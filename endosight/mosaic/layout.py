"""Where the keyframes lie. Pixels here are straightened ones of the tracking size."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from endosight.arrays import Array
from endosight.mosaic.homography import outline, project
from endosight.mosaic.lens import Lens


@dataclass(frozen=True, eq=False)
class Anchored:
    """A place that moves with a node."""

    node: int
    node_from_frame: Array = field(default_factory=lambda: np.eye(3))


@dataclass(frozen=True, eq=False)
class Layout:
    """Per node, its piece, and the homography to the first node of that piece."""

    lens: Lens
    poses: Array = field(default_factory=lambda: np.zeros((0, 3, 3)))
    pieces: Array = field(default_factory=lambda: np.zeros(0, int))

    @cached_property
    def boxes(self) -> Array:
        """The least and the greatest corner (2, n, 2) of each node's frame."""
        corners = project(self.poses, outline(self.lens.shape))
        return np.array([corners.min(axis=1), corners.max(axis=1)])

    def pose(self, place: Anchored) -> Array:
        """The homography from a frame to its piece."""
        return self.poses[place.node] @ place.node_from_frame

    def poses_of(self, places: Sequence[Anchored]) -> Array:
        """As `pose`, for many at once."""
        offsets = np.reshape([place.node_from_frame for place in places], (-1, 3, 3))
        return self.poses[[place.node for place in places]] @ offsets

    def extended(self, origin: Anchored | None) -> "Layout":
        """With one more node at `origin`, or else as the start of a new piece."""
        pose = self.pose(origin) if origin else np.eye(3)
        piece = self.pieces[origin.node] if origin else self.pieces.max(initial=-1) + 1
        return replace(
            self, poses=np.r_[self.poses, pose[None] / pose[2, 2]], pieces=np.r_[self.pieces, piece]
        )

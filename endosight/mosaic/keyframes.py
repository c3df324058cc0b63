"""The views that later frames are measured against."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.camera import pixel_grid
from endosight.mosaic.flow import spread_corners
from endosight.mosaic.homography import project
from endosight.mosaic.layout import Anchored, Layout
from endosight.mosaic.masking import Glance

CORNERS = 140
LINK_CORNERS = 900
PROBES = (pixel_grid(12, 12) + 0.5) / 12


@dataclass(eq=False)
class Keyframe:
    """A glance and its place. All pixels here are those of the tracking size."""

    glance: Glance
    place: Anchored

    @cached_property
    def corners(self) -> Array:
        """The points (n, 2) to track."""
        return spread_corners(self.glance.detail, self.glance.tissue, CORNERS)

    @cached_property
    def link_corners(self) -> Array:
        """More of them, for links to other keyframes, whose errors add up."""
        return spread_corners(self.glance.detail, self.glance.tissue, LINK_CORNERS)


def overlaps(layout: Layout, place: Anchored, glance: Glance) -> Array:
    """For each node, the area that it shares with a frame, as a share of the larger of the two."""
    corner, size = np.reshape(cv2.boundingRect(glance.field), (2, 2))
    node_from_frame = np.linalg.solve(layout.poses, layout.pose(place)[None])
    seen = project(node_from_frame, corner + PROBES * size) - corner
    area_ratio = np.abs(np.linalg.det(node_from_frame) / node_from_frame[:, 2, 2] ** 3)
    is_inside = (seen >= 0) & (seen < size)
    shared = (is_inside[..., 0] & is_inside[..., 1]).mean(axis=1) * np.minimum(area_ratio, 1)
    return shared * (layout.pieces == layout.pieces[place.node])

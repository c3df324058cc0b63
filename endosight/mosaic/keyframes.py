"""The views that later frames are measured against."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.camera import pixel_grid
from endosight.mosaic.flow import spread_corners
from endosight.mosaic.homography import outline, project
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
    pose, (low, high) = layout.pose(place), layout.boxes
    ours = project(pose, outline(layout.lens.shape))
    is_near = (high >= ours.min(axis=0)) & (low <= ours.max(axis=0))
    near = np.flatnonzero(is_near[:, 0] & is_near[:, 1] & (layout.pieces == layout.pieces[place.node]))

    node_from_frame = np.linalg.solve(layout.poses[near], pose[None])
    seen = project(node_from_frame, corner + PROBES * size) - corner
    area_ratio = np.abs(np.linalg.det(node_from_frame) / node_from_frame[:, 2, 2] ** 3)
    is_inside, shared = (seen >= 0) & (seen < size), np.zeros(len(layout.poses))
    shared[near] = (is_inside[..., 0] & is_inside[..., 1]).mean(axis=1) * np.minimum(area_ratio, 1)
    return shared

"""The views that later frames are measured against."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.flow import spread_corners
from endosight.mosaic.homography import project
from endosight.mosaic.masking import Glance

CORNERS = 160


@dataclass(eq=False)
class Keyframe:
    """A glance and its place. All pixels here are those of the tracking size."""

    glance: Glance
    mosaic_from_keyframe: Array
    node: int
    """In the pose graph."""
    ground: int
    """The node of the first keyframe here, which this one may have replaced."""

    @cached_property
    def corners(self) -> Array:
        """The points (n, 2) to track."""
        return spread_corners(self.glance.detail, self.glance.tissue, CORNERS)

    @cached_property
    def features(self) -> tuple[Array, Array]:
        """Points and descriptors, for finding this view again."""
        return describe(self.glance)


def describe(glance: Glance) -> tuple[Array, Array]:
    """SIFT points (n, 2) and descriptors (n, 128)."""
    keypoints, descriptors = cv2.SIFT.create(400, contrastThreshold=0.015).detectAndCompute(
        glance.detail, glance.tissue
    )
    return np.reshape([keypoint.pt for keypoint in keypoints], (-1, 2)), descriptors


def overlaps(keyframes: list[Keyframe], mosaic_from_frame: Array, glance: Glance) -> Array:
    """For each keyframe, the area that it shares with a frame, as a share of the larger of the two."""
    steps = (np.arange(16) + 0.5) / 16
    corner, size = np.reshape(cv2.boundingRect(glance.field), (2, 2))
    probes = corner + np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2) * size
    key_from_frame = np.linalg.solve([key.mosaic_from_keyframe for key in keyframes], mosaic_from_frame[None])
    seen = project(key_from_frame, probes) - corner
    area_ratio = np.abs(np.linalg.det(key_from_frame) / key_from_frame[:, 2, 2] ** 3)
    return ((seen >= 0) & (seen < size)).all(axis=2).mean(axis=1) * np.minimum(area_ratio, 1)

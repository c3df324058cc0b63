"""Where a frame lies on a keyframe: by optical flow from a guess, or by features without one."""

from dataclasses import dataclass

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.flow import WINDOW_PX, follow
from endosight.mosaic.graph import Anchored
from endosight.mosaic.homography import fit, project
from endosight.mosaic.keyframes import Keyframe
from endosight.mosaic.masking import Glance

TOLERANCE_PX = 1.0
MIN_INLIERS = 16
MIN_AGREEMENT = 0.25


@dataclass(frozen=True)
class Match:
    """A frame's place, as one keyframe sees it."""

    keyframe: Keyframe
    mosaic_from_frame: Array
    inliers: Array
    """The keyframe's corners (n, 2) that support it."""
    agreement: float
    """Their share of its visible corners."""

    @property
    def place(self) -> Anchored:
        """Relative to the keyframe. Ask before the keyframe moves."""
        key = self.keyframe
        return Anchored(key.node, np.linalg.solve(key.mosaic_from_keyframe, self.mosaic_from_frame))


def track(glance: Glance, keyframe: Keyframe, mosaic_from_frame: Array) -> Match | None:
    """Correct a guess of the frame's place. None if too little of the keyframe is found there."""
    frame_from_key = np.linalg.solve(mosaic_from_frame, keyframe.mosaic_from_keyframe)
    size, reference = glance.detail.shape[::-1], keyframe.glance.detail
    corners = keyframe.corners[_on_tissue(glance, project(frame_from_key, keyframe.corners))]
    if len(corners) < MIN_INLIERS:
        return None

    # Warped onto the keyframe, the frame differs by small shifts alone, which is what the flow models.
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(glance.detail, frame_from_key, size, flags=flags, borderValue=128)
    moved, good = follow(reference, warped, corners, corners)
    in_frame = project(frame_from_key, moved[good])
    fitted = fit(in_frame, project(keyframe.mosaic_from_keyframe, corners[good]), TOLERANCE_PX)
    if fitted is None:
        return None
    inliers = corners[good][fitted[1]]
    if len(inliers) < max(MIN_INLIERS, MIN_AGREEMENT * len(corners)):
        return None
    return Match(keyframe, fitted[0], inliers, len(inliers) / len(corners))


def find(glance: Glance, features: tuple[Array, Array], keyframe: Keyframe) -> Match | None:
    """Place a frame with these `features` on a keyframe, at any rotation and zoom."""
    (points, descriptors), (key_points, key_descriptors) = features, keyframe.features
    if min(len(points), len(key_points)) < MIN_INLIERS:
        return None
    nearest = cv2.BFMatcher().knnMatch(descriptors, key_descriptors, k=2)
    pairs = np.array([(a.queryIdx, a.trainIdx) for a, b in nearest if a.distance < 0.8 * b.distance], int)
    ours, theirs = pairs.reshape(-1, 2).T
    fitted = fit(points[ours], project(keyframe.mosaic_from_keyframe, key_points[theirs]), 3 * TOLERANCE_PX)
    if fitted is None or np.linalg.det(fitted[0]) < 1e-3:
        return None
    return track(glance, keyframe, fitted[0])


def _on_tissue(glance: Glance, points: Array) -> Array:
    margin = WINDOW_PX // 2
    inside = ((points >= margin) & (points < np.array(glance.tissue.shape[::-1]) - margin)).all(axis=1)
    x, y = points[inside].astype(int).T
    inside[inside] = glance.tissue[y, x] > 0
    return inside

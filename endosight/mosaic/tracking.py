"""Where a frame lies on a keyframe, by optical flow from a guess."""

from dataclasses import dataclass

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.mosaic.flow import WINDOW_PX, follow
from endosight.mosaic.homography import fit, project
from endosight.mosaic.keyframes import Keyframe
from endosight.mosaic.layout import Anchored
from endosight.mosaic.lens import Lens
from endosight.mosaic.masking import Glance

TOLERANCE_PX = 1.5
STEPS, LINK_STEPS = 8, 16
MIN_INLIERS, MIN_LINK_INLIERS = 16, 50
MIN_AGREEMENT, STALE_AGREEMENT = 0.25, 0.55
FLAT_SHARE = 0.92


@dataclass(frozen=True)
class Match:
    """A frame's place, as one keyframe sees it."""

    place: Anchored
    in_frame: Array
    in_node: Array
    """The pixels (n, 2) of the points that support it."""
    firmness: Array
    corners: int
    """How many were in sight."""
    followed: int
    """How many of those the flow found."""
    sharpness: float
    """The frame's contrast around them, as a share of the keyframe's."""

    @property
    def agreement(self) -> float:
        """The share of the corners that support it."""
        return len(self.in_frame) / self.corners

    @property
    def is_stale(self) -> bool:
        """Whether the keyframe no longer looks like its ground, or shows it with too much parallax."""
        return self.agreement < STALE_AGREEMENT or len(self.in_frame) < FLAT_SHARE * self.followed


def track(
    glance: Glance, keyframe: Keyframe, node_from_frame: Array, lens: Lens, dense: bool = False
) -> Match | None:
    """Correct a guess of the frame's place. None if too little of the keyframe is found there."""
    frame_from_key = np.linalg.solve(node_from_frame, keyframe.place.node_from_frame)
    corners = keyframe.link_corners if dense else keyframe.corners
    expected = lens.bend(project(frame_from_key, lens.straighten(corners)))
    is_seen = _on_tissue(glance, expected)
    corners, expected = corners[is_seen], expected[is_seen]
    if len(corners) < MIN_INLIERS:
        return None

    # Warped onto the keyframe, the frame differs by small shifts alone, which is what the flow models.
    flags = (cv2.INTER_CUBIC if dense else cv2.INTER_LINEAR) | cv2.WARP_INVERSE_MAP
    warped = cv2.warpPerspective(
        glance.detail, frame_from_key, glance.detail.shape[::-1], flags=flags, borderValue=128
    )
    guess = project(np.linalg.inv(frame_from_key), expected)
    found = follow(keyframe.glance.detail, warped, corners, guess, LINK_STEPS if dense else STEPS)
    in_frame = project(frame_from_key, found.moved)
    in_node = project(keyframe.place.node_from_frame, lens.straighten(corners[found.kept]))
    fitted = fit(lens.straighten(in_frame), in_node, TOLERANCE_PX, found.firmness)
    if fitted is None or fitted[1].sum() < max(
        MIN_LINK_INLIERS if dense else MIN_INLIERS, MIN_AGREEMENT * len(corners)
    ):
        return None
    place, agree = Anchored(keyframe.place.node, fitted[0]), fitted[1]
    pairs = in_frame[agree], lens.bend(in_node[agree]), found.firmness[agree]
    return Match(place, *pairs, len(corners), len(agree), found.contrast)


def _on_tissue(glance: Glance, points: Array) -> Array:
    margin = WINDOW_PX // 2
    inside = ((points >= margin) & (points < np.array(glance.tissue.shape[::-1]) - margin)).all(axis=1)
    x, y = points[inside].astype(int).T
    inside[inside] = glance.tissue[y, x] > 0
    return inside

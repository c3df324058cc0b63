"""The thesis's method, and those that it is compared with: match frames in turn, and multiply up."""

from typing import Any

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.mosaic.bump import bump
from endosight.mosaic.features import Classical, Features
from endosight.mosaic.flow import follow
from endosight.mosaic.homography import project
from endosight.mosaic.layout import Anchored, Layout
from endosight.mosaic.masking import Glance
from endosight.mosaic.placing import Sighting
from endosight.mosaic.settings import MosaicSettings

RANSAC_PX = 2.0
"""At full size."""
MIN_INLIERS = 10
POLISHING_STEPS = 30
REFERENCE_EVERY_FRAMES = 5
"""Each link of the chain adds its error, so only these frames are links. The rest hang on them."""


class Chain:
    """See `Placer`. After a bump, the view must come back to the last frame that was placed."""

    def __init__(
        self, layout: Layout, settings: MosaicSettings, features: Features, small_from_full: Array
    ) -> None:
        self.layout, self._settings, self._features = layout, settings, features
        self._small_from_full, self._pose = small_from_full, np.eye(3)
        self._before: Any = None
        self._latest: Any = None
        self._is_unbroken, self._placed, self._reference_pose = False, 0, np.eye(3)

    def locate(self, frame: Array, glance: Glance) -> Sighting:
        """Find a frame's place."""
        was_unbroken, self._is_unbroken = self._is_unbroken, False
        picture, mask = glance.detail, glance.tissue
        if is_classical := isinstance(self._features, Classical):
            picture, mask = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY), np.full(frame.shape[:2], 255, np.uint8)
        self._latest = picture, self._features.describe(picture, mask)
        keypoints = self._features.count(self._latest[1])
        if keypoints < MIN_INLIERS:
            return Sighting(None, "the view has too little detail", counts=(keypoints, 0, 0))
        if self._before is None:
            return Sighting(Anchored(0), counts=(keypoints, 0, 0))

        ours, theirs = self._features.match(self._latest[1], self._before[1])
        matches = len(ours)
        if is_classical:
            ours, theirs = (project(self._small_from_full, side) for side in (ours, theirs))
        elif matches:
            # The network's points cling to its cells, which the chain would add up to a drift.
            found = follow(self._before[0], picture, theirs.astype(np.float32), ours, POLISHING_STEPS)
            ours, theirs = found.moved.astype(float), theirs[found.kept]
        step, inliers = self._ransac(ours, theirs)
        counts = keypoints, matches, inliers
        if inliers < MIN_INLIERS:
            return Sighting(None, "the view does not match the last one that was placed", counts=counts)
        pose = self._reference_pose @ step
        step = np.linalg.solve(self._pose, pose)
        # After a break, the view may have moved on a little since the last frame that was placed.
        if reason := bump(step, glance.detail.shape, self._settings.max_step if was_unbroken else 0.5):
            return Sighting(None, reason, counts=counts)
        return Sighting(Anchored(0, pose), "", step if was_unbroken else None, counts=counts)

    def accept(self, sighting: Sighting, glance: Glance) -> bool:
        """Build on the frame just located. Only the first is a keyframe."""
        assert sighting.place
        is_first = self._before is None
        self._pose, self._is_unbroken = sighting.place.node_from_frame, True
        if self._placed % REFERENCE_EVERY_FRAMES == 0:
            self._before, self._reference_pose = self._latest, self._pose
        self._placed += 1
        if is_first:
            self.layout = self.layout.extended(None)
        return is_first

    def final_layout(self) -> Layout:
        """Nothing is ever corrected."""
        return self.layout

    def _ransac(self, source: Array, target: Array) -> tuple[Array, int]:
        if len(source) < MIN_INLIERS:
            return np.eye(3), 0
        estimate = cv2.estimateAffine2D if self._settings.transform == "affine" else cv2.findHomography
        found, agree = estimate(
            source, target, method=cv2.RANSAC, ransacReprojThreshold=RANSAC_PX * self._small_from_full[0, 0]
        )
        if found is None or agree.sum() < MIN_INLIERS:
            return np.eye(3), 0
        # Noise in the source shrinks a fit, and a chain compounds that. The reverse fit errs the other way.
        ends = source[agree.ravel() > 0], target[agree.ravel() > 0]
        fits = [
            estimate(*pair, method=cv2.RANSAC, ransacReprojThreshold=np.inf)[0] for pair in (ends, ends[::-1])
        ]
        if any(each is None for each in fits):
            return np.eye(3), 0
        found, back = (np.vstack([each, [0, 0, 1]])[:3] for each in fits)
        undone = np.linalg.pinv(back)
        return (found + undone / undone[2, 2]) / 2, int(agree.sum())

"""The mosaic pipeline: mask, track against a keyframe, filter bumps, paint."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.images import as_bgr8
from endosight.mosaic.bump import bump, degenerate
from endosight.mosaic.canvas import Canvas
from endosight.mosaic.homography import outline, project, scaling
from endosight.mosaic.keyframes import Keyframe, describe, overlaps
from endosight.mosaic.masking import Glance, Masker
from endosight.mosaic.settings import MosaicSettings
from endosight.mosaic.tracking import MIN_INLIERS, Match, find, track

SIDE_RANGE_PX = (96, 8192)
TRACKING_PIXELS = 160_000
REPAINT_EVERY_FRAMES = 12
STALE_AGREEMENT = 0.55
SEARCHES_PER_FRAME = 6

State = Literal["searching", "tracking", "lost"]


@dataclass(frozen=True)
class Placement:
    """What became of one frame."""

    stamp_s: float
    state: State
    reason: str = ""
    mosaic_from_frame: Array | None = None
    """The homography to the pixels of the first placed frame. None if the frame was rejected."""
    inliers: int = 0


class Mosaicker:
    """Builds a mosaic from a stream of frames. Inside, transforms are in pixels of the tracking size."""

    def __init__(self, settings: MosaicSettings | None = None) -> None:
        self.settings = settings or MosaicSettings()
        self.canvas = Canvas()
        self._masker = Masker()
        self._keyframes: list[Keyframe] = []
        self._shape: tuple[int, ...] = ()
        self._small_from_full = np.eye(3)
        self._pose: Array = np.eye(3)
        self._step: Array = np.eye(3)
        self._misses = self._unpainted = 0
        self._draft: tuple[Array, Glance] | None = None
        """The first view, until it can be painted without the overlays."""

    def process(self, frame: Array, stamp_s: float) -> Placement:
        """Place one grey or BGR frame."""
        frame = as_bgr8(frame)
        glance = self._masker.glance(self._reduce(frame))
        if not self._keyframes:
            return self._begin(frame, glance, stamp_s)

        match = self._locate(glance)
        reason = self._objection(match, glance) if match else "the view matches no part of the mosaic"
        if reason or match is None:
            self._misses += 1
            return Placement(stamp_s, "lost", reason)

        if self._draft and self._masker.knows_overlays:
            self.canvas.erase()
            self._paint(self._draft[0], self._masker.revise(self._draft[1]), np.eye(3))
            self._draft, self._unpainted = None, REPAINT_EVERY_FRAMES
        self._advance(match.mosaic_from_frame, glance)
        self._unpainted += 1
        if self._keep(match, glance) or self._unpainted >= REPAINT_EVERY_FRAMES:
            self._paint(frame, glance, self._pose)
        return Placement(stamp_s, "tracking", "", self._full_size(self._pose), match.inliers)

    def _reduce(self, frame: Array) -> Array:
        """Halve the frame down to the tracking size."""
        if min(frame.shape[:2]) < SIDE_RANGE_PX[0] or max(frame.shape[:2]) > SIDE_RANGE_PX[1]:
            raise InputError("a frame's sides must be of {} to {} pixels".format(*SIDE_RANGE_PX))
        if self._shape not in ((), frame.shape):
            raise InputError(f"the frame size changed from {self._shape[1::-1]} to {frame.shape[1::-1]}")
        self._shape, factor = frame.shape, 1.0
        while frame.shape[0] * frame.shape[1] > TRACKING_PIXELS:
            height, width = frame.shape[0] // 2, frame.shape[1] // 2
            frame, factor = cv2.resize(frame[: 2 * height, : 2 * width], (width, height)), factor / 2
        self._small_from_full = scaling(factor)
        return frame

    def _begin(self, frame: Array, glance: Glance, stamp_s: float) -> Placement:
        first = Keyframe(glance, np.eye(3))
        if len(first.corners) < 2 * MIN_INLIERS:
            return Placement(stamp_s, "searching", "the view has too little detail to start a mosaic")
        self._keyframes.append(first)
        self._paint(frame, glance, self._pose)
        self._draft = frame.copy(), glance
        return Placement(stamp_s, "tracking", "", np.eye(3), len(first.corners))

    def _locate(self, glance: Glance) -> Match | None:
        """Track from where the motion so far leads. Failing that, search a few keyframes in turn."""
        guess = self._pose if self._misses else self._pose @ self._step
        order = np.argsort(-overlaps(self._keyframes, guess, glance), kind="stable")
        ranked = [self._keyframes[index] for index in order]
        for keyframe in dict.fromkeys([ranked[0], self._keyframes[-1]]):
            if match := track(glance, keyframe, guess):
                return match
        features = describe(glance)
        for turn in range(min(SEARCHES_PER_FRAME, len(ranked))):
            if match := find(
                glance, features, ranked[(self._misses * SEARCHES_PER_FRAME + turn) % len(ranked)]
            ):
                return match
        return None

    def _objection(self, match: Match, glance: Glance) -> str:
        pose, shape = match.mosaic_from_frame, glance.detail.shape
        if degenerate(pose, shape):
            return "the view would be distorted beyond use"
        area = np.diff(self.canvas.bounds_with(self._full_size(pose), self._shape), axis=0).prod()
        if area > 1e6 * self.settings.max_megapixels:
            return f"the mosaic would exceed max_megapixels ({self.settings.max_megapixels:g})"
        return "" if self._misses else bump(np.linalg.solve(self._pose, pose), shape, self.settings.max_step)

    def _advance(self, pose: Array, glance: Glance) -> None:
        self._step = np.eye(3) if self._misses else np.linalg.solve(self._pose, pose)
        self._pose, self._misses = pose, 0
        middle = outline(glance.detail.shape).mean(axis=0, keepdims=True)
        self._masker.moved((project(self._step, middle) - middle)[0])

    def _keep(self, match: Match, glance: Glance) -> bool:
        """Make this view a keyframe if it shows new ground, or if its keyframe no longer looks like it."""
        is_new = overlaps(self._keyframes, self._pose, glance).max() < self.settings.keyframe_overlap
        if not is_new:
            if match.agreement >= STALE_AGREEMENT:
                return False
            self._keyframes.remove(match.keyframe)
        self._keyframes.append(Keyframe(glance, self._pose))
        return True

    def _paint(self, frame: Array, glance: Glance, pose: Array) -> None:
        merit = cv2.resize(glance.merit(), frame.shape[1::-1])
        self.canvas.paint(frame, merit, self._full_size(pose))
        self._unpainted = 0

    def _full_size(self, pose: Array) -> Array:
        homography = np.linalg.solve(self._small_from_full, pose @ self._small_from_full)
        return homography / homography[2, 2]

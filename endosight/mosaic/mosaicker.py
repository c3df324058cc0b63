"""The mosaic pipeline: mask, track against a keyframe, filter bumps, close loops."""

from dataclasses import dataclass

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.images import as_bgr8
from endosight.mosaic.bump import bump, degenerate
from endosight.mosaic.graph import Anchored, PoseGraph
from endosight.mosaic.homography import outline, project, scaling
from endosight.mosaic.keyframes import Keyframe, describe, overlaps
from endosight.mosaic.masking import Glance, Masker
from endosight.mosaic.painter import Painter, View
from endosight.mosaic.settings import MosaicSettings
from endosight.mosaic.tracking import MIN_INLIERS, Match, find, track
from endosight.states import State

SIDE_RANGE_PX = (96, 8192)
TRACKING_PIXELS = 160_000
EXTEND_EVERY_FRAMES = 2
REFRESH_EVERY_FRAMES = 12
STALE_AGREEMENT = 0.55
SEARCHES_PER_FRAME = 6
LINKS_PER_KEYFRAME = 8
MIN_LINK_OVERLAP = 0.2


@dataclass(frozen=True)
class Placement:
    """What became of one frame."""

    stamp_s: float
    state: State
    reason: str = ""
    mosaic_from_frame: Array | None = None
    """The homography to the pixels of the first placed frame. None if the frame was rejected."""
    inliers: int = 0
    place: Anchored | None = None
    """Later loops correct the homography; `Mosaicker.pose_of` takes this and gives the current one."""


class Mosaicker:
    """Builds a mosaic from a stream of frames. Inside, transforms are in pixels of the tracking size."""

    def __init__(self, settings: MosaicSettings | None = None) -> None:
        self.settings = settings or MosaicSettings()
        self.painter = Painter(self.pose_of)
        self._graph: PoseGraph
        self._masker = Masker()
        self._keyframes: list[Keyframe] = []
        self._shape: tuple[int, ...] = ()
        self._small_from_full = np.eye(3)
        self._pose: Array = np.eye(3)
        self._step: Array = np.eye(3)
        self._misses = self._shown = 0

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

        self._advance(match.mosaic_from_frame, glance)
        shared = overlaps(self._keyframes, self._pose, glance)
        is_new = shared.max() < self.settings.keyframe_overlap
        is_key = is_new or match.agreement < STALE_AGREEMENT
        place = self._add_keyframe(match, glance, shared, is_new) if is_key else match.place
        self._show(View(frame, glance, place), None if is_new else match.keyframe.ground)
        return Placement(stamp_s, "tracking", "", self.pose_of(place), len(match.inliers), place)

    def pose_of(self, place: Anchored) -> Array:
        """A placed frame's homography to the mosaic, as the loops closed so far have corrected it."""
        return self._full_size(self._graph.pose(place))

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
        first, place = Keyframe(glance, np.eye(3), node=0, ground=0), Anchored(0, np.eye(3))
        if len(first.corners) < 2 * MIN_INLIERS:
            return Placement(stamp_s, "searching", "the view has too little detail to start a mosaic")
        self._graph = PoseGraph(glance.detail.shape)
        self._graph.add(np.eye(3))
        self._keyframes.append(first)
        self._show(View(frame, glance, place), None)
        return Placement(stamp_s, "tracking", "", np.eye(3), len(first.corners), place)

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
        area = np.diff(self.painter.bounds_with(self._full_size(pose), self._shape), axis=0).prod()
        if area > 1e6 * self.settings.max_megapixels:
            return f"the mosaic would exceed max_megapixels ({self.settings.max_megapixels:g})"
        return "" if self._misses else bump(np.linalg.solve(self._pose, pose), shape, self.settings.max_step)

    def _advance(self, pose: Array, glance: Glance) -> None:
        self._step = np.eye(3) if self._misses else np.linalg.solve(self._pose, pose)
        self._pose, self._misses = pose, 0
        middle = outline(glance.detail.shape).mean(axis=0, keepdims=True)
        knew_overlays = self._masker.knows_overlays
        self._masker.moved((project(self._step, middle) - middle)[0])
        if self._masker.knows_overlays and not knew_overlays:
            self.painter.revise(self._masker.revise)

    def _add_keyframe(self, match: Match, glance: Glance, shared: Array, is_new: bool) -> Anchored:
        """For new ground, or in place of a keyframe that no longer looks like its ground."""
        node = self._graph.add(self._pose)
        nearest = np.argsort(-shared, kind="stable")[:LINKS_PER_KEYFRAME]
        others = [self._keyframes[index] for index in nearest if shared[index] >= MIN_LINK_OVERLAP]
        loops = [m for key in others if key is not match.keyframe and (m := track(glance, key, self._pose))]
        for link in match, *loops:
            self._graph.link(node, link.place, link.inliers)
        if not is_new:
            self._keyframes.remove(match.keyframe)
        self._keyframes.append(Keyframe(glance, self._pose, node, node if is_new else match.keyframe.ground))
        if loops:
            self._relax(glance.detail.shape)
        return Anchored(node, np.eye(3))

    def _relax(self, shape: tuple[int, ...]) -> None:
        """Move all keyframes to where the links put them, unless a scene with relief leads to nonsense."""
        poses = self._graph.relaxed()
        if any(degenerate(poses[key.node], shape) for key in self._keyframes):
            return
        self._graph.poses, self._pose = poses, poses[-1]
        for key in self._keyframes:
            key.mosaic_from_keyframe = poses[key.node]
        self.painter.moved()

    def _show(self, view: View, known_ground: int | None) -> None:
        self._shown += 1
        if known_ground is None:
            self.painter.settle(view)
        elif self._shown % REFRESH_EVERY_FRAMES == 1:
            self.painter.refresh(known_ground, view)
        elif self._shown % EXTEND_EVERY_FRAMES == 0:
            self.painter.extend(view)

    def _full_size(self, pose: Array) -> Array:
        homography = np.linalg.solve(self._small_from_full, pose @ self._small_from_full)
        return homography / homography[2, 2]

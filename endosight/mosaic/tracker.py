"""The default method: track against keyframes, search when lost, and leave the rest to the mapper."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from endosight.arrays import Array
from endosight.mosaic.bump import bump
from endosight.mosaic.graph import Link, PoseGraph
from endosight.mosaic.keyframes import Keyframe, overlaps
from endosight.mosaic.layout import Anchored, Layout
from endosight.mosaic.mapper import Mapper
from endosight.mosaic.masking import Glance
from endosight.mosaic.placing import Sighting
from endosight.mosaic.search import AS_IT_IS, GUISES, Search
from endosight.mosaic.settings import MosaicSettings
from endosight.mosaic.tracking import MIN_INLIERS, Match, track

LAG_FRAMES = 20
"""The mapper's result takes effect this long after its keyframe, so that timing never changes a result."""
MIN_SHARPNESS = 0.45
STEADY_FRAMES = len(GUISES)
"""How long an unknown view must hold before it starts a new piece."""
MAX_PIECES = 32


class Tracker:
    """See `Placer`."""

    def __init__(
        self, layout: Layout, settings: MosaicSettings, search: Search, largest_area_px: float
    ) -> None:
        self.layout, self._settings, self._search = layout, settings, search
        self.keyframes: list[Keyframe] = []
        """The first of each node."""
        self._renewed: dict[int, Keyframe] = {}
        """A later one, where the first no longer looks like its ground."""
        self._mapper, self._worker = Mapper(PoseGraph(layout), search, largest_area_px), ThreadPoolExecutor(1)
        self._jobs: deque[tuple[int, Anchored | None, Future[Layout]]] = deque()
        self._last, self._step = Anchored(0), np.eye(3)
        self._match: Match | None = None
        self._stranger: tuple[Keyframe, Array, int] | None = None
        self._frame = self._misses = 0

    def resume(self, glances: list[Glance], links: list[Link]) -> None:
        """Go on from an earlier run, whose layout this was made with."""
        self.keyframes, self._misses = [Keyframe(glance, Anchored(n)) for n, glance in enumerate(glances)], 1
        for link in links:
            self._mapper.graph.link(link)
        for keyframe in self.keyframes:
            self._search.keypoints(keyframe)

    def locate(self, frame: Array, glance: Glance) -> Sighting:
        """Find a frame's place."""
        self._frame += 1
        if self._jobs and self._jobs[0][0] <= self._frame:
            self.layout = self._jobs.popleft()[2].result()
            for _, origin, _ in self._jobs:
                self.layout = self.layout.extended(origin)

        was_placed, view = not self._misses, Keyframe(glance, Anchored(len(self.keyframes)))
        self._misses += 1
        self._match = match = (
            (self._follow(glance, was_placed) or self._find(view)) if self.keyframes else None
        )
        if match is None:
            return self._begin_piece(view)
        if match.sharpness < MIN_SHARPNESS and not was_placed:
            return Sighting(None, "the view is blurred")
        step = (
            np.linalg.solve(self.layout.pose(self._last), self.layout.pose(match.place))
            if was_placed
            else None
        )
        if step is not None and (reason := bump(step, glance.detail.shape, self._settings.max_step)):
            self._last = match.place
            return Sighting(None, reason)
        return Sighting(
            match.place, "", step, match.sharpness, (match.corners, match.followed, len(match.in_frame))
        )

    def accept(self, sighting: Sighting, glance: Glance) -> bool:
        """Build on the frame just located. Says whether it became a keyframe."""
        assert sighting.place
        self._last, self._step, self._misses, self._stranger, match = (
            sighting.place,
            sighting.step,
            0,
            None,
            self._match,
        )
        if match and overlaps(self.layout, match.place, glance).max() >= self._settings.keyframe_overlap:
            if match.is_stale:
                self._renewed[match.place.node] = Keyframe(glance.blanked(), match.place)
            return False
        origin, self._last = match.place if match else None, Anchored(len(self.keyframes))
        self.keyframes.append(Keyframe(glance.blanked(), self._last))
        self.layout = self.layout.extended(origin)
        job = self._worker.submit(self._mapper.add, self.keyframes.copy(), match)
        self._jobs.append(
            (max(self._frame + LAG_FRAMES, self._jobs[-1][0] + 1 if self._jobs else 0), origin, job)
        )
        return True

    def final_layout(self) -> Layout:
        """The layout once the mapper has ended."""
        return self._worker.submit(self._mapper.final_layout).result()

    def final_links(self) -> list[Link]:
        """The links once the mapper has ended."""
        return self._worker.submit(self._mapper.graph.links.copy).result()

    def _follow(self, glance: Glance, was_placed: bool) -> Match | None:
        """Track from where the motion so far leads."""
        layout = self.layout
        guess = Anchored(
            self._last.node, self._last.node_from_frame @ (self._step if was_placed else np.eye(3))
        )
        nodes = dict.fromkeys([int(overlaps(layout, guess, glance).argmax()), guess.node])
        best: Match | None = None
        for keyframe in (
            key for node in nodes for key in (self.keyframes[node], self._renewed.get(node)) if key
        ):
            node_from_frame = np.linalg.solve(layout.poses[keyframe.place.node], layout.pose(guess))
            match = track(glance, keyframe, node_from_frame, layout.lens)
            best = match if match and (not best or match.agreement > best.agreement) else best
            if best and not best.is_stale:
                break
        return best

    def _find(self, view: Keyframe) -> Match | None:
        guises = dict.fromkeys([AS_IT_IS, GUISES[(self._misses - 1) % len(GUISES)]])
        return self._search.find(view, [*self.keyframes, *self._renewed.values()], guises, self.layout.lens)

    def _begin_piece(self, view: Keyframe) -> Sighting:
        """The first piece starts at once, and a later one when the search has had its chance."""
        if len(view.corners) < 2 * MIN_INLIERS:
            return Sighting(None, "the view has too little detail")
        before, guess, count = self._stranger or (view, np.eye(3), 0)
        match = track(view.glance, before, guess, self.layout.lens)
        count = count + 1 if match and not match.is_stale else 1
        self._stranger = view, match.place.node_from_frame if match else np.eye(3), count
        if self.keyframes and (count < STEADY_FRAMES or len(set(self.layout.pieces)) >= MAX_PIECES):
            return Sighting(None, "the view matches no part of the mosaic")
        return Sighting(view.place, counts=(len(view.corners),) * 3)

"""The slow work on each keyframe: links to its neighbours, loops, joins of pieces, and the pose graph."""

import numpy as np

from endosight.mosaic.bump import degenerate
from endosight.mosaic.canvas import footprint
from endosight.mosaic.graph import Link, PoseGraph
from endosight.mosaic.keyframes import Keyframe, overlaps
from endosight.mosaic.layout import Layout
from endosight.mosaic.search import AS_IT_IS, GUISES, Search
from endosight.mosaic.tracking import Match, track

LINKS_PER_KEYFRAME = 8
MIN_LINK_OVERLAP = 0.2
NEAR_NODES, SMALL_NODES, LATEST_NODES = 64, 128, 24
"""So that a keyframe costs about the same in a mosaic of any size: loops are sought among the nearest nodes,
and past a small size, most keyframes move only the latest ones."""
WHOLE_GROWTH = 1.1
"""The whole graph is solved again each time that it has grown by this factor."""


class Mapper:
    """Runs beside the live stream. It alone changes the graph."""

    def __init__(self, graph: PoseGraph, search: Search, largest_area_px: float) -> None:
        self.graph, self._search, self._largest_area_px = graph, search, largest_area_px
        self._solved_nodes = 0

    def add(self, keyframes: list[Keyframe], origin: Match | None) -> Layout:
        """Add the last of `keyframes`, which has one per node. Without an `origin`, it starts a piece."""
        graph, new = self.graph, keyframes[-1]
        graph.layout = layout = graph.layout.extended(origin.place if origin else None)
        shared, matches = (
            overlaps(layout, new.place, new.glance)[:-1],
            {origin.place.node: origin} if origin else {},
        )
        for node in np.argsort(-shared, kind="stable")[
            : min(LINKS_PER_KEYFRAME, np.sum(shared >= MIN_LINK_OVERLAP))
        ]:
            guess = np.linalg.solve(layout.poses[node], layout.poses[-1])
            if match := track(new.glance, keyframes[node], guess, layout.lens, dense=True):
                matches[node] = match

        # A loop with much drift lies beyond the flow's reach, and so does another piece.
        self._search.keypoints(new)
        known = set(matches).union(
            *({link.node, link.other} for link in graph.links if matches.keys() & link[:2])
        )
        is_ours = layout.pieces[:-1] == layout.pieces[-1]
        distance = np.where(
            is_ours, np.linalg.norm(layout.poses[:-1, :2, 2] - layout.poses[-1, :2, 2], axis=1), np.inf
        )
        is_near = is_ours & (distance.argsort().argsort() < NEAR_NODES)
        for is_among, guises in (is_near, [AS_IT_IS]), (~is_ours, GUISES[:4]):
            among = [keyframes[node] for node in np.flatnonzero(is_among) if node not in known]
            if match := self._search.find(new, among, guises, layout.lens):
                matches[match.place.node] = match

        for node, match in matches.items():
            graph.link(Link(new.place.node, int(node), match.in_frame, match.in_node, match.firmness))
        graph.fit_lens()
        count = len(keyframes)
        if count <= SMALL_NODES or count >= WHOLE_GROWTH * self._solved_nodes:
            self._solved_nodes = count
        graph.layout = self._relaxed(0 if count == self._solved_nodes else count - LATEST_NODES)
        return graph.layout

    def final_layout(self) -> Layout:
        """With the whole graph solved. It changes nothing."""
        return (
            self.graph.layout if self._solved_nodes in (0, len(self.graph.layout.poses)) else self._relaxed(0)
        )

    def _relaxed(self, first: int) -> Layout:
        relaxed = self.graph.relaxed(first)
        return relaxed if self._is_sound(relaxed) else self.graph.layout

    def _is_sound(self, layout: Layout) -> bool:
        """A scene with relief can lead to nonsense."""
        shape, poses = layout.lens.shape, layout.poses[layout.pieces == layout.pieces[-1]]
        return (
            not degenerate(poses, shape)
            and np.ptp(footprint(poses, shape), axis=0).prod() <= self._largest_area_px
        )

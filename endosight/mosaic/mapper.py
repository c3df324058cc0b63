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


class Mapper:
    """Runs beside the live stream. It alone changes the graph."""

    def __init__(self, graph: PoseGraph, search: Search, largest_area_px: float) -> None:
        self.graph, self._search, self._largest_area_px = graph, search, largest_area_px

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
        for is_among, guises in (is_ours, [AS_IT_IS]), (~is_ours, GUISES[:4]):
            among = [keyframes[node] for node in np.flatnonzero(is_among) if node not in known]
            if match := self._search.find(new, among, guises, layout.lens):
                matches[match.place.node] = match

        for node, match in matches.items():
            graph.link(Link(new.place.node, int(node), match.in_frame, match.in_node, match.firmness))
        if self._is_sound(relaxed := graph.relaxed()):
            graph.layout = relaxed
        return graph.layout

    def _is_sound(self, layout: Layout) -> bool:
        """A scene with relief can lead to nonsense."""
        shape, poses = layout.lens.shape, layout.poses[layout.pieces == layout.pieces[-1]]
        return (
            not degenerate(poses, shape)
            and np.ptp(footprint(poses, shape), axis=0).prod() <= self._largest_area_px
        )

"""The views that make up the picture. It is painted from them on demand, since loops move them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.mosaic.homography import project
from endosight.mosaic.interlace import deinterlaced
from endosight.mosaic.layout import Anchored, Layout
from endosight.mosaic.masking import Glance

EXTEND_EVERY_FRAMES = 2
REFRESH_EVERY_FRAMES = 12
SHARP_ENOUGH = 0.85
GROUND_FRAMES = 0.35
"""The side of the squares that each keep their latest view, in frames."""
CLIPPED_MERIT = 140
MIN_NEW_SHARE = 0.01
PROBES = np.arange(400)[:, None] * (1 / 400, (5**0.5 - 1) / 2) % 1
"""An even scatter over a frame. Unlike a grid, it also finds thin strips."""
RECHECKED_VIEWS, LATEST_VIEWS = 3, 12
HIDDEN_POINTS = 3


@dataclass(frozen=True, eq=False)
class View:
    """A BGR frame at full size, and at the tracking size."""

    frame: Array
    small: Array
    glance: Glance
    place: Anchored
    sharpness: float

    @cached_property
    def merit(self) -> Array:
        """How much each pixel of `small` deserves to be in the mosaic, from 0 to 255."""
        # Where a colour is clipped, evening out the light would change the hue.
        unclipped = cv2.max(cv2.blur(cv2.inRange(self.small, (0, 0, 0), (250,) * 3), (9, 9)), CLIPPED_MERIT)
        return cv2.multiply(
            self.glance.merit(), unclipped, scale=np.clip(self.sharpness / SHARP_ENOUGH, 0.6, 1) ** 2 / 255
        )


class Album:
    """Keeps enough views to cover what was seen, and the latest sharp one of each ground."""

    def __init__(self) -> None:
        self.views: dict[Hashable, View] = {}
        """The oldest first. The key is a ground for its latest view, and otherwise the view's place."""
        self._passing: list[Anchored] = []
        """The latest views of the cover that are no keyframes, and which the next may make needless."""
        self._offered = self._refreshed = 0

    def offer(self, view: View, layout: Layout, is_keyframe: bool, step_px: Array) -> bool:
        """Keep a view if it is of use, and say whether it is. `step_px` is as in `deinterlaced`."""
        self._offered += 1
        slot: Hashable = view.place
        if is_keyframe or (
            self._offered % EXTEND_EVERY_FRAMES == 0 and self._own_share(view, layout) >= MIN_NEW_SHARE
        ):
            rechecked, self._passing = (
                self._passing[-RECHECKED_VIEWS:],
                self._passing[-RECHECKED_VIEWS:] + [view.place] * (not is_keyframe),
            )
        elif self._offered >= self._refreshed + REFRESH_EVERY_FRAMES and view.sharpness >= SHARP_ENOUGH:
            slot, rechecked, self._refreshed = ground(view, layout), [], self._offered
        else:
            return False
        self.views.pop(slot, None)
        self.views[slot] = replace(
            view, frame=deinterlaced(view.frame, step_px).copy(), small=view.small.copy()
        )
        for place in rechecked:
            if self._is_needless(self.views[place], view, layout):
                del self.views[place]
                self._passing.remove(place)
        return True

    def revise(self, revised: Callable[[Glance], Glance]) -> None:
        """Change the masks of all views."""
        self.views = {slot: replace(view, glance=revised(view.glance)) for slot, view in self.views.items()}

    def _is_needless(self, earlier: View, latest: View, layout: Layout) -> bool:
        """An instrument that sweeps over new ground hides a little more in each view, which would add up."""
        field = latest.glance.field[::4, ::4]
        margin = latest.glance.uncovered[::4, ::4] ^ field
        hidden = np.argwhere(cv2.dilate(margin, np.ones((9, 9), np.uint8)) & ~field)[:, ::-1] * 4
        for other in list(self.views.values())[-LATEST_VIEWS:] if len(hidden) else ():
            if other is not earlier and layout.pieces[other.place.node] == layout.pieces[latest.place.node]:
                hidden = hidden[~_is_shown(other, _carried(hidden, latest, other, layout))]
        if np.count_nonzero(_is_shown(earlier, _carried(hidden, latest, earlier, layout))) > HIDDEN_POINTS:
            return False
        return self._own_share(earlier, layout) < MIN_NEW_SHARE / 2

    def _own_share(self, view: View, layout: Layout) -> float:
        """The share of a view that shows tissue which the rest of the cover lacks."""
        others = [other for slot, other in self.views.items() if slot is other.place and other is not view]
        nodes, size = [other.place.node for other in others], np.array(view.small.shape[1::-1])
        poses = layout.poses[nodes] @ np.reshape(
            [other.place.node_from_frame for other in others], (-1, 3, 3)
        )
        other_from_view = np.linalg.solve(poses, layout.pose(view.place)[None])
        apart = np.abs(project(other_from_view, size[None] / 2)[:, 0] / size - 0.5).max(axis=1)
        apart[layout.pieces[nodes] != layout.pieces[view.place.node]] = np.inf

        probes = PROBES * size
        probes = probes[_is_shown(view, probes)]
        for index in np.argsort(apart, kind="stable")[: np.sum(apart < 1)]:
            probes = probes[~_is_shown(others[index], project(other_from_view[index], probes))]
            if len(probes) < MIN_NEW_SHARE / 2 * len(PROBES):
                break
        return len(probes) / len(PROBES)


def ground(view: View, layout: Layout) -> tuple[int, ...]:
    """The piece, the octave of zoom, and the square in which a view's middle lies."""
    pose, size = layout.pose(view.place), np.array(view.small.shape[1::-1])
    octave = round(np.log2(abs(np.linalg.det(pose / pose[2, 2]))) / 2)
    square = project(pose, size[None] / 2)[0] // (GROUND_FRAMES * 2.0**octave * size)
    return int(layout.pieces[view.place.node]), octave, *square.astype(int).tolist()


def _carried(pixels: Array, source: View, target: View, layout: Layout) -> Array:
    return project(np.linalg.solve(layout.pose(target.place), layout.pose(source.place)), pixels)


def _is_shown(view: View, pixels: Array) -> Array:
    field = view.glance.field
    x, y = np.floor(pixels).astype(int).T
    return (
        (x >= 0)
        & (y >= 0)
        & (x < field.shape[1])
        & (y < field.shape[0])
        & (field.take(y * field.shape[1] + x, mode="clip") > 0)
    )

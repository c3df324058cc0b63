"""The views that make up the picture. It is painted from them on demand, since loops move them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.kernels import kernel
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
COARSE_PX = 4


@dataclass(frozen=True, eq=False)
class View:
    """A BGR frame at full size, and at the tracking size."""

    frame: Array
    small: Array
    glance: Glance
    place: Anchored
    sharpness: float

    @cached_property
    def coarse_field(self) -> Array:
        """The glance's field, for quick tests of what the view shows."""
        return self.glance.field[::COARSE_PX, ::COARSE_PX].copy()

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
        field = latest.coarse_field
        margin = latest.glance.uncovered[::COARSE_PX, ::COARSE_PX] ^ field
        if margin.any():
            hidden = np.argwhere(cv2.dilate(margin, np.ones((9, 9), np.uint8)) & ~field)[:, ::-1] * COARSE_PX
            hidden = hidden[_is_shown(hidden, latest, [earlier], layout)]
            others = [view for view in list(self.views.values())[-LATEST_VIEWS:] if view is not earlier]
            if np.count_nonzero(~_is_shown(hidden, latest, others, layout)) > HIDDEN_POINTS:
                return False
        return self._own_share(earlier, layout) < MIN_NEW_SHARE / 2

    def _own_share(self, view: View, layout: Layout) -> float:
        """The share of a view that shows tissue which the rest of the cover lacks."""
        others = [other for slot, other in self.views.items() if slot is other.place and other is not view]
        probes = PROBES * view.small.shape[1::-1]
        # The latest views cover most, and leave few probes to try on all the rest.
        probes = probes[
            _is_shown(probes, view, [view], layout) & ~_is_shown(probes, view, others[-2:], layout)
        ]
        if len(probes) >= MIN_NEW_SHARE / 2 * len(PROBES):
            probes = probes[~_is_shown(probes, view, others[:-2], layout)]
        return len(probes) / len(PROBES)


def ground(view: View, layout: Layout) -> tuple[int, ...]:
    """The piece, the octave of zoom, and the square in which a view's middle lies."""
    pose, size = layout.pose(view.place), np.array(view.small.shape[1::-1])
    octave = round(np.log2(abs(np.linalg.det(pose / pose[2, 2]))) / 2)
    square = project(pose, size[None] / 2)[0] // (GROUND_FRAMES * 2.0**octave * size)
    return int(layout.pieces[view.place.node]), octave, *square.astype(int).tolist()


def _is_shown(pixels: Array, source: View, views: list[View], layout: Layout) -> Array:
    """For each of these pixels of `source`, whether any of `views` has it in its field."""
    nodes, size = np.array([view.place.node for view in views], int), np.array(source.small.shape[1::-1])
    source_from_view = np.linalg.inv(layout.pose(source.place)) @ layout.poses_of(
        [view.place for view in views]
    )
    is_near = np.abs(project(source_from_view, size[None] / 2)[:, 0] / size - 0.5).max(axis=1) < 1.1
    near = np.flatnonzero(is_near & (layout.pieces[nodes] == layout.pieces[source.place.node]))
    fields = np.array([views[n].coarse_field for n in near], np.uint8).reshape(-1, *source.coarse_field.shape)
    return _in_any(fields, project(np.linalg.inv(source_from_view[near]), pixels) / COARSE_PX + 0.5)


@kernel("(u1[:, :, ::1], f8[:, :, ::1])")
def _in_any(masks: Array, points: Array) -> Array:
    found = np.zeros(points.shape[1], np.bool_)
    for m in range(len(masks)):
        for n in range(len(found)):
            x, y = points[m, n, 0], points[m, n, 1]
            found[n] |= 0 <= x < masks.shape[2] and 0 <= y < masks.shape[1] and masks[m, int(y), int(x)] > 0
    return found

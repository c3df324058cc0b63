"""The views that make up the picture. It is painted from them on demand, since loops move them."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.mosaic.canvas import Canvas, footprint
from endosight.mosaic.graph import Anchored
from endosight.mosaic.homography import project, translation
from endosight.mosaic.masking import Glance

REDRAWN_PER_PREVIEW = 8
MIN_NEW_SHARE = 0.02
PROBES = np.arange(400)[:, None] * (1 / 400, (5**0.5 - 1) / 2) % 1
"""An even scatter over a frame. Unlike a grid, it also finds thin strips."""
RECHECKED_VIEWS = 3


@dataclass(frozen=True, eq=False)
class View:
    """A frame at full size."""

    frame: Array
    glance: Glance
    place: Anchored


class Painter:
    """Keeps enough views to cover what was seen, and the latest of each ground. Pixels are of full size."""

    def __init__(self, pose_of: Callable[[Anchored], Array]) -> None:
        self._pose_of = pose_of
        self._views: dict[Hashable, View] = {}
        """The oldest first. The key is a ground for its latest view, and otherwise the view's place."""
        self._cover: dict[Anchored, Array] = {}
        """For the views that nothing replaces, the homography from the mosaic to them."""
        self.bounds = np.array([[0, 0], [1, 1]])
        """The first pixel (x, y), and the one past the last."""
        self._shown, self._redrawn = Canvas(), Canvas()
        self._on_shown: set[Anchored] = set()
        self._on_redrawn: set[Anchored] = set()
        self._outdated = False

    @property
    def picture_from_mosaic(self) -> Array:
        """The homography to the pixels of `picture()`."""
        return translation(*-self.bounds[0])

    def bounds_with(self, mosaic_from_frame: Array, shape: tuple[int, ...]) -> Array:
        """What `bounds` would be with such a frame."""
        low, high = footprint(mosaic_from_frame, shape)
        return np.array([np.minimum(self.bounds[0], low), np.maximum(self.bounds[1], high)])

    def extend(self, view: View) -> None:
        """Keep a view if it adds to the mosaic's area, and let go of those that it makes needless."""
        if self._own_share(view) < MIN_NEW_SHARE:
            return
        recent = list(self._cover)[-RECHECKED_VIEWS:]
        self.settle(view)
        for place in recent:
            if not place.is_node and self._own_share(self._views[place]) < MIN_NEW_SHARE / 2:
                del self._cover[place], self._views[place]

    def settle(self, view: View) -> None:
        """Make a view part of the cover. A keyframe's stays for good."""
        self._cover[view.place] = np.linalg.inv(self._pose_of(view.place))
        self._keep(view.place, view)

    def refresh(self, ground: int, view: View) -> None:
        """Keep a view until the same ground gets a newer one."""
        self._keep(ground, view)

    def revise(self, revised: Callable[[Glance], Glance]) -> None:
        """Change the masks of all views."""
        self._views = {slot: replace(v, glance=revised(v.glance)) for slot, v in self._views.items()}
        self._outdated = True

    def moved(self) -> None:
        """Take note that the views' places have changed."""
        views, self._outdated = list(self._views.values()), True
        self._cover = {place: np.linalg.inv(self._pose_of(place)) for place in self._cover}
        self.bounds = footprint(np.array([self._pose_of(v.place) for v in views]), views[0].frame.shape)

    def picture(self) -> Array:
        """The BGR picture of `bounds` at full size, black where nothing was seen."""
        canvas = Canvas()
        self._catch_up(canvas, set(), len(self._views))
        return canvas.picture(self.bounds)

    def preview(self, longest_px: int) -> Array:
        """A reduced picture for a live display. After a move, it is redrawn over several calls."""
        if self._outdated or self._on_redrawn:
            self._outdated &= bool(self._on_redrawn)
            if self._catch_up(self._redrawn, self._on_redrawn, REDRAWN_PER_PREVIEW):
                self._shown, self._on_shown = self._redrawn, self._on_redrawn
                self._redrawn, self._on_redrawn = Canvas(), set()
        self._catch_up(self._shown, self._on_shown, REDRAWN_PER_PREVIEW)
        return self._shown.picture(self.bounds, longest_px)

    @property
    def preview_is_behind(self) -> bool:
        """Whether `preview` has more to paint."""
        return self._outdated or bool(self._on_redrawn or self._missing(self._on_shown))

    def _keep(self, slot: Hashable, view: View) -> None:
        self._views.pop(slot, None)
        self._views[slot] = replace(view, frame=view.frame.copy())
        self.bounds = self.bounds_with(self._pose_of(view.place), view.frame.shape)

    def _own_share(self, view: View) -> float:
        """The share of a view's field that the rest of the cover lacks."""
        field, size = view.glance.field, view.frame.shape[1::-1]

        def in_field(pixels: Array) -> Array:
            x, y = np.moveaxis(pixels * len(field) / size[1] + 1, -1, 0).astype(int)
            return padded[y.clip(0, len(padded) - 1), x.clip(0, padded.shape[1] - 1)] > 0

        padded, probes = np.pad(field, 1), PROBES * size
        probes, pose = probes[in_field(probes)], self._pose_of(view.place)
        others = (
            np.array([inverse for place, inverse in self._cover.items() if place is not view.place]) @ pose
        )
        near = np.abs(project(others, np.array([size]) / 2)[:, 0] / size - 0.5).max(axis=1) < 1
        return float((~in_field(project(others[near], probes)).any(axis=0)).sum() / max(len(probes), 1))

    def _missing(self, painted: set[Anchored]) -> list[View]:
        return [view for view in self._views.values() if view.place not in painted]

    def _catch_up(self, canvas: Canvas, painted: set[Anchored], most: int) -> bool:
        """Paint some of the views that the canvas lacks, and say whether that was all of them."""
        painted &= {view.place for view in self._views.values()}
        missing = self._missing(painted)
        for view in missing[:most]:
            merit = cv2.resize(view.glance.merit(), view.frame.shape[1::-1])
            canvas.paint(view.frame, merit, self._pose_of(view.place))
            painted.add(view.place)
        return len(missing) <= most

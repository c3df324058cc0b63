"""The mosaic pipeline: mask each frame, place it, and keep it if the picture needs it."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.images import MAX_SIDE_PX, EightBits, halved
from endosight.mosaic.album import Album, View
from endosight.mosaic.bump import degenerate
from endosight.mosaic.canvas import footprint
from endosight.mosaic.chain import Chain
from endosight.mosaic.features import features_for
from endosight.mosaic.homography import middle_shift, scaling
from endosight.mosaic.layout import Anchored, Layout
from endosight.mosaic.lens import Lens
from endosight.mosaic.masking import Masker
from endosight.mosaic.placing import Placer, Sighting
from endosight.mosaic.search import Search
from endosight.mosaic.settings import MosaicSettings
from endosight.mosaic.sheet import Sheet, full_size
from endosight.mosaic.state import SavedMosaic
from endosight.mosaic.tracker import Tracker
from endosight.states import State

SIDE_RANGE_PX = (96, MAX_SIDE_PX)
TRACKING_PIXELS = 160_000


@dataclass(frozen=True)
class Placement:
    """What became of one frame."""

    stamp_s: float
    state: State
    reason: str = ""
    mosaic_from_frame: Array | None = None
    """The homography to the pixels of its piece's first frame. None if the frame was rejected."""
    piece: int = 0
    keypoints: int = 0
    matches: int = 0
    inliers: int = 0


class Mosaicker:
    """Builds a mosaic from a stream of frames. Inside, transforms are in pixels of the tracking size."""

    def __init__(self, settings: MosaicSettings | None = None) -> None:
        self.settings = settings or MosaicSettings()
        self._engine = (
            Search(self.settings) if self.settings.method == "default" else features_for(self.settings)
        )
        self.clear()
        if self.settings.resume:
            self._resume(SavedMosaic.load(Path(self.settings.resume)))

    def clear(self) -> None:
        """Start an empty mosaic."""
        self._masker, self._album, self._eight_bits = Masker(), Album(), EightBits()
        self._placer: Placer | None = None
        self._shape: tuple[int, ...] = ()
        self._small_from_full = np.eye(3)
        self._places = array("d")
        """For each frame, its node or -1, and the nine cells of its homography to that."""
        self._piece, self.last_rejection = 0, "none has arrived"
        self._bounded: tuple[Layout, int] | None = None
        self.bounds = np.array([[0, 0], [1, 1]])
        """Of the piece that is in view: the first pixel (x, y), and the one past the last."""

    def process(self, frame: Array, stamp_s: float) -> Placement:
        """Place one grey or BGR frame."""
        frame = self._eight_bits(frame)
        small = self._reduce(frame)
        placer = self._placer or self._begin(Layout(Lens(small.shape[:2])))
        sighting = placer.locate(frame, self._masker.glance(small))
        place, reason = sighting.place, sighting.reason or self._objection(placer.layout, sighting)
        if reason or place is None:
            self.skip(reason)
            return Placement(
                stamp_s,
                "lost" if self._album.views else "searching",
                reason,
                None,
                self._piece,
                *sighting.counts,
            )

        knew_overlays = self._masker.knows_overlays
        glance = self._masker.moved(sighting.previous_from_frame)
        if self._masker.knows_overlays and not knew_overlays:
            self._album.revise(self._masker.revise)
        if is_keyframe := placer.accept(sighting, glance):
            place = Anchored(len(placer.layout.poses) - 1)
        self._places.extend([place.node, *place.node_from_frame.ravel()])
        self._piece = int(placer.layout.pieces[place.node])

        step_px = -middle_shift(sighting.step, small.shape) / self._small_from_full[0, 0]
        is_kept = self._album.offer(
            View(frame, small, glance, place, sighting.sharpness), placer.layout, is_keyframe, step_px
        )
        if is_kept or self._bounded != (placer.layout, self._piece):
            self.bounds, self._bounded = (
                self._sheet(placer.layout, self._piece).bounds,
                (placer.layout, self._piece),
            )
        pose = full_size(placer.layout.pose(place), self._small_from_full)
        return Placement(stamp_s, "tracking", "", pose, self._piece, *sighting.counts)

    def skip(self, reason: str) -> None:
        """Count a frame as rejected, such as one that could not even be read."""
        self.last_rejection = reason
        self._places.extend([-1, *[0] * 9])

    def live_sheet(self) -> Sheet | None:
        """The piece that is in view, as it stands."""
        return self._sheet(self._placer.layout, self._piece) if self._placer and self._album.views else None

    def sheets(self) -> list[Sheet]:
        """All pieces once every loop so far has been closed, the largest first."""
        if self._placer is None:
            return []
        layout = self._placer.final_layout()
        sheets = [self._sheet(layout, piece) for piece in np.unique(layout.pieces).tolist()]
        return sorted(sheets, key=lambda sheet: -np.ptp(sheet.bounds, axis=0).prod())

    def poses_on(self, sheet: Sheet) -> Iterator[Array | None]:
        """The homography to the sheet's piece of each frame so far, or None if it does not lie there."""
        return (
            sheet.pose(Anchored(int(node), np.reshape(cells, (3, 3))))
            if node >= 0 and sheet.layout.pieces[int(node)] == sheet.piece
            else None
            for node, *cells in np.array(self._places).reshape(-1, 10)
        )

    def state(self, final: Layout | None = None) -> SavedMosaic | None:
        """What a later run needs to go on; only the default method has it. `final` spares solving again."""
        if not isinstance(tracker := self._placer, Tracker):
            return None
        keyframes = [self._masker.revise(keyframe.glance).blanked() for keyframe in tracker.keyframes]
        return SavedMosaic(
            final or tracker.final_layout(), keyframes, tracker.final_links(), self._album.views.copy()
        )

    def _resume(self, state: SavedMosaic) -> None:
        if not isinstance(self._engine, Search):
            raise InputError("only the default method can resume a mosaic")
        self._reduce(next(iter(state.views.values())).frame)
        tracker, self._album.views = self._begin(state.layout), state.views.copy()
        assert isinstance(tracker, Tracker)
        tracker.resume(state.keyframes, state.links)
        self.bounds = self._sheet(state.layout, 0).bounds

    def _begin(self, layout: Layout) -> Placer:
        if isinstance(self._engine, Search):
            largest_area_px = 1e6 * self.settings.max_megapixels * self._small_from_full[0, 0] ** 2
            self._placer = Tracker(layout, self.settings, self._engine, largest_area_px)
        else:
            self._placer = Chain(layout, self.settings, self._engine, self._small_from_full)
        return self._placer

    def _sheet(self, layout: Layout, piece: int) -> Sheet:
        views = [view for view in self._album.views.values() if layout.pieces[view.place.node] == piece]
        return Sheet(piece, views, layout, self._small_from_full)

    def _reduce(self, frame: Array) -> Array:
        """Halve the frame down to the tracking size."""
        if min(frame.shape[:2]) < SIDE_RANGE_PX[0] or max(frame.shape[:2]) > SIDE_RANGE_PX[1]:
            raise InputError("a frame's sides must be of {} to {} pixels".format(*SIDE_RANGE_PX))
        if self._shape not in ((), frame.shape):
            raise InputError(f"the frame size changed from {self._shape[1::-1]} to {frame.shape[1::-1]}")
        self._shape, factor = frame.shape, 1.0
        while frame.shape[0] * frame.shape[1] > TRACKING_PIXELS:
            frame, factor = halved(frame), factor / 2
        self._small_from_full = scaling(factor)
        return frame

    def _objection(self, layout: Layout, sighting: Sighting) -> str:
        if sighting.place is None or sighting.place.node >= len(layout.poses):
            return ""
        if degenerate(pose := layout.pose(sighting.place), layout.lens.shape):
            return "the view would be distorted beyond use"
        corners = footprint(full_size(pose, self._small_from_full), self._shape)
        if layout.pieces[sighting.place.node] == self._piece:
            corners = np.r_[corners, self.bounds]
        is_too_large = np.ptp(corners, axis=0).prod() > 1e6 * self.settings.max_megapixels
        return f"the mosaic would exceed max_megapixels ({self.settings.max_megapixels:g})" * bool(
            is_too_large
        )

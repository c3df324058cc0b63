"""The OCT pipeline: unwrap, bin, estimate each A-line's angle, resample."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.oct.anchors import Anchor, Calibrated, FirstFrames, Missing
from endosight.oct.features import LINES, bin_scan, bins_within
from endosight.oct.layout import Unwrapper
from endosight.oct.method import Estimate, Method, Station
from endosight.oct.paper import PaperTracker
from endosight.oct.reference import SheathReference
from endosight.oct.resample import place, positions_of
from endosight.oct.scans import has_signal
from endosight.oct.settings import OctSettings
from endosight.oct.sheath import find_sheath, pattern_of
from endosight.oct.tracker import Tracker
from endosight.states import State

PATIENCE_FRAMES = 10
"""After this many frames without a match, the scene has changed for good."""


@dataclass(frozen=True)
class Warp:
    """One frame's correction. Unless `state` is tracking, it only holds the last known rotation."""

    stamp_s: float
    position_m: float
    """Along the pullback; NaN if unknown."""
    state: State
    reason: str
    angles_rad: Array
    """The angle at which each raw A-line was taken. It rises along the frame, and is not wrapped."""
    confidence: Array
    """Per A-line, the chance that it lies within 2 degrees of its place in the frames before."""
    raw: Array
    image: Array
    """The polar scan before and after, in the input's type."""

    @property
    def anchored(self) -> bool:
        """Whether the sheath fixes the overall rotation, which may otherwise drift."""
        return not self.reason

    @property
    def rotation_rad(self) -> float:
        """The frame's mean rotation."""
        return float((self.angles_rad.sum() + np.pi) / len(self.angles_rad) - np.pi)


class Stabilizer:
    """Removes rotational distortion from a stream of B-scans."""

    def __init__(self, settings: OctSettings | None = None, reference: SheathReference | None = None) -> None:
        self.settings, self.reference = settings or OctSettings(), reference
        if reference and self.settings.mode != "pullback":
            raise InputError("reference: a sheath reference serves mode pullback only")
        self.sheath_share = reference.sheath_share if reference else self.settings.sheath_share
        self.unwrapper = Unwrapper(self.settings)
        self._nurd = _nurd_estimator(self.settings)
        self._anchor = Anchor("no sheath was found")
        self._method: Method | None = None
        self._image: Array | None = None
        self._end = 0.0
        self._station, self._misses = Station(-1, math.nan), 0

    def process(self, frame: Array, stamp_s: float, position_m: float = math.nan) -> Warp:
        """Stabilize a grey or BGR frame, taken at this position of the pullback."""
        scan = self.unwrapper.scan(frame)
        if (
            self._method
            and self._image is not None
            and (scan.shape, scan.dtype) != (self._image.shape, self._image.dtype)
        ):
            before = f"{self._image.shape} {self._image.dtype}"
            raise InputError(f"the frames changed from {before} to {scan.shape} {scan.dtype}")
        binned = bin_scan(scan)
        if blind := bins_within(self.unwrapper.blind_share(scan)):
            binned[:, :blind] = binned[:, :blind].mean(axis=0)
        self._station = station = Station(self._station.frame + 1, position_m)

        if not has_signal(binned):
            return self._hold(scan, stamp_s, "the frame is blank")
        estimate = self._method.follow(binned, station) if self._method else self._begin(scan, binned)
        if estimate is None:
            self._misses += 1
            if self._method and self._misses % PATIENCE_FRAMES == 0:
                self._method.begin(binned, self._end)
            return self._hold(scan, stamp_s, "the frame does not match the ones before")
        self._end, self._misses, fault = estimate.shift[-1], 0, self._anchor.fault
        return self._warp(
            scan, stamp_s, "tracking", fault and f"overall rotation is unanchored: {fault}", estimate
        )

    def _begin(self, scan: Array, binned: Array) -> Estimate:
        """The first frame defines angle zero."""
        settings, self._image = self.settings, scan
        self.sheath_share = self.sheath_share or find_sheath(scan)
        bins = bins_within(self.sheath_share)
        if settings.method in ("paper_no_rotation", "graph_search"):
            self._anchor = Anchor("this method does not look at the sheath")
        elif self.reference:
            self._anchor = Calibrated(self.reference)
        elif bins:
            self._anchor = (FirstFrames if settings.mode == "robotic" else Missing)(pattern_of(binned, bins))
        if self._nurd:
            self._method = PaperTracker(self._anchor, bins, self._nurd, settings.method == "paper_no_nurd")
        else:
            self._method = Tracker(self._anchor, bins, settings.max_shift_deg)
        self._method.begin(binned, 0)
        return Estimate(np.zeros(LINES), np.ones(LINES))

    def _hold(self, scan: Array, stamp_s: float, reason: str) -> Warp:
        self._image, held = scan, Estimate(np.full(LINES, self._end), np.zeros(LINES))
        return self._warp(scan, stamp_s, "lost" if self._method else "searching", reason, held)

    def _warp(self, scan: Array, stamp_s: float, state: State, reason: str, estimate: Estimate) -> Warp:
        lines = len(scan)
        positions = positions_of(estimate.shift, lines)
        # A turn that falls short of 360 degrees misses the sector where the previous turn just ended.
        self._image = place(scan, positions, scan if self._image is None else self._image)
        confidence = estimate.confidence[np.arange(lines) * LINES // lines].astype(np.float32)
        angles_rad = positions * (2 * np.pi / lines)
        return Warp(
            stamp_s, self._station.position_m, state, reason, angles_rad, confidence, scan, self._image
        )


def _nurd_estimator(settings: OctSettings) -> Callable[[Array], Array] | None:
    """What reads the Pearson map, for the methods that have one. The default needs no PyTorch."""
    if settings.method == "default":
        return None
    if settings.method == "graph_search":
        from endosight.oct.graph_search import best_shift

        return best_shift
    from endosight.oct.nurd_net import NurdNet

    return NurdNet.load(settings.weights).shift

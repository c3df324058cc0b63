"""The OCT pipeline: correlate, find a smooth path, refine it, fuse it with the sheath, resample."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import erf

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.oct.correlation import best_rotation, correlation_map
from endosight.oct.features import LINES, describe
from endosight.oct.fusion import ComplementaryFilter, ShapeAnchor
from endosight.oct.path import smooth_path
from endosight.oct.refine import refine
from endosight.oct.resample import around, place, positions_of, profile
from endosight.oct.scans import as_scan, has_signal
from endosight.oct.settings import OctSettings
from endosight.oct.sheath import SheathAnchor, find_sheath
from endosight.oct.template import Template

MIN_CONTRAST = 0.45
"""Paths through unrelated frames reach 0.2, and good ones 1 to 3."""
PATIENCE_FRAMES = 10
"""After this many frames without a match, the scene has changed for good."""
TOLERANCE_DEG = 2.0

State = Literal["searching", "tracking", "lost"]


@dataclass(frozen=True)
class Warp:
    """One frame's correction. Unless `state` is tracking, it only holds the last known rotation."""

    stamp_s: float
    state: State
    reason: str
    anchored: bool
    """Whether the sheath fixes the overall rotation, which may otherwise drift."""
    angles_rad: Array
    """The angle at which each raw A-line was taken. It rises along the frame, and is not wrapped."""
    confidence: Array
    """Per A-line, the chance that it lies within `TOLERANCE_DEG` of its place in the frames before."""
    image: Array
    """The stabilized frame, in the input's type."""

    @property
    def rotation_rad(self) -> float:
        """The frame's mean rotation."""
        return float(self.angles_rad.mean() - np.pi * (1 - 1 / len(self.angles_rad)))


class Stabilizer:
    """Removes rotational distortion from a stream of polar B-scans."""

    def __init__(self, settings: OctSettings | None = None) -> None:
        self.settings = settings or OctSettings()
        self.sheath_share = self.settings.sheath_share
        self._template: Template | None = None
        self._sheath: SheathAnchor | None = None
        self._filter, self._shape = ComplementaryFilter(), ShapeAnchor()
        self._image: Array | None = None
        self._end = 0.0
        self._misses = 0

    def process(self, frame: Array, stamp_s: float) -> Warp:
        """Stabilize a frame that has one A-line per row and the catheter on the left."""
        scan = as_scan(frame)
        if self._image is not None and (scan.shape, scan.dtype) != (self._image.shape, self._image.dtype):
            before = f"{self._image.shape} {self._image.dtype}"
            raise InputError(f"the frames changed from {before} to {scan.shape} {scan.dtype}")
        if not has_signal(scan):
            return self._hold(scan, stamp_s, "lost" if self._template else "searching", "the frame is blank")
        if self._template is None:
            return self._begin(scan, stamp_s)

        features = describe(scan, self.sheath_share)
        matched = self._match(*self._template.weighted(features))
        if matched is None:
            self._misses += 1
            if self._misses >= PATIENCE_FRAMES:
                self._template, self._misses = Template(np.roll(features, round(self._end), axis=0)), 0
            return self._hold(scan, stamp_s, "lost", "the frame does not match the ones before")

        shift, confidence = matched
        correction, anchored = self._undrift(scan, shift)
        shift = shift + around(correction, np.arange(LINES) + shift)
        self._template.update(features, positions_of(shift, LINES), correction)
        self._end, self._misses = shift[-1], 0
        return self._warp(scan, stamp_s, "tracking", self._caveat(anchored), anchored, shift, confidence)

    def _begin(self, scan: Array, stamp_s: float) -> Warp:
        """The first frame defines angle zero."""
        self.sheath_share = self.sheath_share or find_sheath(scan)
        self._template = Template(describe(scan, self.sheath_share))
        if self.settings.mode == "robotic" and self.sheath_share:
            self._sheath = SheathAnchor(scan, self.sheath_share)
        anchored = self._sheath is not None
        return self._warp(
            scan, stamp_s, "tracking", self._caveat(anchored), anchored, np.zeros(LINES), np.ones(LINES)
        )

    def _match(self, new: Array, old: Array) -> tuple[Array, Array] | None:
        """Each line's shift and confidence. A turn that does not follow on is sought all round."""
        reach, start = round(self.settings.max_shift_deg * LINES / 360), self._end
        path = smooth_path(correlation_map(new, old, round(start), reach), reach + start - round(start))
        if path.contrast < MIN_CONTRAST:
            start = round(start) + best_rotation(np.roll(new, round(start), axis=0), old)[0]
            path = smooth_path(correlation_map(new, old, round(start), reach), reach)
        if path.contrast < MIN_CONTRAST:
            return None
        shift = refine(new, old, path.column - reach + round(start), path.spread)
        return shift, erf(TOLERANCE_DEG * LINES / 360 / (np.sqrt(2) * path.spread + 1e-9))

    def _undrift(self, scan: Array, shift: Array) -> tuple[Array, bool]:
        """The correction per angle that the anchors call for, and whether the sheath is among them."""
        positions = positions_of(shift, LINES)
        error = self._sheath.measure(scan, positions) if self._sheath else None
        turn = np.zeros(LINES) if error is None else self._filter.update(error)
        reshaping = self._shape.update(profile(shift, positions) + turn, anchored=error is not None)
        if self._sheath:
            self._sheath.follow(reshaping)
        return turn + reshaping, error is not None

    def _caveat(self, anchored: bool) -> str:
        if anchored:
            return ""
        if self.settings.mode == "pullback":
            return "overall rotation is unanchored: the sheath changes along an internal pullback"
        cause = "the sheath no longer matches the first frames" if self._sheath else "no sheath was found"
        return f"overall rotation is unanchored: {cause}"

    def _hold(self, scan: Array, stamp_s: float, state: State, reason: str) -> Warp:
        self._image = scan
        return self._warp(scan, stamp_s, state, reason, False, np.full(LINES, self._end), np.zeros(LINES))

    def _warp(
        self,
        scan: Array,
        stamp_s: float,
        state: State,
        reason: str,
        anchored: bool,
        shift: Array,
        confidence: Array,
    ) -> Warp:
        lines = len(scan)
        positions = positions_of(shift, lines)
        # A turn that falls short of 360 degrees misses the sector where the previous turn just ended.
        self._image = place(scan, positions, scan if self._image is None else self._image)
        per_line = confidence[np.arange(lines) * LINES // lines].astype(np.float32)
        return Warp(stamp_s, state, reason, anchored, positions * (2 * np.pi / lines), per_line, self._image)

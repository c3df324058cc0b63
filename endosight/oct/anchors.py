"""Anchors know what the sheath should look like, and so how far the picture has turned away.

They see sheath patterns that lie at the output's angles. One that does not match says so, and turns nothing.
"""

import numpy as np

from endosight.arrays import Array
from endosight.oct.correlation import best_rotation
from endosight.oct.features import LINES
from endosight.oct.fusion import ComplementaryFilter
from endosight.oct.method import Station
from endosight.oct.reference import SheathReference
from endosight.oct.resample import profile, sample
from endosight.oct.sheath import SheathMatch, marks_of, turn_between

REFERENCE_FRAMES = 60
PATIENCE_FRAMES = 10
PROBATION_FRAMES = 12
SEARCH_EVERY_FRAMES = 8
SEARCHED_FRAMES = 200


class Anchor:
    """The base, which on its own never holds."""

    def __init__(self, fault: str) -> None:
        self.fault = fault
        """Why the anchor does not hold; empty while it does."""
        self.exact = False
        """Whether `expected` is true at every angle, and not only in its overall rotation."""
        self.expected: Array = np.zeros(0)
        """The sheath that the latest frame should show, while the anchor holds."""

    def measure(self, seen: Array, station: Station) -> Array:
        """Judge a frame's sheath, and return the correction per angle that it calls for."""
        return np.zeros(LINES)

    def follow(self, reshaping: Array) -> None:
        """Stay in place while the output's angles are redefined."""


class FirstFrames(Anchor):
    """In a robotic pullback, the core stays at one place in the sheath."""

    def __init__(self, first: Array) -> None:
        super().__init__("")
        self.exact, self.expected = True, first
        self._reference, self._frames, self._misses = first, 1, 0
        self._offset: Array = np.zeros(LINES)
        self._match, self._filter = SheathMatch(), ComplementaryFilter(0.3, 0.01)

    @property
    def proven(self) -> bool:
        """Whether the sheath stayed the same for as long as the reference takes to make."""
        return self._frames >= REFERENCE_FRAMES

    def measure(self, seen: Array, station: Station) -> Array:
        """A sheath that changes before the reference is made will never serve."""
        if self._misses >= PATIENCE_FRAMES and not self.proven:
            self.fault = "the sheath changes or has no marks; for an internal pullback, use mode pullback"
            return np.zeros(LINES)
        rotation = self._match.judge(seen, self.expected)
        if rotation is None:
            self.fault, self._misses = "the sheath does not match the first frames", self._misses + 1
            return np.zeros(LINES)
        self.fault, self._misses, seen = "", 0, np.roll(seen, rotation, axis=0) if rotation else seen
        if not self.proven:
            self._frames += 1
            in_place = sample(seen, np.arange(LINES) - self._offset)
            self._reference = self._reference + (in_place - self._reference) / self._frames
        return rotation + self._filter.update(turn_between(seen, self.expected))

    def follow(self, reshaping: Array) -> None:
        """The reference itself is never resampled, which would blur it."""
        self._offset = profile(self._offset - reshaping, np.arange(LINES) + reshaping)
        self.expected = sample(self._reference, np.arange(LINES) + self._offset)


class Missing(Anchor):
    """An internal pullback without a reference. It notices if the sheath is as still as in a robotic one."""

    def __init__(self, first: Array) -> None:
        super().__init__("an internal pullback needs a sheath reference")
        self._trial = FirstFrames(first)

    def measure(self, seen: Array, station: Station) -> Array:
        """Only watches."""
        if not self._trial.proven:
            self._trial.measure(seen, station)
            self._trial.follow(np.zeros(LINES))
            if self._trial.proven:
                self.fault += "; this sheath does not change, so mode robotic may suit"
        return np.zeros(LINES)


class Calibrated(Anchor):
    """In an internal pullback, the core slides along a sheath that was scanned beforehand."""

    def __init__(self, reference: SheathReference) -> None:
        super().__init__("the reference is not confirmed yet")
        self._reference = reference
        self._lead, self._roll = 0.0, 0.0
        """The reference's index less that of the station, and its rotation against the output."""
        self._streak = self._misses = 0
        self._confirmed = False
        self._match, self._filter = SheathMatch(), ComplementaryFilter(0.08, 0.001)

    def measure(self, seen: Array, station: Station) -> Array:
        """Any stretch of sheath may resemble another for a moment, so a match must last before it counts."""
        index, marks = self._reference.index_of(station), marks_of(seen)
        if self._streak == 0 and self._misses % SEARCH_EVERY_FRAMES == 0:
            self._search(marks, index)
        self.expected = self._pattern(index + self._lead)
        rotation = self._match.judge(seen, self.expected)
        if rotation is None:
            self._streak, self._misses = 0, self._misses + 1
            if self._confirmed or self._misses > PATIENCE_FRAMES:
                self.fault = "the sheath does not match the reference, which may be another catheter's"
            return np.zeros(LINES)

        self._streak, self._misses = self._streak + 1, 0
        seen, marks = (np.roll(pattern, rotation, axis=0) for pattern in (seen, marks))
        # Frames may be dropped, and the core may wait or slip, so the place in the reference is followed too.
        behind, here, ahead = (
            float(np.vdot(marks, self._pattern(index + self._lead + step))) for step in (-2, 0, 2)
        )
        self._lead += np.clip(4 * (ahead - behind) / max(here, 1e-9), -2, 2)
        turn = turn_between(seen, self.expected).mean()
        if not self._confirmed and self._streak < PROBATION_FRAMES:
            self._roll += rotation + turn / 2  # Angle zero stays that of the first frame.
            return np.zeros(LINES)
        if self.fault and self._streak < PROBATION_FRAMES:
            return np.zeros(LINES)
        self.fault, self._confirmed = "", True
        return rotation + self._filter.update(np.full(LINES, turn))

    def _pattern(self, index: float) -> Array:
        return sample(self._reference.pattern(index), np.arange(LINES) + self._roll)

    def _search(self, marks: Array, index: float) -> None:
        """Move to the place in the whole reference that matches best, at any rotation."""
        count = len(self._reference.patterns)
        places = np.linspace(0, count - 1, min(count // 2, SEARCHED_FRAMES))
        matches = [best_rotation(marks, marks_of(self._reference.pattern(place))) for place in places]
        best = int(np.argmax([correlation for _, correlation in matches]))
        self._lead = places[best] - index
        if not self._confirmed:
            self._roll = float(matches[best][0])

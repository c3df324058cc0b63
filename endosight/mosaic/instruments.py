"""Instruments: what reaches in from the edge of the view, and moves against the tissue.

Motion shows only an instrument's outline. Its inside is filled in from the colours that such motion has had.
"""

from collections import deque

import cv2
import numpy as np

from endosight.arrays import Array

LAGS_FRAMES = (3, 14)
LOG_LIGHT = np.rint(60 * np.log1p(np.arange(256) / 12)).astype(np.uint8)
TO_TINTS = np.array([[0, 0.5, 0, 0], [1, -1, 0, 128], [0, -1, 1, 128]])
"""Half the brightness, which the lamp's spot changes, and two colour ratios, which it does not."""
CHANGE = 8
BINS = [6, 28, 28]
RANGES = [0, 96, 44, 212, 72, 240]
FORGETTING = 0.93
PRIOR_PIXELS = 30
SQUARE = np.ones((3, 3), np.uint8)


class Instruments:
    """Works at half the tracking size."""

    def __init__(self) -> None:
        self._recent: deque[tuple[Array, Array, Array]] = deque(maxlen=max(LAGS_FRAMES))
        """Tints, where they hold, and the homography from the first of this unbroken run."""
        self._moving, self._still = np.zeros((2, *BINS), np.float32)
        self._body = self._moved_before = np.array(0, np.uint8)
        self._count = 0

    def find(self, colour: Array, valid: Array, previous_from_frame: Array | None) -> tuple[Array, Array]:
        """Two masks: what is surely an instrument, and all around it, with the tissue just uncovered."""
        tints = cv2.transform(cv2.LUT(colour, LOG_LIGHT), TO_TINTS)
        from_first = np.eye(3)
        if previous_from_frame is None:
            self._recent.clear()
        elif self._recent:
            from_first = np.linalg.solve(previous_from_frame, self._recent[-1][2])
        self._count += 1
        moving = self._moved(tints, valid, from_first) if self._recent else np.zeros_like(valid)
        self._recent.append((tints, valid, from_first))
        # The two lags take turns, and the short one misses a shaft that slides along itself.
        moving, self._moved_before = moving | self._moved_before, moving
        if not (moving.any() or self._body.any()):
            return moving, moving

        is_foreign = self._moving > self._still + PRIOR_PIXELS
        table = cv2.Mat(is_foreign.astype(np.float32), wrap_channels=False)
        foreign = cv2.calcBackProject([tints], [0, 1, 2], table, RANGES, 255)
        self._body = _reaching(
            cv2.morphologyEx(foreign, cv2.MORPH_CLOSE, SQUARE, iterations=2), moving | self._body
        )
        # Glints break up a shaft of metal, so gaps are closed.
        around = cv2.erode(cv2.dilate(self._body | moving, SQUARE, iterations=8), SQUARE, iterations=5)
        return cv2.dilate(self._body, SQUARE), around

    def _moved(self, tints: Array, valid: Array, from_first: Array) -> Array:
        """Where the frame differs from an earlier one, even allowing for a pixel's error. Learns from it."""
        earlier, was_valid, then_from_first = self._recent[
            -min(LAGS_FRAMES[self._count % 2], len(self._recent))
        ]
        from_then, size = from_first @ np.linalg.inv(then_from_first), valid.shape[::-1]
        earlier = cv2.warpPerspective(earlier, from_then, size, borderMode=cv2.BORDER_REPLICATE)
        shared = valid & cv2.warpPerspective(was_valid, from_then, size, flags=cv2.INTER_NEAREST)
        excess = cv2.max(
            cv2.subtract(tints, cv2.dilate(earlier, SQUARE)), cv2.subtract(cv2.erode(earlier, SQUARE), tints)
        )
        faintly = ~cv2.inRange(excess, (0, 0, 0), (CHANGE,) * 3) & shared
        changed = cv2.morphologyEx(faintly, cv2.MORPH_OPEN, SQUARE)
        whole = cv2.morphologyEx(shared, cv2.MORPH_CLOSE, SQUARE, iterations=5)
        moving = (
            _reaching(
                cv2.dilate(changed, SQUARE, iterations=2) | (whole & ~shared),
                ~cv2.erode(whole, SQUARE, borderValue=0),
            )
            & changed
        )

        # A thin tip counts only if it leads to a shaft.
        moving = _reaching(cv2.dilate(faintly, SQUARE, iterations=2), moving | self._body) & faintly
        # The inside of a slow instrument looks unchanged, but is no evidence of tissue.
        still = shared & ~cv2.dilate(moving | self._body, SQUARE, iterations=4)
        for counts, mask in (self._moving, moving), (self._still, still):
            counts *= FORGETTING
            if mask.any():
                counts += cv2.calcHist([tints], [0, 1, 2], mask, BINS, RANGES)
        return moving


def _reaching(mask: Array, goal: Array) -> Array:
    """The connected parts of `mask` that touch `goal`."""
    if not (touching := (mask & goal) > 0).any():
        return np.zeros_like(mask)
    count, labels = cv2.connectedComponents(mask)
    kept = np.zeros(count, np.uint8)
    kept[labels[touching]] = 255
    return kept.take(labels)

"""Removal of the lines, dots and text that a console burns into its cross-sections."""

import cv2
import numpy as np
from scipy import ndimage

from endosight.arrays import Array
from endosight.oct.scans import grey

OFF_PALETTE = 30
MIN_PIXELS_PER_LEVEL = 20
LEVELS_PER_MARK = 5
"""A mark may outnumber the tissue at a few grey levels, but not at this many in a row."""
WHITE = 250
STILL_FRAMES = 3


class MarkRemover:
    """Marks have colours outside the console's palette, or are brighter than tissue and never move."""

    def __init__(self) -> None:
        self._palette: Array = np.zeros(0, np.uint8)
        self._bright_frames: Array = np.zeros(0, np.uint8)
        self._brightest = 0

    def remove(self, frame: Array) -> Array:
        """The grey frame, with marks filled in from their surroundings. Deeper than 8 bits, it has none."""
        levels = grey(frame)
        if frame.dtype != np.uint8:
            return levels
        if self._bright_frames.shape != levels.shape or self._brightest < 4 * LEVELS_PER_MARK:
            self._learn(frame, levels)
        self._bright_frames = np.minimum(self._bright_frames + 1, STILL_FRAMES) * (levels > self._brightest)
        marked = cv2.compare(self._bright_frames, STILL_FRAMES, cv2.CMP_GE)
        if frame.ndim == 3:
            departure = cv2.absdiff(frame, cv2.applyColorMap(levels, self._palette))
            marked |= ~cv2.inRange(departure, (0, 0, 0), (OFF_PALETTE,) * 3) * (levels <= self._brightest)
        return cv2.inpaint(levels, cv2.dilate(marked, np.ones((3, 3), np.uint8)), 2, cv2.INPAINT_NS)

    def _learn(self, frame: Array, levels: Array) -> None:
        """The range of the tissue's grey levels, and the usual colour of each."""
        counts, every = np.bincount(levels.ravel(), minlength=256), np.arange(256)
        crowded = ndimage.median_filter(counts, 2 * LEVELS_PER_MARK + 1) >= MIN_PIXELS_PER_LEVEL
        common = np.flatnonzero((crowded & (counts > 0)) | (every == counts.argmax()))
        tints = np.array(
            [np.median(np.atleast_3d(frame)[levels == level], axis=0) - level for level in common]
        )
        tints = ndimage.median_filter(tints, (2 * LEVELS_PER_MARK + 1, 1), mode="nearest")
        colours = every[:, None] + np.column_stack([np.interp(every, common, tint) for tint in tints.T])
        self._palette = np.broadcast_to(np.clip(colours, 0, 255)[:, None], (256, 1, 3)).astype(
            np.uint8, order="C"
        )
        self._brightest = min(int(common[-1]) + 2 * LEVELS_PER_MARK, WHITE)
        self._bright_frames = np.full_like(levels, STILL_FRAMES)

"""The lit part of a camera's picture, inside the black surround that scopes and consoles add."""

import cv2
import numpy as np

from endosight.arrays import Array

SIDE_PX = 128
BLACK_LEVEL = 18
MEMORY_FRAMES = 50
RIM_PX = 2


class FieldStop:
    """Learns the field over time, since dark tissue looks like the surround in any one frame."""

    def __init__(self) -> None:
        self._lit = np.zeros((SIDE_PX, SIDE_PX), np.float32)
        self._seen = 0

    def update(self, frame: Array) -> Array:
        """Take a BGR frame. Returns the field as a square mask of 0 and 255 that spans the frame."""
        blue, green, red = cv2.split(cv2.resize(frame, (SIDE_PX, SIDE_PX)))
        lit = np.maximum(np.maximum(blue, green), red) > BLACK_LEVEL
        self._seen += 1
        self._lit += (lit - self._lit) / min(self._seen, MEMORY_FRAMES)

        # Opening drops captions in the surround, and the hull takes in dark tissue: a field is convex.
        often = cv2.morphologyEx((self._lit > 0.25).astype(np.uint8), cv2.MORPH_OPEN, np.ones((5, 5)))
        outlines, _ = cv2.findContours(often, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        field = np.zeros_like(often)
        if outlines:
            cv2.fillConvexPoly(field, cv2.convexHull(max(outlines, key=cv2.contourArea)), 255)
        return cv2.erode(field, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * RIM_PX + 1,) * 2))

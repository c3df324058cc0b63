"""Barrel distortion, which the mosaic learns from its own matches."""

from dataclasses import dataclass

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.camera import pixel_grid
from endosight.mosaic.homography import project, slopes

NEUTRAL_RADIUS = 0.65
"""In half diagonals. Points at this radius stay put, so that the correction has no scale of its own."""


@dataclass(frozen=True)
class Lens:
    """Straightening moves a pixel outwards by the factor `1 + barrel * (radius² - NEUTRAL_RADIUS²)`."""

    shape: tuple[int, ...]
    barrel: float = 0.0

    def straighten(self, points: Array) -> Array:
        """Where a perfect lens would show these pixels (n, 2)."""
        return points + self.barrel * self._shift(points) if self.barrel else points

    def bend(self, straight: Array) -> Array:
        """The inverse of `straighten`."""
        points = straight
        for _ in range(4 if self.barrel else 0):
            points = straight - self.barrel * self._shift(points)
        return points

    def remapping(self) -> tuple[Array, Array]:
        """The maps with which `cv2.remap` straightens a picture."""
        sources = self.bend(pixel_grid(self.shape[1], self.shape[0])).astype(np.float32)
        return cv2.convertMaps(sources.reshape(*self.shape[:2], 2), None, cv2.CV_16SC2)

    def suggestion(self, source: Array, target: Array, homography: Array) -> tuple[float, float]:
        """The barrel that would suit these matches best, and its weight. `homography` fits them now."""
        mapped = project(homography, self.straighten(source))
        moved = project(homography, self.straighten(source) + self._shift(source))
        change = (moved - mapped - self._shift(target)).ravel()
        # Only what no homography can mimic says anything of the lens.
        basis = np.linalg.qr(slopes(mapped / self.shape[1]))[0]
        change -= basis @ (basis.T @ change)
        weight = float(change @ change) + 1e-9
        return self.barrel - float(change @ (mapped - self.straighten(target)).ravel()) / weight, weight

    def _shift(self, points: Array) -> Array:
        middle = (np.array(self.shape[1::-1]) - 1) / 2
        offsets = points - middle
        return offsets * (
            np.square(offsets).sum(axis=1, keepdims=True) / (middle @ middle) - NEUTRAL_RADIUS**2
        )

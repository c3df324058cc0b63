"""The standard view: any camera's picture, resampled so that radius is proportional to angle."""

from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.camera import Camera, pixel_grid

SIDE_PX = 192
HALF_ANGLE_RANGE_RAD = np.radians([32, 68])


class Sight(NamedTuple):
    """One frame as a standard view."""

    colour: Array
    """8-bit BGR."""
    mask: Array
    """255 inside the camera's field."""
    half_angle_rad: float


def view_rays(pixels: Array, half_angle_rad: float, side_px: int) -> Array:
    """Unit rays (n, 3) through pixels (n, 2) of a view whose edges lie at `half_angle_rad`."""
    offsets = (pixels - (side_px - 1) / 2) * (2 * half_angle_rad / side_px)
    angle = np.linalg.norm(offsets, axis=1)
    return np.c_[offsets * np.sinc(angle / np.pi)[:, None], np.cos(angle)]


def look_up(image: Array, half_angle_rad: float, rays: Array, border: int = cv2.BORDER_CONSTANT) -> Array:
    """The values of a float view along unit rays (height, width, 3). By default, NaN outside it."""
    angle = np.arccos(rays[..., 2:].clip(max=1))
    pixels = (
        rays[..., :2] / np.sinc(angle / np.pi) * (len(image) / (2 * half_angle_rad)) + (len(image) - 1) / 2
    )
    x, y = cv2.split(pixels.astype(np.float32))
    return cv2.remap(image.astype(np.float32), x, y, cv2.INTER_LINEAR, borderMode=border, borderValue=np.nan)


@lru_cache(8)
def grid_rays(half_angle_rad: float, side_px: int) -> Array:
    """The ray of every pixel of a view, as (side, side, 3). Callers share the array."""
    return view_rays(pixel_grid(side_px, side_px), half_angle_rad, side_px).reshape(side_px, side_px, 3)


class View:
    """Resamples one camera's frames into the standard view that fits its field."""

    def __init__(self, camera: Camera, field: Array) -> None:
        """`field` is a square mask of the lit part of the frame."""
        size = np.array([camera.width, camera.height])
        lit = (np.argwhere(field)[:, ::-1] + 0.5) / len(field) * size - 0.5
        widest = np.quantile(np.arccos(camera.rays(lit)[:, 2]), 0.98)
        self.half_angle_rad = float(np.clip(widest, *HALF_ANGLE_RANGE_RAD))

        rays = grid_rays(self.half_angle_rad, SIDE_PX).reshape(-1, 3)
        # Past the calibrated field, a lens polynomial may fold back into the picture.
        trusted = np.arccos(rays[:, 2]) < 1.08 * min(widest, self.half_angle_rad)
        pixels = np.full((len(rays), 2), -float(size.max()))
        pixels[trusted] = camera.project(rays[trusted])
        self._share = ((pixels + 0.5) / size).reshape(SIDE_PX, SIDE_PX, 2).astype(np.float32)

        pixels_per_view_pixel = camera.matrix[0, 0] * 2 * self.half_angle_rad / SIDE_PX
        self._halvings = max(0, int(np.log2(pixels_per_view_pixel) + 0.4))

    def resample(self, frame: Array) -> Array:
        """The view of a frame."""
        for _ in range(self._halvings):
            frame = cv2.resize(frame, (frame.shape[1] // 2, frame.shape[0] // 2))
        return self._remap(frame, cv2.INTER_LINEAR)

    def valid(self, field: Array) -> Array:
        """The field's mask, in the view."""
        return self._remap(field, cv2.INTER_NEAREST)

    def _remap(self, image: Array, interpolation: int) -> Array:
        height, width = image.shape[:2]
        x, y = cv2.split(self._share)
        return cv2.remap(image, x * width - 0.5, y * height - 0.5, interpolation)

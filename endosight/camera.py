"""A calibrated camera: rays to pixels and back, in the three ROS distortion models."""

from dataclasses import dataclass

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.errors import InputError

COEFFICIENT_COUNTS = {"plumb_bob": (0, 4, 5), "rational_polynomial": (8,), "equidistant": (4,)}


@dataclass(frozen=True)
class Camera:
    """The content of a `CameraInfo`. Rays are in the optical frame: z forward, x right, y down."""

    width: int
    height: int
    matrix: Array
    model: str
    distortion: Array

    def __post_init__(self) -> None:
        finite = np.isfinite(self.matrix).all() and np.isfinite(self.distortion).all()
        if not finite or min(self.matrix[0, 0], self.matrix[1, 1], self.width, self.height) <= 0:
            raise InputError("the camera is not calibrated: its focal lengths and size must be positive")
        if self.model not in COEFFICIENT_COUNTS:
            raise InputError(f"distortion model {self.model!r} is none of {', '.join(COEFFICIENT_COUNTS)}")
        if len(self.distortion) not in COEFFICIENT_COUNTS[self.model]:
            expected = COEFFICIENT_COUNTS[self.model][-1]
            raise InputError(f"{self.model} takes {expected} coefficients, not {len(self.distortion)}")

    def project(self, rays: Array) -> Array:
        """Pixels (n, 2) of forward rays (n, 3)."""
        lens = cv2.fisheye if self.model == "equidistant" else cv2
        still = np.zeros(3)
        pixels, _ = lens.projectPoints(
            rays.astype(float)[:, None], still, still, self.matrix, self.distortion
        )
        return np.reshape(pixels, (-1, 2))

    def rays(self, pixels: Array) -> Array:
        """Unit rays (n, 3) through pixels (n, 2)."""
        lens = cv2.fisheye if self.model == "equidistant" else cv2
        plane = lens.undistortPoints(pixels.astype(float)[:, None], self.matrix, self.distortion)
        rays = np.c_[plane.reshape(-1, 2), np.ones(len(pixels))]
        return rays / np.linalg.norm(rays, axis=1, keepdims=True)

    def grid_rays(self, width: int) -> Array:
        """The rays (height, width, 3) of this camera's picture, resized to `width`."""
        height = round(width * self.height / self.width)
        pixels = (pixel_grid(width, height) + 0.5) * (self.width / width, self.height / height) - 0.5
        return self.rays(pixels).reshape(height, width, 3)


def pixel_grid(width: int, height: int) -> Array:
    """The x and y of every pixel, row by row, as (height * width, 2)."""
    return np.stack(np.meshgrid(np.arange(width), np.arange(height)), axis=-1).reshape(-1, 2).astype(float)

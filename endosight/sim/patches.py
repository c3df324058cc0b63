"""Pairs of warped, spoilt patches of a picture, with the true homography between them."""

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.mosaic.homography import translation

LEAF_SIZES_PX = (4, 160)


def dead_leaves(rng: np.random.Generator, side_px: int = 900) -> Array:
    """A grey picture of overlapping shapes, which has the statistics of everyday photographs."""
    picture = np.zeros((side_px, side_px), np.uint8)
    for size_px in 1 / rng.uniform(1 / LEAF_SIZES_PX[1], 1 / LEAF_SIZES_PX[0], 9000):
        corners = rng.uniform(0, side_px, 2) + rng.normal(0, size_px, (rng.integers(3, 9), 2))
        cv2.fillConvexPoly(
            picture, cv2.convexHull(corners.astype(np.int32)), int(rng.integers(30, 230)), cv2.LINE_AA
        )
    return picture


def placing(centre: Array, turn_rad: float, zoom: float, side_px: int) -> Array:
    """The homography from a square patch to a picture."""
    cos, sin = np.cos(turn_rad) / zoom, np.sin(turn_rad) / zoom
    return np.array([[cos, -sin, centre[0]], [sin, cos, centre[1]], [0, 0, 1]]) @ translation(
        -side_px / 2, -side_px / 2
    )


def distortion(rng: np.random.Generator, side_px: int) -> Array:
    """A slight shear and keystone of a square patch, about its middle."""
    change = rng.normal(0, 1, (3, 3)) * np.array([[0.025, 0.025, 0]] * 2 + [[0.04 / side_px] * 2 + [0]])
    return (
        translation(side_px / 2, side_px / 2) @ (np.eye(3) + change) @ translation(-side_px / 2, -side_px / 2)
    )


def take(picture: Array, picture_from_patch: Array, side_px: int) -> Array:
    """A float patch of a grey picture, which is mirrored beyond its edges."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = side_px, side_px
    return cv2.warpPerspective(picture, picture_from_patch, size, None, flags, cv2.BORDER_REFLECT).astype(
        np.float32
    )


def spoil(rng: np.random.Generator, patch: Array, severity: float) -> Array:
    """The 8-bit patch with less contrast, other light, blur and noise. `severity` is from 0 to 1."""
    y, x = np.ogrid[-1 : 1 : len(patch) * 1j, -1 : 1 : len(patch) * 1j]
    spot = np.exp(
        -0.6 * severity * rng.random() * ((x - rng.normal(0, 0.4)) ** 2 + (y - rng.normal(0, 0.4)) ** 2)
    )
    contrast = 1 - 0.7 * severity * rng.random()
    patch = (
        (patch.mean() + contrast * (patch - patch.mean()))
        * spot.astype(np.float32)
        * (1 + severity * rng.uniform(-0.5, 0.2))
    )
    patch = 255 * (patch.clip(0) / 255) ** np.float32(np.exp(severity * rng.normal(0, 0.2)))

    streak = np.zeros((11, 11), np.float32)
    reach = np.rint(severity * rng.normal(0, 1.5, 2)).clip(-5, 5).astype(int)
    cv2.line(streak, (5 - reach).tolist(), (5 + reach).tolist(), 1)
    patch = cv2.GaussianBlur(
        cv2.filter2D(patch, -1, streak / streak.sum()), (0, 0), 0.3 + 2 * severity * rng.random()
    )
    grain = cv2.GaussianBlur(rng.standard_normal(patch.shape, np.float32), (3, 3), rng.uniform(0.3, 0.8))
    return cv2.convertScaleAbs((patch + (0.4 + 3 * severity * rng.random()) * grain).clip(0))

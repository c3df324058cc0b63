"""Exposed cortex, and a surgical microscope's sweep over it."""

from collections.abc import Iterator

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.mosaic.homography import translation
from endosight.sim.noise import wander, waves

SCENE_PX = (2000, 1500)
FRAME_PX = (720, 576)
SPEED_PX = 5.0
ARTERY_ABSORBANCE_BGR = (1.0, 1.25, 0.18)
VEIN_ABSORBANCE_BGR = (0.45, 1.0, 0.75)


def cortex(rng: np.random.Generator) -> Array:
    """A BGR picture of pale gyri under trees of arteries and veins."""
    shape = SCENE_PX[::-1]
    sulci = np.exp(-((waves(rng, shape, (900, 900)) / 0.18) ** 2))
    flush = 0.08 * waves(rng, shape, (160, 160)) + 0.035 * waves(rng, shape, (14, 14)) + 0.25 * sulci
    absorbance = flush[..., None] * (1, 1, 0.35)
    for tint, trees, width_px in (ARTERY_ABSORBANCE_BGR, 26, 11), (VEIN_ABSORBANCE_BGR, 5, 28):
        blood = np.zeros(shape, np.uint8)
        for _ in range(trees):
            _grow(rng, blood, rng.uniform(0, SCENE_PX), rng.uniform(0, 2 * np.pi), width_px)
        absorbance += cv2.GaussianBlur(blood, (0, 0), 1.3)[..., None] / 255 * tint
    return np.clip((165, 195, 240) * np.exp(-absorbance), 0, 255).astype(np.uint8)


def _grow(rng: np.random.Generator, blood: Array, start: Array, heading_rad: float, width_px: float) -> None:
    """Draw a meandering vessel, then its two thinner and paler branches."""
    headings = heading_rad + rng.normal(0, 0.16, int(rng.uniform(6, 14) + width_px)).cumsum()
    points = np.vstack([start, start + 7 * np.c_[np.cos(headings), np.sin(headings)].cumsum(axis=0)])
    shade = min(255, 60 + 22 * width_px)
    cv2.polylines(blood, [np.int32(points * 16)], False, shade, max(1, round(width_px)), cv2.LINE_AA, shift=4)
    for side, share in zip(rng.permutation([-1, 1]), (0.82, 0.48), strict=True):
        if width_px * share > 1.3:
            _grow(rng, blood, points[-1], headings[-1] + side * (1.1 - share) * 1.4, width_px * share)


def sweep(rng: np.random.Generator, frames: int) -> Array:
    """Frame-to-scene homographies (frames, 3, 3) along a spiral, with tremor, roll and zoom."""
    room = (np.array(SCENE_PX) - 1.3 * np.array(FRAME_PX)) / 2
    angle = np.sqrt(2 * SPEED_PX * np.arange(frames) / 50 + 4) + rng.uniform(0, 2 * np.pi)
    radius = np.abs(np.sin(0.125 * (angle - angle[0])))
    centre = np.array(SCENE_PX) / 2 + room * radius[:, None] * np.c_[np.cos(angle), np.sin(angle)]
    centre += wander(rng, frames, 10, 2)
    roll, log_zoom = (np.tanh(wander(rng, frames, 400, 2)) * (0.12, 0.1)).T
    cos, sin = np.exp(log_zoom) * np.cos(roll), np.exp(log_zoom) * np.sin(roll)
    poses = np.tile(np.eye(3), (frames, 1, 1))
    poses[:, :2] = np.moveaxis(np.array([[cos, -sin, centre[:, 0]], [sin, cos, centre[:, 1]]]), 2, 0)
    return poses @ translation(-FRAME_PX[0] / 2, -FRAME_PX[1] / 2)


def film(rng: np.random.Generator, scene: Array, poses: Array) -> Iterator[Array]:
    """The BGR frame taken from each pose, with a little vignetting and noise."""
    y, x = np.indices(FRAME_PX[::-1]) - np.array(FRAME_PX[::-1])[:, None, None] / 2
    vignette = (np.cos(np.hypot(x, y) / (2.2 * FRAME_PX[0])) ** 4).astype(np.float32)
    for pose in poses:
        view = cv2.warpPerspective(scene, pose, FRAME_PX, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        light = vignette + 0.01 * rng.standard_normal(vignette.shape, np.float32)
        yield cv2.multiply(view, cv2.merge([light] * 3), dtype=cv2.CV_8U)

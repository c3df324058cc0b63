"""Training pictures for the mosaic's networks: pairs of patches, as the mosaicker would prepare them."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from endosight.arrays import Array
from endosight.images import as_bgr8, local_contrast, shrink
from endosight.io.bags import is_bag
from endosight.io.frames import open_frames, read_picture
from endosight.io.picture_folders import picture_files
from endosight.mosaic.masking import CONTRAST_WINDOW_PX
from endosight.sim import patches
from endosight.sim.cortex import cortex

PROCEDURAL_SCENES = 4
FRAMES_PER_RECORDING = 24
SIZES_PX = (700, 1000, 1500, 2200)
TURN_RAD = np.radians(60)
ZOOM = 1.8


def read_pictures(paths: Sequence[Path]) -> list[Array]:
    """Some BGR frames from all through each recording or picture."""
    pictures = []
    for path in paths:
        if path.is_dir() and not is_bag(path):
            files = picture_files(path)
            pictures += [
                as_bgr8(read_picture(file)) for file in files[:: -(-len(files) // FRAMES_PER_RECORDING)]
            ]
            continue
        frames = open_frames(path)
        every = -(-(frames.count or 3000) // FRAMES_PER_RECORDING)
        pictures += [as_bgr8(frame) for frame, _ in islice(frames, 0, every * FRAMES_PER_RECORDING, every)]
    return pictures


def scenes(rng: np.random.Generator, pictures: Sequence[Array], generic: bool = False) -> list[Array]:
    """Grey pictures at several sizes: procedural ones, and the user's BGR ones."""
    if generic:
        return [patches.dead_leaves(rng) for _ in range(3 * PROCEDURAL_SCENES)]
    found = [shrink(cortex(rng)[..., 1].copy(), SIZES_PX[n % 3]) for n in range(PROCEDURAL_SCENES)]
    for picture in pictures:
        green = picture[..., 1].copy()
        # Small pictures are enlarged only so far, as that adds no detail.
        for scale in {
            min(size / max(green.shape), 1.25)
            for size in rng.permutation(SIZES_PX)[: max(1, 12 // len(pictures))]
        }:
            found.append(
                cv2.resize(
                    green,
                    None,
                    fx=scale,
                    fy=scale,
                    interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_CUBIC,
                )
            )
    return found


def draw_pairs(
    rng: np.random.Generator, found: list[Array], count: int, side_px: int
) -> tuple[Tensor, Tensor, Array, Array]:
    """Detail and tissue mask (2 count, 1, side, side), each patch's homography to its scene, and that scene.

    The second patches of all pairs follow the first ones.
    """
    chosen = rng.integers(len(found), size=count)
    pairs = [
        [(*_prepared(rng, found[n], pose, side_px), pose) for pose in _poses(rng, found[n], side_px)]
        for n in chosen
    ]
    detail, tissue, poses = map(
        np.array, zip(*(pair[side] for side in range(2) for pair in pairs), strict=True)
    )
    return torch.from_numpy(detail)[:, None], torch.from_numpy(tissue > 0)[:, None], poses, np.tile(chosen, 2)


def _poses(rng: np.random.Generator, scene: Array, side_px: int) -> list[Array]:
    size = np.array(scene.shape[::-1])
    for _ in range(10):
        centre = size / 2 + rng.uniform(-1, 1, 2) * (size / 2 - 0.6 * side_px).clip(0)
        if scene[int(centre[1]), int(centre[0])] > 15:  # Not in a black surround.
            break
    turn_rad, zoom, daring = rng.uniform(0, 2 * np.pi), np.exp(rng.normal(0, 0.12)), min(1, rng.uniform(0, 3))
    mirror = np.array([[-1, 0, side_px], [0, 1, 0], [0, 0, 1]]) if rng.random() < 0.5 else np.eye(3)
    change = daring * rng.uniform(-0.5, 0.5, 4) * [TURN_RAD, np.log(ZOOM), 0.35 * side_px, 0.35 * side_px]
    return [
        patches.placing(
            centre + side * change[2:], turn_rad + side * change[0], zoom * np.exp(side * change[1]), side_px
        )
        @ patches.distortion(rng, side_px)
        @ mirror
        for side in (-1, 1)
    ]


def _prepared(rng: np.random.Generator, scene: Array, pose: Array, side_px: int) -> tuple[Array, Array]:
    grey = patches.spoil(rng, patches.take(scene, pose, side_px), rng.random())
    tissue = np.full_like(grey, 255)
    for x, y in rng.integers(side_px, size=(rng.integers(12) * (rng.random() < 0.5), 2)).tolist():
        cv2.circle(tissue, (x, y), int(rng.integers(2, 7)), 0, -1)
    if rng.random() < 0.2:
        ends = rng.integers(side_px, size=(2, 2)).tolist()
        cv2.line(tissue, *ends, 0, int(rng.integers(10, 40)))
    return local_contrast(grey, tissue, CONTRAST_WINDOW_PX), tissue

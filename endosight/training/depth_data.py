"""Training pictures for the depth network: random views of procedural patients."""

from collections.abc import Iterator

import cv2
import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from endosight.arrays import Array
from endosight.localization.depth_net import SIDE_PX
from endosight.localization.lumen_map import LumenMap
from endosight.localization.settings import Organ
from endosight.localization.view import HALF_ANGLE_RANGE_RAD, grid_rays
from endosight.localization.virtual import probe
from endosight.poses import make_pose
from endosight.sim.anatomy import STEP_M, Anatomy, make_anatomy
from endosight.sim.mucosa import Look, render

VIEWS_PER_PATIENT = 800
ORGAN_CYCLE: tuple[Organ, ...] = ("airway", "airway", "colon", "airway")

Sample = tuple[Array, Array, float]
"""An 8-bit BGR view, the logarithm of its ranges, and its half angle."""


def render_samples(rng: np.random.Generator, count: int) -> Iterator[Sample]:
    """`count` views, each with its own pose, lens and look."""
    for patient, first in enumerate(range(0, count, VIEWS_PER_PATIENT)):
        anatomy = make_anatomy(rng, ORGAN_CYCLE[patient % len(ORGAN_CYCLE)])
        lumen = LumenMap.from_mask(anatomy.mask, anatomy.organ)
        for _ in range(min(VIEWS_PER_PATIENT, count - first)):
            pose, radius_m = _random_pose(rng, anatomy, lumen)
            half_angle_rad = rng.uniform(*HALF_ANGLE_RANGE_RAD)
            rays = grid_rays(half_angle_rad, 2 * SIDE_PX)
            colour, range_m = render(lumen, pose, rays.reshape(-1, 3), Look.random(rng, radius_m))
            image, log_range = (
                cv2.resize(np.reshape(values, (*rays.shape[:2], -1)).astype("f4"), (SIDE_PX, SIDE_PX))
                for values in (255 * colour, np.log(range_m))
            )
            yield image.round().astype(np.uint8), log_range.astype(np.float16), half_angle_rad


def _random_pose(rng: np.random.Generator, anatomy: Anatomy, lumen: LumenMap) -> tuple[Array, float]:
    """A pose that looks roughly along the lumen, and the lumen's radius there."""
    # Narrow bronchi far outnumber wide ones, but a scope spends less time in them.
    weights = np.array([len(tube.radius_m) * tube.radius_m.mean() ** 1.5 for tube in anatomy.tubes])
    while True:
        index = rng.choice(len(weights), p=weights / weights.sum())
        tube = anatomy.tubes[index]
        back = rng.integers(len(tube.radius_m))
        radius_m, route = tube.radius_m[-1 - back], anatomy.route_to(index)
        behind = back + int(rng.uniform(0.7, 2.5) * radius_m / STEP_M)
        if behind >= len(route):
            continue
        position_m = route[-1 - behind] + rng.normal(0, 0.27 * radius_m, 3)
        if probe(lumen, position_m[None])[0][0] < 0.3 * radius_m:
            continue
        aim, _ = Rotation.align_vectors([route[-1 - back] - route[-1 - behind]], [[0, 0, 1]])
        tilt = rng.normal(0, rng.choice([0.17, 0.45], p=[0.8, 0.2]), 2)
        turn = Rotation.from_euler("xyz", [*tilt, rng.uniform(0, 2 * np.pi)])
        return make_pose(position_m, aim * turn), radius_m


def make_batch(rng: np.random.Generator, samples: list[Sample]) -> tuple[Tensor, ...]:
    """Colour, validity, rays and log range as (n, channels, h, w), with a new camera fault for each."""
    columns = zip(*(_augment(rng, *sample) for sample in samples), strict=True)
    return tuple(torch.from_numpy(np.array(column, "f4")).permute(0, 3, 1, 2) for column in columns)


def _augment(
    rng: np.random.Generator, image: Array, log_range: Array, half_angle_rad: float
) -> tuple[Array, ...]:
    turns, step = int(rng.integers(4)), rng.choice([-1, 1])
    image, log_range = (np.rot90(array[::step], turns) for array in (image, log_range))
    x, y = np.ogrid[-1 : 1 : SIDE_PX * 1j, -1 : 1 : SIDE_PX * 1j]

    colour = np.ascontiguousarray(image, np.float32) / 255
    colour *= (1 + rng.normal(0, 0.05) * x + rng.normal(0, 0.05) * y)[..., None]
    if rng.random() < 0.25:
        _add_bubbles(rng, colour, x, y)
    if rng.random() < 0.3:
        colour = cv2.GaussianBlur(colour, (5, 5), rng.uniform(0.4, 1.2))
    if rng.random() < 0.08:
        colour[:] = colour.mean(axis=2, keepdims=True)
    haze = 0.25 * rng.random() ** 4
    colour = (colour + haze * (colour.mean(axis=(0, 1)) - colour)) * rng.uniform(0.85, 1.15, 3)
    colour += rng.standard_normal(colour.shape, np.float32) * (0.002 + 0.015 * rng.random() ** 3)

    valid = np.hypot(x - rng.normal(0, 0.02), y - rng.normal(0, 0.02)) < rng.uniform(0.95, 1.08)
    if rng.random() < 0.35:
        valid &= (np.abs(x) < rng.uniform(0.55, 1)) & (np.abs(y) < rng.uniform(0.55, 1))
    return np.clip(colour, 0, 1), valid[..., None], grid_rays(half_angle_rad, SIDE_PX), log_range[..., None]


def _add_bubbles(rng: np.random.Generator, colour: Array, x: Array, y: Array) -> None:
    """Drops and bubbles on the lens: pale discs with a brighter rim, which say nothing of the wall."""
    for _ in range(rng.integers(1, 6)):
        across = np.hypot(x - rng.uniform(-0.9, 0.9), y - rng.uniform(-0.9, 0.9)) / rng.uniform(0.04, 0.25)
        rim = np.exp(-(((across - 1) / rng.uniform(0.1, 0.3)) ** 2))
        opacity = rng.uniform(0, 0.4) * (across < 1) + rng.uniform(0, 0.6) * rim
        colour += opacity[..., None] * (rng.uniform(0.6, 1) - colour)

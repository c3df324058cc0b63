"""Training pictures for the localizer's networks: random views of procedural patients."""

import os
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import cv2
import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor
from torch.utils.data import DataLoader, Dataset

from endosight.arrays import Array
from endosight.localization.depth_net import SIDE_PX
from endosight.localization.lumen_map import LumenMap
from endosight.localization.settings import Organ
from endosight.localization.sightlines import sightlines
from endosight.localization.view import HALF_ANGLE_RANGE_RAD, grid_rays
from endosight.localization.virtual import probe, virtual_view
from endosight.poses import make_pose
from endosight.sim.anatomy import make_anatomy
from endosight.sim.mucosa import random_look, render

VIEWS_PER_PATIENT = 768
ORGAN_CYCLE: tuple[Organ, ...] = ("airway", "colon", "airway", "colon", "airway")
KEPT_PATIENTS = 150
USES_PER_VIEW = 4
RENDERED_PX = 96


class Views(NamedTuple):
    """Standard views, as tensors whose first axis counts them."""

    colour: Tensor
    """(n, 3, h, w), 8-bit BGR."""
    log_range: Tensor
    """(n, 1, h, w)."""
    half_angle_rad: Tensor
    virtual: Tensor
    """(n, 1, h, w), 8-bit: the bare map from the nearest sightline, at about the same roll."""
    place: Tensor
    """(n, 4): that sightline's position, and the lumen's radius there."""


class _Patients(Dataset[Views]):
    """Each item is one patient. Any given lumens take every sixth turn."""

    def __init__(self, seed: int, count: int, lumens: Sequence[LumenMap]) -> None:
        self._seed, self._count, self._lumens = seed, count, lumens

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Views:
        # A seed of two numbers keeps these patients apart from those of `endosight simulate`.
        rng = np.random.default_rng([self._seed, index + 1])
        if self._lumens and index % 6 == 5:
            lumen = self._lumens[int(rng.integers(len(self._lumens)))]
        else:
            organ = ORGAN_CYCLE[index % len(ORGAN_CYCLE)]
            lumen = LumenMap.from_mask(make_anatomy(rng, organ), organ)
        poses = sightlines(lumen)
        radius_m = probe(lumen, poses[:, :3, 3])[0]
        # Narrow bronchi far outnumber wide ones, but a scope spends less time in them.
        weights = radius_m.clip(0) ** (1.5 if lumen.organ == "airway" else 0)
        chosen = rng.choice(len(poses), VIEWS_PER_PATIENT, p=weights / weights.sum())
        half_angle_rad = rng.uniform(*HALF_ANGLE_RANGE_RAD)
        columns = zip(
            *(_view(rng, lumen, poses[n], radius_m[n], half_angle_rad) for n in chosen), strict=True
        )
        return Views(*(torch.from_numpy(np.array(column)) for column in columns))


def simulated_patients(
    seed: int, steps: int, batch_size: int, lumens: Sequence[LumenMap], device: torch.device
) -> Iterator[list[Views]]:
    """For each step of training, the latest patients. The other cores make more of them meanwhile."""
    steps_per_patient = USES_PER_VIEW * VIEWS_PER_PATIENT / batch_size
    count, workers = int(steps / steps_per_patient) + 1, max(len(os.sched_getaffinity(0)) - 1, 1)
    patients = iter(DataLoader(_Patients(seed, count, lumens), batch_size=None, num_workers=workers))
    kept: list[Views] = []
    made = 0
    for step in range(steps):
        while made <= step / steps_per_patient:
            kept, made = [*kept[-KEPT_PATIENTS:], Views(*(t.to(device) for t in next(patients)))], made + 1
        yield kept


def draw(rng: np.random.Generator, patients: list[Views], count: int, each: int) -> Views:
    """`each` views of each of `count` random patients."""
    device = patients[0].colour.device
    rows = torch.from_numpy(np.array([rng.permutation(VIEWS_PER_PATIENT)[:each] for _ in range(count)]))
    picks = zip(rng.integers(len(patients), size=count), rows.to(device), strict=True)
    drawn = [[column[own] for column in patients[patient]] for patient, own in picks]
    return Views(*(torch.cat(column) for column in zip(*drawn, strict=True)))


def _view(
    rng: np.random.Generator, lumen: LumenMap, sightline: Array, radius_m: float, half_angle_rad: float
) -> tuple[Array, ...]:
    sightline = sightline @ make_pose(np.zeros(3), Rotation.from_rotvec([0, 0, rng.uniform(0, 2 * np.pi)]))
    daring = 2.4 if rng.random() < 0.2 else 1.0
    pose = sightline
    for _ in range(10):
        shift_m = rng.normal(
            0, np.array([0.22 * radius_m, 0.22 * radius_m, 0.2 * lumen.voxel_m]) * daring**0.7
        )
        moved = sightline @ make_pose(
            shift_m, Rotation.from_rotvec(rng.normal(0, (0.17 * daring,) * 2 + (0.1,)))
        )
        if probe(lumen, moved[None, :3, 3])[0][0] > 0.15 * radius_m:
            pose = moved
            break
    rays = grid_rays(half_angle_rad, RENDERED_PX)
    colour, range_m = render(lumen, pose, rays.reshape(-1, 3), random_look(rng, radius_m))
    image, log_range = (
        cv2.resize(
            np.reshape(values, (*rays.shape[:2], -1)).astype("f4"),
            (SIDE_PX, SIDE_PX),
            interpolation=cv2.INTER_AREA,
        )
        for values in (255 * colour, np.log(range_m))
    )
    return (
        image.round().astype(np.uint8).transpose(2, 0, 1),
        (log_range - log_range.mean()).astype(np.float16)[None],
        np.array(half_angle_rad, np.float32),
        virtual_view(lumen, sightline, grid_rays(half_angle_rad, SIDE_PX))[None],
        np.r_[sightline[:3, 3], radius_m].astype(np.float32),
    )

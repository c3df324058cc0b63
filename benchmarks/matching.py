"""How often each way of matching fails on hard pairs: faint, blurred, relit, turned and zoomed."""

import os
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.images import halved, local_contrast
from endosight.mosaic.features import Features, features_for
from endosight.mosaic.homography import outline, project, scaling
from endosight.mosaic.masking import CONTRAST_WINDOW_PX
from endosight.sim import patches
from endosight.sim.cortex import cortex

from .mosaic_comparison import methods
from .recordings import SEED

PAIRS = 100
SIDE_PX, SCENE_PX = 576, 2600
TURN_RAD, ZOOMS = np.radians(45), (0.6, 1.6)
FAILURE_PX = 5


def rows() -> Iterator[list[str]]:
    """The table, header first. It has photographs that no network has seen if `ENDOSIGHT_DATA` is set."""
    rng = np.random.default_rng(SEED)
    scenes = {"simulated": cortex(rng)}
    if data := os.environ.get("ENDOSIGHT_DATA"):
        scenes["cortex"] = cv2.imread(str(Path(data, "microscope", "cortex_209.png")))
        scenes["fundus"] = cv2.imread(str(Path(data, "microscope", "fundus_01.jpg")))[300:2040, 880:2620]
    pairs = [
        [_pair(rng, green) for _ in range(PAIRS)]
        for green in (cv2.resize(s[..., 1], (SCENE_PX,) * 2) for s in scenes.values())
    ]
    yield ["Method", "Input", *(f"Failures on {name} (%)" for name in scenes)]
    for name, settings in methods().items():
        inputs = {"sift": ["plain", "local contrast"], "orb": ["plain"], "brisk": ["plain"], "default": []}
        for kind in inputs.get(settings.method, ["local contrast"]):
            features = features_for(settings)
            failures = (
                np.mean([_error_px(features, kind == "plain", *pair) > FAILURE_PX for pair in own])
                for own in pairs
            )
            yield [name, kind, *(f"{100 * share:.0f}" for share in failures)]


def _pair(rng: np.random.Generator, scene: Array) -> tuple[Array, Array, Array]:
    """Two pictures, and the homography from the first to the second."""
    centre, turn_rad = rng.uniform(0.25, 0.75, 2) * SCENE_PX, rng.uniform(0, 2 * np.pi)
    first = patches.placing(centre, turn_rad, 1, SIDE_PX)
    second = patches.placing(
        centre + rng.normal(0, 50, 2), turn_rad + rng.uniform(-1, 1) * TURN_RAD, rng.uniform(*ZOOMS), SIDE_PX
    )
    one, other = (patches.spoil(rng, patches.take(scene, pose, SIDE_PX), 1) for pose in (first, second))
    return one, other, np.linalg.solve(second, first)


def _error_px(features: Features, is_plain: bool, first: Array, second: Array, true: Array) -> float:
    """The mean error of RANSAC's affine transform, at the corners of the first picture's middle half."""
    described = []
    for picture in (first, second) if is_plain else (halved(first), halved(second)):
        mask = np.full_like(picture, 255)
        described.append(
            features.describe(
                picture if is_plain else local_contrast(picture, mask, CONTRAST_WINDOW_PX), mask
            )
        )
    source, target = (project(scaling(1 if is_plain else 2), side) for side in features.match(*described))
    affine = (
        cv2.estimateAffine2D(source, target, ransacReprojThreshold=FAILURE_PX)[0]
        if len(source) >= 3
        else None
    )
    corners = outline(first.shape) / 2 + SIDE_PX / 4
    return (
        np.inf
        if affine is None
        else float(
            np.linalg.norm(
                project(np.vstack([affine, [0, 0, 1]]), corners) - project(true, corners), axis=1
            ).mean()
        )
    )

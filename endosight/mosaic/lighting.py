"""The lamp's spot and each view's exposure, from how the same tissue looks in different views."""

from collections.abc import Sequence

import cv2
import numpy as np
from scipy import sparse

from endosight.arrays import Array
from endosight.camera import pixel_grid
from endosight.mosaic.album import View
from endosight.mosaic.homography import project

SAMPLES_ACROSS = 12
DEGREE = 4
NOISE = 0.03
EXPOSURE_SIGMA = 0.1
SPOT_SIGMAS = np.array([0.5] * 2 + [0.1] * 2 + [0.01] * 12)
"""A spot is nearly round. A straight pan shows only a section of it, so that decides the rest."""
MAX_GAIN = 3.0
FIELD_PX = 24
USABLE_LEVELS = (12, 245)


def gains(views: Sequence[View], poses: Array) -> Array:
    """For each view, a small picture of the factors that even out its light. `poses` are of its `small`."""
    size = np.array(views[0].small.shape[1::-1])
    found = [_samples(view, pose, size) for view, pose in zip(views, poses, strict=True)]
    cells, positions, levels = map(np.concatenate, zip(*found, strict=True))
    owner = np.repeat(np.arange(len(views)), [len(own[0]) for own in found])
    _, cell = np.unique(cells, return_inverse=True)
    exposures = sparse.csr_array((np.ones(len(cell)), (np.arange(len(cell)), owner)), (len(cell), len(views)))
    rows = sparse.hstack([exposures, _shapes(positions, size)], format="csr")
    prior = np.diag((NOISE / np.r_[np.full(len(views), EXPOSURE_SIGMA), SPOT_SIGMAS]) ** 2)

    weight, solution = np.ones(len(cell)), np.zeros(len(prior))
    for _ in range(3 if len(cell) else 0):
        # The tissue's own brightness at each point is unknown too, and is eliminated.
        summing = sparse.csr_array((weight, (cell, np.arange(len(cell)))))
        total, weighted, sums = summing.sum(axis=1), rows.T @ sparse.diags(weight), summing @ rows
        means = sums.T @ sparse.diags(1 / total)
        normal = (weighted @ rows - means @ sums).toarray() + prior
        solution = np.linalg.solve(normal, weighted @ levels - means @ (summing @ levels))
        residual = levels - rows @ solution
        weight = 1 / (1 + ((residual - (summing @ residual / total)[cell]) / NOISE) ** 2)

    spot = _shapes((pixel_grid(FIELD_PX, FIELD_PX) + 0.5) / FIELD_PX, size) @ solution[len(views) :]
    light = solution[: len(views), None] + spot - spot.mean() / 2
    return np.exp(-light).clip(1 / MAX_GAIN, MAX_GAIN).reshape(-1, FIELD_PX, FIELD_PX).astype(np.float32)


def _samples(view: View, pose: Array, size: Array) -> tuple[Array, Array, Array]:
    """A grid's points in a view: their keys, their place in it, and the logarithm of green."""
    spacing = size[0] / SAMPLES_ACROSS
    cells = np.unique(np.rint(project(pose, pixel_grid(24, 20) / (23, 19) * size) / spacing) @ [1, 1j])
    pixels = project(np.linalg.inv(pose), spacing * np.c_[cells.real, cells.imag])
    x, y = pixels.T[:, None].astype(np.float32)
    green, clear = (
        cv2.remap(cv2.blur(image, (5, 5)), x, y, cv2.INTER_LINEAR).ravel()
        for image in (cv2.extractChannel(view.small, 1), view.glance.tissue)
    )
    usable = (clear == 255) & (green > USABLE_LEVELS[0]) & (green < USABLE_LEVELS[1])
    return cells[usable], pixels[usable] / size, np.log(green[usable], dtype=float)


def _shapes(positions: Array, size: Array) -> Array:
    """The round terms, then all terms, of a polynomial about the frame's middle. Positions are 0 to 1."""
    x, y = ((2 * positions - 1) * size / size.max()).T
    terms = [x ** (degree - j) * y**j for degree in range(1, DEGREE + 1) for j in range(degree + 1)]
    return np.column_stack([x**2 + y**2, (x**2 + y**2) ** 2, *terms])

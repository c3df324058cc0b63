"""A catheter OCT pullback through a layered vessel wall, with non-uniform rotation."""

from collections.abc import Iterator

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.sim.noise import wander, waves

SHEATH_WALLS = ((0.075, 0.5), (0.11, 0.3), (0.135, 0.6))
"""Depth, as a share of the A-line, and reflectivity."""
DYNAMIC_RANGE = 2.6
"""Decades of intensity between black and white."""
TEXTURE_SHAPE = (64, 256, 64)


def twisting_angles(rng: np.random.Generator, frames: int, lines: int, precession_rad: float) -> Array:
    """The true angle (frames, lines) of each A-line.

    The drive shaft winds up slowly, and rings at a few frequencies whose strength comes and goes.
    """
    turns = np.arange(frames * lines) / lines
    slow = wander(rng, frames + 1, max(frames / 3, 30))[:, 0]
    error = np.interp(turns, np.arange(frames + 1), precession_rad * slow / np.ptp(slow))
    for cycles_per_turn in rng.uniform((0.2, 0.7, 1.4, 2.6), (0.45, 1.3, 2.3, 3.7)):
        strength = [np.interp(turns, np.arange(frames + 1), part) for part in wander(rng, frames + 1, 5, 2).T]
        phase = 2 * np.pi * cycles_per_turn * turns
        error += 0.035 / (0.6 + cycles_per_turn) * (strength[0] * np.sin(phase) + strength[1] * np.cos(phase))
    return np.arange(lines) * (2 * np.pi / lines) + error.reshape(frames, lines)


def scans(rng: np.random.Generator, angles_rad: Array, samples: int, sliding_sheath: bool) -> Iterator[Array]:
    """8-bit polar B-scans, taken at `angles_rad`. In an internal pullback, the sheath slides past too."""
    frames, around = len(angles_rad), TEXTURE_SHAPE[1]
    wall = 0.36 + 0.07 * np.clip(waves(rng, (frames + 200, around), (140, around / 1.2)), -2.3, 3)
    intima = 0.09 * np.exp(0.35 * waves(rng, (frames + 200, around), (80, around / 4)))
    scratches = np.exp(0.45 * waves(rng, (frames + 50, around, 3), (25, 9, 0)))
    plaque = waves(rng, TEXTURE_SHAPE, (6, 16, 8))
    wire_rad = rng.uniform(0, 2 * np.pi) + 0.3 * wander(rng, frames, 250)[:, 0]
    depth = np.linspace(0, 1, samples, dtype=np.float32)
    rings = np.array([shine * np.exp(-(((depth - at) / 0.005) ** 2)) for at, shine in SHEATH_WALLS], "f4")

    for k, angles in enumerate(angles_rad):
        rows = (angles * around / (2 * np.pi) % around).astype(np.float32)
        below = depth - _at(wall[k], rows)
        slab, share = divmod(k / 6, 1)
        texture = sum(w * plaque[(int(slab) + i) % len(plaque)] for i, w in enumerate((1 - share, share)))
        mottle = _at(np.asarray(texture, np.float32), rows, below * 120)
        media = 1 - 0.8 * np.exp(-(((below - _at(intima[k], rows)) / 0.018) ** 2))
        tissue = (
            np.clip(below * samples / 2, 0, 1) * media * np.exp(0.45 * mottle - 14 * np.maximum(below, 0))
        )

        off_wire = np.abs(np.angle(np.exp(1j * (angles - wire_rad[k]))))[:, None].astype(np.float32)
        behind_wire = np.clip((0.13 - off_wire) * 40, 0, 1)
        wire = behind_wire * np.exp(-(((depth - 0.18 - off_wire**2) / 0.006) ** 2))
        sheath = _at(scratches[k if sliding_sheath else 0], rows) @ rings
        intensity = 0.45 * tissue * (1 - behind_wire) + wire + sheath + 10**-DYNAMIC_RANGE * 1.5
        intensity *= cv2.blur(rng.standard_exponential(intensity.shape, np.float32), (2, 2))
        yield np.clip(255 * (1 + np.log10(intensity + 1e-9) / DYNAMIC_RANGE), 0, 255).astype(np.uint8)


def _at(image: Array, rows: Array, columns: Array | None = None) -> Array:
    """Sample an image that is periodic in both axes."""
    image = image.reshape(len(image), -1).astype(np.float32)
    if columns is None:
        columns = np.tile(np.arange(image.shape[1]), (len(rows), 1))
    y = np.repeat(rows[:, None], columns.shape[1], axis=1)
    return cv2.remap(image, columns.astype(np.float32), y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

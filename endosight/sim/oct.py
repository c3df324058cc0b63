"""Catheter OCT of a layered vessel wall or a flat ruler, with non-uniform rotation."""

from collections.abc import Callable, Iterator
from typing import Literal

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.sim.noise import wander, waves

SHEATH_WALLS = ((0.075, 0.5), (0.11, 0.3), (0.135, 0.6))
"""Depth, as a share of the A-line, and reflectivity."""
SHEATH_FRAMES = 2048
DYNAMIC_RANGE = 2.6
"""Decades of intensity between black and white."""
AROUND = 256
TEXTURE_SHAPE = (64, AROUND, 64)

Scene = Literal["vessel", "wide", "still", "ruler"]
"""A wide lumen is partly out of the beam's reach. In a still one, the catheter does not advance."""
Reflector = Callable[[int, Array, Array], Array]
"""The intensity (lines, samples) of a frame, given its index, its angles and the samples' depths."""


def twisting_angles(
    rng: np.random.Generator, frames: int, lines: int, precession_rad: float, sticks_per_turn: float = 0
) -> Array:
    """The true angle (frames, lines) of each A-line.

    The drive shaft winds up slowly, and rings at a few frequencies whose strength comes and goes. With
    friction, it also sticks for a moment and then catches up.
    """
    turns = np.arange(frames * lines) / lines
    slow = wander(rng, frames + 1, max(frames / 3, 30))[:, 0]
    error = np.interp(turns, np.arange(frames + 1), precession_rad * slow / np.ptp(slow))
    for cycles_per_turn in rng.uniform((0.2, 0.7, 1.4, 2.6), (0.45, 1.3, 2.3, 3.7)):
        strength = [np.interp(turns, np.arange(frames + 1), part) for part in wander(rng, frames + 1, 5, 2).T]
        phase = 2 * np.pi * cycles_per_turn * turns
        error += 0.035 / (0.6 + cycles_per_turn) * (strength[0] * np.sin(phase) + strength[1] * np.cos(phase))
    lag = np.zeros_like(error)
    for start in rng.integers(len(lag), size=round(sticks_per_turn * frames)):
        stuck = int(lines * rng.uniform(0.015, 0.05))
        spell = lag[start : start + 2 * stuck]
        shape = (
            np.sin(np.linspace(0, np.pi, 2 * stuck)) ** 2 * rng.uniform(0.3, 0.5) * stuck * 2 * np.pi / lines
        )
        np.maximum(spell, shape[: len(spell)], out=spell)
    return np.arange(lines) * (2 * np.pi / lines) + (error - lag).reshape(frames, lines)


def scans(
    rng: np.random.Generator,
    angles_rad: Array,
    samples: int,
    sliding_sheath: bool,
    scene: Scene = "vessel",
    catheter: int = 0,
) -> Iterator[Array]:
    """8-bit polar B-scans, taken at `angles_rad`. In an internal pullback, the sheath slides past too."""
    depth = np.linspace(0, 1, samples, dtype=np.float32)
    sheath = _sheath(np.random.default_rng([catheter, SHEATH_FRAMES]))
    outside = _ruler if scene == "ruler" else _vessel(rng, len(angles_rad), wide=scene == "wide")
    for k, angles in enumerate(angles_rad):
        tissue = outside(0 if scene == "still" else k, angles, depth)
        yield _speckled(rng, tissue, sheath(k if sliding_sheath else 0, angles, depth))


class Catheter:
    """Scans a wall of any shape. Its sheath moves with it, as in a robotic pullback."""

    def __init__(self, rng: np.random.Generator, samples: int) -> None:
        self._rng, self._depth = rng, np.linspace(0, 1, samples, dtype=np.float32)
        self._sheath, self._plaque = _sheath(rng), waves(rng, TEXTURE_SHAPE, (6, 16, 8))

    def scan(self, angles_rad: Array, wall: Array, along: float) -> Array:
        """`wall` is each A-line's share that is lumen, and `along` the place, in the texture's own steps."""
        below = self._depth - np.maximum(wall, SHEATH_WALLS[-1][0] + 0.01, dtype="f4")[:, None]
        tissue = 0.45 * _tissue(self._plaque, along, angles_rad, below)
        return _speckled(self._rng, tissue, self._sheath(0, angles_rad, self._depth))


def _speckled(rng: np.random.Generator, outside: Array, sheath: Array) -> Array:
    intensity = outside + 10**-DYNAMIC_RANGE * 1.5 + sheath
    intensity *= cv2.blur(rng.standard_exponential(intensity.shape, np.float32), (2, 2))
    return np.clip(255 * (1 + np.log10(intensity + 1e-9) / DYNAMIC_RANGE), 0, 255).astype(np.uint8)


def _tissue(plaque: Array, along: float, angles: Array, below: Array) -> Array:
    """The reflectivity at these depths below the wall's surface."""
    slab, share = divmod(along, 1)
    texture = sum(w * plaque[(int(slab) + i) % len(plaque)] for i, w in enumerate((1 - share, share)))
    mottle = _at(np.asarray(texture, np.float32), angles, below * 120)
    return np.clip(below * below.shape[1] / 2, 0, 1) * np.exp(0.45 * mottle - 14 * np.abs(below))


def _sheath(rng: np.random.Generator) -> Reflector:
    scratches = np.exp(0.45 * waves(rng, (SHEATH_FRAMES, AROUND, 3), (25, 9, 0)))

    def reflect(k: int, angles: Array, depth: Array) -> Array:
        rings = np.array([shine * np.exp(-(((depth - at) / 0.005) ** 2)) for at, shine in SHEATH_WALLS], "f4")
        return _at(scratches[k % SHEATH_FRAMES], angles) @ rings

    return reflect


def _vessel(rng: np.random.Generator, frames: int, wide: bool) -> Reflector:
    wall = 0.36 + 0.07 * np.clip(waves(rng, (frames + 200, AROUND), (140, AROUND / 1.2)), -2.3, 3)
    intima = 0.09 * np.exp(0.35 * waves(rng, (frames + 200, AROUND), (80, AROUND / 4)))
    plaque = waves(rng, TEXTURE_SHAPE, (6, 16, 8))
    wire_rad = rng.uniform(0, 2 * np.pi) + 0.3 * wander(rng, frames, 250)[:, 0]

    def reflect(k: int, angles: Array, depth: Array) -> Array:
        # In a wide lumen, the far wall lies beyond the last sample.
        far = 0.8 * wide * np.maximum(np.cos(angles - 0.004 * k, dtype="f4"), 0)[:, None] ** 0.7
        below = depth - _at(wall[k], angles) - far
        media = 1 - 0.8 * np.exp(-(((below - _at(intima[k], angles)) / 0.018) ** 2))
        tissue = media * _tissue(plaque, k / 6, angles, below)

        off_wire = np.abs(np.angle(np.exp(1j * (angles - wire_rad[k]))))[:, None].astype(np.float32)
        behind_wire = np.clip((0.13 - off_wire) * 40, 0, 1)
        wire = behind_wire * np.exp(-(((depth - 0.18 - off_wire**2) / 0.006) ** 2))
        return 0.45 * tissue * (1 - behind_wire) + wire

    return reflect


def _ruler(k: int, angles: Array, depth: Array) -> Array:
    """A matt plate that faces the angle 1 rad, and is not quite parallel to the catheter."""
    facing = np.maximum(np.cos(angles - 1, dtype="f4"), 1e-3)[:, None]
    below = depth - np.float32(0.3 + 0.06 * np.sin(k / 300)) / facing
    return 0.6 * facing * np.clip(below * len(depth) / 2, 0, 1) * np.exp(-60 * np.abs(below))


def _at(image: Array, angles: Array, columns: Array | None = None) -> Array:
    """Sample an image that is periodic in both axes, and whose rows make one turn."""
    image = image.reshape(len(image), -1).astype(np.float32)
    if columns is None:
        columns = np.tile(np.arange(image.shape[1]), (len(angles), 1))
    rows = (angles * AROUND / (2 * np.pi) % AROUND).astype(np.float32)
    y = np.repeat(rows[:, None], columns.shape[1], axis=1)
    return cv2.remap(image, columns.astype(np.float32), y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP)

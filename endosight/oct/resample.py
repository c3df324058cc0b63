"""Moving A-lines between the order in which they were taken and the angles at which they belong.

A `shift` holds, for each of `LINES` evenly timed samples of one turn, how far the beam was ahead of its
nominal angle, in units of one such sample.
"""

import numba
import numpy as np

from endosight.arrays import Array
from endosight.kernels import kernel

IMAGE_TYPES = [numba.types.Array(t, 2, "C", readonly=True) for t in (numba.u1, numba.u2, numba.i2, numba.f4)]
MIN_SPEED = 0.02
"""The beam may nearly stall, but never turns back."""


@kernel("(f8[::1], i8)")
def positions_of(shift: Array, lines: int) -> Array:
    """The row, in a true image of `lines` rows, at which each of as many A-lines was taken."""
    positions, scale = np.empty(lines), lines / len(shift)
    for row in range(lines):
        at = (row + 0.5) / scale - 0.5
        knot = min(int(at), len(shift) - 2)
        position = row + scale * (shift[knot] + (at - knot) * (shift[knot + 1] - shift[knot]))
        positions[row] = max(position, positions[row - 1] + MIN_SPEED) if row else position
    return positions


def place(rows: Array, positions: Array, background: Array) -> Array:
    """Lay rows at their rising positions. Where a turn falls short of 360 degrees, `background` shows."""
    sources = _sources(positions)
    placed, missed = sample(rows, sources), sources < 0
    placed[missed] = background[missed]
    return placed


def sample(image: Array, positions: Array) -> Array:
    """The image's rows at fractional positions, wrapping around, in the image's type."""
    out = np.empty((len(positions), image.shape[1]), image.dtype)
    _blend_rows(np.ascontiguousarray(image), positions, 0.0 if image.dtype.kind == "f" else 0.5, out)
    return out


@kernel("(f8[::1], f8[::1])")
def around(values: Array, positions: Array) -> Array:
    """A periodic profile's values at fractional positions."""
    out = np.empty_like(positions)
    for i in range(len(positions)):
        below = int(np.floor(positions[i]))
        first, second = values[below % len(values)], values[(below + 1) % len(values)]
        out[i] = first + (positions[i] - below) * (second - first)
    return out


@kernel("(f8[::1], f8[::1])")
def profile(values: Array, positions: Array) -> Array:
    """The periodic profile that has `values` at rising `positions`. In an overlap, the newer end counts."""
    lines = len(values)
    out, row, last = np.empty(lines), 0, int(np.floor(positions[-1] + 0.5))
    for target in range(last - lines + 1, last + 1):
        while row < lines - 2 and positions[row + 1] < target:
            row += 1
        share = min(max((target - positions[row]) / (positions[row + 1] - positions[row]), 0.0), 1.0)
        out[target % lines] = values[row] + share * (values[row + 1] - values[row])
    return out


@kernel("(f8[::1],)")
def _sources(positions: Array) -> Array:
    """For each row of the true image, the fractional row that was taken there, or -1."""
    lines = len(positions)
    sources = profile(np.arange(lines).astype(np.float64), positions)
    for target in range(int(np.floor(positions[-1] + 0.5)) - lines + 1, int(np.ceil(positions[0] - 0.5))):
        sources[target % lines] = -1
    return sources


@kernel([(kind, numba.f8[::1], numba.f4, kind.dtype[:, ::1]) for kind in IMAGE_TYPES])
def _blend_rows(image: Array, positions: Array, rounding: float, out: Array) -> None:
    for i in range(len(positions)):
        below = int(np.floor(positions[i]))
        share = np.float32(positions[i] - below)
        first, second, row = image[below % len(image)], image[(below + 1) % len(image)], out[i]
        for z in range(len(row)):
            row[z] = np.float32(first[z]) * (np.float32(1) - share) + np.float32(second[z]) * share + rounding

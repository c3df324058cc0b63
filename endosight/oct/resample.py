"""Moving A-lines between the order in which they were taken and the angles at which they belong.

A `shift` holds, for each of `LINES` evenly timed samples of one turn, how far the beam was ahead of its
nominal angle, in units of one such sample.
"""

import numba
import numpy as np

from endosight.arrays import Array

MIN_SPEED = 0.02
"""The beam may nearly stall, but never turns back."""


def positions_of(shift: Array, lines: int) -> Array:
    """The row, in a true image of `lines` rows, at which each of as many A-lines was taken."""
    scale = lines / len(shift)
    knots = (np.arange(-1, len(shift) + 1) + 0.5) * scale - 0.5
    extended = np.r_[2 * shift[0] - shift[1], shift, 2 * shift[-1] - shift[-2]]
    rows = np.arange(lines)
    creep = MIN_SPEED * rows
    return np.maximum.accumulate(rows + scale * np.interp(rows, knots, extended) - creep) + creep


def place(rows: Array, positions: Array, background: Array) -> Array:
    """Lay rows at their positions. Where a turn falls short of 360 degrees, `background` shows."""
    lines = len(rows)
    # Of a turn that overlaps itself, the newer end is kept.
    wanted = positions[-1] + 0.5 - (positions[-1] + 0.5 - np.arange(lines)) % lines
    placed = sample(rows, np.interp(wanted, positions, np.arange(lines)))
    missed = wanted < positions[0] - 0.5
    placed[missed] = background[missed]
    return placed


def sample(image: Array, positions: Array) -> Array:
    """The image's rows at fractional positions, wrapping around, in the image's type."""
    out = np.empty((len(positions), image.shape[1]), image.dtype)
    _blend_rows(np.ascontiguousarray(image), positions, 0.0 if image.dtype.kind == "f" else 0.5, out)
    return out


def around(values: Array, positions: Array) -> Array:
    """A periodic profile's values at fractional positions."""
    return np.interp(positions % len(values), np.arange(len(values) + 1), np.append(values, values[0]))


def profile(values: Array, positions: Array) -> Array:
    """The periodic profile that has `values` at `positions`."""
    return np.interp(np.arange(len(values)), positions, values, period=len(values))


_SIGNATURES = [
    (numba.types.Array(kind, 2, "C", readonly=True), numba.f8[::1], numba.f4, kind[:, ::1])
    for kind in (numba.u1, numba.u2, numba.f4)
]


@numba.njit(_SIGNATURES, cache=True, fastmath=True, nogil=True)
def _blend_rows(image: Array, positions: Array, rounding: float, out: Array) -> None:
    for i in range(len(positions)):
        below = int(np.floor(positions[i]))
        share = np.float32(positions[i] - below)
        first, second = image[below % len(image)], image[(below + 1) % len(image)]
        for z in range(len(first)):
            out[i, z] = (
                np.float32(first[z]) * (np.float32(1) - share) + np.float32(second[z]) * share + rounding
            )

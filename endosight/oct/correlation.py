"""How well each A-line of a frame matches each nearby A-line of another.

In a map, `[i, j]` pairs line `i` of the new frame with line `i + centre + j - width // 2` of the old one.
"""

import numpy as np
from scipy import fft

from endosight.arrays import Array
from endosight.kernels import kernel
from endosight.oct.rows import blur_lines, row_dots

BLOCK_LINES = 32
PEARSON_WIDTH = 64
PATCH_LINES = 3


@kernel("(f4[:, ::1], f4[:, ::1], i8, i8)")
def correlation_map(new: Array, old: Array, centre: int, width: int) -> Array:
    """The lines' dot products: the band of a matrix product, taken a block at a time."""
    out, rows = (
        np.empty((len(new), width), np.float32),
        np.empty((len(new) + width, old.shape[1]), np.float32),
    )
    for i in range(len(rows)):
        row = old[(i + centre - width // 2) % len(old)]
        for z in range(len(row)):
            rows[i, z] = row[z]
    for first in range(0, len(new), BLOCK_LINES):
        products = new[first : first + BLOCK_LINES] @ rows[first : first + BLOCK_LINES + width].T
        for i in range(len(products)):
            band = products[i, i:]
            for j in range(width):
                out[first + i, j] = band[j]
    return out


@kernel("(f4[::1], i8, i8)")
def band_of(values: Array, centre: int, width: int) -> Array:
    """A value per line of the old frame, laid out as a map."""
    out = np.empty((len(values), width), np.float32)
    ring = values[(np.arange(len(values) + width) + centre - width // 2) % len(values)]
    for i in range(len(values)):
        for j in range(width):
            out[i, j] = ring[i + j]
    return out


def likelihood_map(new: Array, expected: Array, centre: int, width: int) -> Array:
    """The log likelihood of each pairing, for noise of unit variance."""
    halved_energy = band_of(row_dots(expected, expected) / 2, centre, width)
    return correlation_map(new, expected, centre, width) - halved_energy


def pearson_map(new: Array, old: Array, centre: int) -> Array:
    """Pearson's coefficient between patches of a few lines."""

    def moments(rows: Array) -> tuple[Array, Array]:
        raw = np.column_stack([rows.mean(axis=1), row_dots(rows, rows) / rows.shape[1]])
        mean, square = blur_lines(raw, PATCH_LINES).T.copy()
        return mean, np.maximum(square - mean**2, 0)

    (new_mean, new_variance), (old_mean, old_variance) = moments(new), moments(old)
    product = blur_lines(correlation_map(new, old, centre, PEARSON_WIDTH), PATCH_LINES) / new.shape[1]
    covariance = product - new_mean[:, None] * band_of(old_mean, centre, PEARSON_WIDTH)
    variances = new_variance[:, None] * band_of(old_variance, centre, PEARSON_WIDTH)
    return np.clip(covariance / np.sqrt(variances + 1e-6), -1, 1)


def best_rotation(new: Array, old: Array) -> tuple[int, float]:
    """The roll of `new`, within half a turn either way, that best matches `old`, and their correlation."""
    products = fft.irfft((fft.rfft(old, axis=0) * fft.rfft(new, axis=0).conj()).sum(axis=1))
    half = len(new) // 2
    correlation = products.max() / (np.linalg.norm(new) * np.linalg.norm(old) + 1e-12)
    return int(products.argmax() + half) % len(new) - half, float(correlation)

"""How well each A-line of a frame matches each nearby A-line of another."""

import numpy as np
from scipy import fft

from endosight.arrays import Array


def correlation_map(new: Array, old: Array, centre: int, reach: int) -> Array:
    """`map[i, j] = new[i] . old[i + centre + j - reach]`, wrapping around."""
    lines = len(new)
    products = new @ old.take(np.arange(-reach, lines + reach) + centre, axis=0, mode="wrap").T
    rows = np.arange(lines)[:, None]
    return products[rows, rows + np.arange(2 * reach + 1)]


def best_rotation(new: Array, old: Array) -> tuple[int, float]:
    """The roll of `new`, within half a turn either way, that best matches `old`, and their correlation."""
    products = fft.irfft((fft.rfft(old, axis=0) * fft.rfft(new, axis=0).conj()).sum(axis=1))
    half = len(new) // 2
    correlation = products.max() / (np.linalg.norm(new) * np.linalg.norm(old) + 1e-12)
    return int(products.argmax() + half) % len(new) - half, float(correlation)

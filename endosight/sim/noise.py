"""Band-limited random signals."""

from collections.abc import Sequence

import numpy as np
from scipy import fft

from endosight.arrays import Array


def waves(rng: np.random.Generator, shape: Sequence[int], wavelengths: Sequence[float]) -> Array:
    """A periodic random field of unit variance, smooth below one wavelength (in samples) per axis.

    An axis whose wavelength is zero holds independent signals.
    """
    frequencies = [*map(fft.fftfreq, shape[:-1]), fft.rfftfreq(shape[-1])]
    axes = np.meshgrid(*frequencies, indexing="ij", sparse=True)
    radius_squared = sum((axis * length) ** 2 for axis, length in zip(axes, wavelengths, strict=True))
    spectrum = fft.rfftn(rng.standard_normal(shape, np.float32)) / (1 + radius_squared) ** 3
    field = fft.irfftn(spectrum, shape)
    return ((field - field.mean()) / field.std()).astype(np.float32)


def wander(rng: np.random.Generator, count: int, wavelength: float, channels: int = 1) -> Array:
    """Smooth signals (count, channels) of about unit variance that do not return to their start."""
    return waves(rng, (count + int(8 * wavelength), channels), (wavelength, 0))[:count].astype(float)

"""Arithmetic on small float32 images of (lines, bins), for which NumPy's overhead outweighs the work."""

import numpy as np

from endosight.arrays import Array
from endosight.kernels import kernel


@kernel("(f4[:, ::1], i8)")
def blur_lines(image: Array, count: int) -> Array:
    """The mean over an odd `count` of neighbouring lines, mirrored at the ends."""
    out, total = np.empty_like(image), np.zeros(image.shape[1], np.float32)
    half, last, share = count // 2, len(image) - 1, np.float32(1 / count)
    for i in range(-half - 1, half):
        total += image[abs(i)]
    for i in range(len(image)):
        entering, leaving = image[last - abs(last - i - half)], image[abs(i - half - 1)]
        for z in range(len(total)):
            total[z] += entering[z] - leaving[z]
            out[i, z] = total[z] * share
    return out


@kernel("(f4[:, ::1],)")
def mean_line(image: Array) -> Array:
    """The mean of all lines."""
    total = np.zeros(image.shape[1], np.float32)
    for i in range(len(image)):
        for z in range(len(total)):
            total[z] += image[i, z]
    return total / np.float32(len(image))


@kernel("(f4[:, ::1], f4[:, ::1])")
def row_dots(first: Array, second: Array) -> Array:
    """The dot product of each pair of lines, over as many bins as `first` has."""
    dots = np.empty(len(first), np.float32)
    for i in range(len(first)):
        total = np.float32(0)
        for z in range(first.shape[1]):
            total += first[i, z] * second[i, z]
        dots[i] = total
    return dots

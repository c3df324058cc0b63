"""A B-scan reduced to what shows its rotation."""

import numba
import numpy as np

from endosight.arrays import Array
from endosight.kernels import kernel
from endosight.oct.resample import IMAGE_TYPES
from endosight.oct.rows import blur_lines, mean_line

LINES = 256
"""All matching is done at this angular resolution, whatever the scan's."""
BIN_EDGES = np.r_[np.linspace(0, 0.25, 48, endpoint=False), np.linspace(0.25, 1, 49)]
"""As shares of an A-line. The first quarter, with the sheath's fine walls, gets as many bins as the rest."""
BIN_WIDTHS = np.diff(BIN_EDGES).astype(np.float32)
BINS = len(BIN_WIDTHS)
HIGH_PASS_LINES = 11
CLIP = 1.8
SHADOW_LINES = 8
SHADOW_STEP = 0.9
"""Where nearby lines differ by this share of the usual brightness, a shadow begins or ends."""


def bin_scan(scan: Array) -> Array:
    """Average a scan down to (LINES, BINS), in float32."""
    return _bin(np.ascontiguousarray(scan))


def bins_within(share: float) -> int:
    """How many bins cover this share of an A-line."""
    return int(BIN_EDGES.searchsorted(share))


def describe(binned: Array, sheath_bins: int) -> Array:
    """Angular texture as (LINES, BINS), equally strong at every depth and angle."""
    return _texture(_level(np.sqrt(binned - binned.min()), sheath_bins))


@kernel([(kind,) for kind in IMAGE_TYPES])
def _bin(scan: Array) -> Array:
    binned, line = np.empty((LINES, BINS), np.float32), np.empty(scan.shape[1], np.float32)
    edges, scale = np.round(BIN_EDGES * len(line)).astype(np.uint32), len(scan) / LINES
    stops = np.maximum(edges[1:], edges[:-1] + numba.uint32(1))
    shares = (1 / (stops - edges[:-1])).astype(np.float32)
    for i in range(LINES):
        low, high = i * scale, (i + 1) * scale
        line[:] = 0
        for row in range(int(low), int(np.ceil(high))):
            share = np.float32((min(row + 1, high) - max(row, low)) / scale)
            for z in range(len(line)):
                line[z] += share * np.float32(scan[row, z])
        for b in range(BINS):
            total = np.float32(0)
            for z in range(edges[b], stops[b]):
                total += line[z]
            binned[i, b] = total * shares[b]
    return binned


@kernel("(f4[:, ::1], i8)")
def _level(levels: Array, sheath_bins: int) -> Array:
    """Give each line's tissue zero mean and unit length. One that is far weaker than the rest stays weak."""
    energy = np.zeros(LINES, np.float32)
    for i in range(LINES):
        tissue = levels[i, sheath_bins:]
        total = squares = np.float32(0)
        for z in range(len(tissue)):
            total += tissue[z]
        for z in range(len(tissue)):
            tissue[z] -= total / np.float32(len(tissue))
            squares += tissue[z] * tissue[z]
        energy[i] = squares
    scales = 1 / np.sqrt(energy + np.float32(0.01 * energy.mean() + 1e-12))
    for i in range(LINES):
        tissue = levels[i, sheath_bins:]
        for z in range(len(tissue)):
            tissue[z] *= scales[i]
    return levels


@kernel("(f4[:, ::1], i8)")
def off_shadows(binned: Array, sheath_bins: int) -> Array:
    """A weight per line, which falls to zero around the edges of shadows."""
    widths = BIN_WIDTHS * (np.arange(BINS) >= sheath_bins)
    brightness = binned @ (widths / widths.sum())
    # Weighted by itself, the usual brightness is the tissue's, however few lines reach any.
    brightness = np.maximum(brightness - mean_line(binned)[sheath_bins:].min(), 0)
    usual = brightness @ brightness / (brightness.sum() + 1e-9)
    weights = np.empty(LINES, np.float32)
    for i in range(LINES):
        darkest = brightest = brightness[i]
        for j in range(i - SHADOW_LINES, i + SHADOW_LINES + 1):
            darkest, brightest = min(darkest, brightness[j % LINES]), max(brightest, brightness[j % LINES])
        weights[i] = min(max(3 * (SHADOW_STEP - (brightest - darkest) / (usual + 1e-9)), 0), 1)
    return weights


@kernel("(f4[:, ::1],)")
def _texture(levels: Array) -> Array:
    """Rings that all lines share would swamp the correlation, as would the lumen's bright, moving wall."""
    detail = levels - blur_lines(levels, HIGH_PASS_LINES)
    strength = np.abs(detail)
    usual, floor = blur_lines(strength, HIGH_PASS_LINES), np.float32(0.05) * mean_line(strength)
    for i in range(LINES):
        for z in range(BINS):
            x = detail[i, z] / (np.float32(CLIP) * (usual[i, z] + floor[z] + np.float32(1e-5)))
            x = min(max(x, np.float32(-3)), np.float32(3))
            detail[i, z] = (
                x * (np.float32(27) + x * x) / (np.float32(27) + np.float32(9) * x * x)
            )  # About tanh.
    return detail

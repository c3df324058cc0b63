"""The lumen's wall in a stabilized B-scan, as points around the probe."""

import cv2
import numpy as np
from scipy import ndimage

from endosight.arrays import Array
from endosight.oct.settings import VolumeSettings

LINES, SAMPLES = 128, 384
WINDOW = 15
"""Tissue stays bright for at least this many samples. A speck does not."""
BEHIND, MIN_BEHIND_SHARE = np.arange(25, 60), 0.25
"""Where a wall still glows, against its usual glow. A guide wire has only its shadow there."""
MIN_STEP_SHARE, MIN_STEP_NOISES = 0.4, 4.0
NEIGHBOURS, MAX_DEPARTURE = 5, 8


def wall_depths(scan: Array, sheath_share: float) -> Array:
    """At `LINES` even angles, the share of the A-line at which the wall lies. NaN where none shows."""
    small = cv2.resize(scan.astype(np.float32), (SAMPLES, LINES), interpolation=cv2.INTER_AREA)
    first = int(sheath_share * SAMPLES) + 1
    noise = float(np.median(np.abs(np.diff(small[::8, first:]))))
    # The sheath is made as dark as the lumen, so that a wall which touches it is an edge too.
    small[:, :first] = np.quantile(small[::8, first:], 0.1)
    lasting = cv2.morphologyEx(cv2.blur(small, (3, 1)), cv2.MORPH_OPEN, np.ones((1, WINDOW // 2), np.uint8))
    kernel = np.sign(np.arange(-WINDOW, WINDOW) + 0.5) * (
        1 - np.abs(np.arange(-WINDOW, WINDOW) + 0.5) / WINDOW
    )
    steps = cv2.filter2D(lasting, -1, (kernel * 2 / WINDOW)[None], borderType=cv2.BORDER_REPLICATE)

    # The wall is the first edge that is nearly the strongest: a deeper layer may be brighter still.
    strength = steps.max(axis=1)
    is_peak = (steps >= 0.7 * strength[:, None]) & (
        steps >= cv2.dilate(steps, np.ones((1, WINDOW), np.uint8))
    )
    edge = is_peak.argmax(axis=1)
    is_clear = strength > max(MIN_STEP_SHARE * np.quantile(strength, 0.9), MIN_STEP_NOISES * noise)
    is_clear &= np.abs(edge - ndimage.median_filter(edge, NEIGHBOURS, mode="wrap")) <= MAX_DEPARTURE
    glow = (
        np.take_along_axis(small, np.minimum(edge[:, None] + BEHIND, SAMPLES - 1), 1).mean(axis=1)
        - small[0, 0]
    )
    is_clear &= glow > MIN_BEHIND_SHARE * np.quantile(glow, 0.75)
    is_clear = ndimage.grey_opening(is_clear & (edge < SAMPLES - WINDOW), 3, mode="wrap")
    return np.where(is_clear, edge / SAMPLES, np.nan)


def wall_points_m(scan: Array, sheath_share: float, position_m: float, settings: VolumeSettings) -> Array:
    """Points (n, 3) in the axes of a volume: seen from the motor, x runs right, y down and z away."""
    in_air_m = settings.zero_offset_m + wall_depths(scan, sheath_share) * scan.shape[1] * settings.sample_m
    turn = (np.arange(LINES) + 0.5) / LINES - 0.5 / len(scan)
    angle = np.radians(settings.seam_deg) + 2 * np.pi * turn * (1 if settings.clockwise else -1)
    radius_m = in_air_m / settings.refractive_index
    points_m = np.c_[radius_m * np.sin(angle), -radius_m * np.cos(angle), np.full(LINES, -position_m)]
    return points_m[np.isfinite(points_m).all(axis=1)]

"""A sheath reference from an internal pullback beside a flat ruler, which shows the true rotation."""

from collections.abc import Iterable

import cv2
import numpy as np
from scipy import ndimage

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.oct.features import LINES, bin_scan, bins_within
from endosight.oct.reference import SheathReference
from endosight.oct.resample import around, profile, sample
from endosight.oct.settings import OctSettings, ScanSettings
from endosight.oct.sheath import pattern_of
from endosight.oct.stabilizer import Stabilizer

FRAME_RANGE = (20, 10_000)
SURFACE_SAMPLES = 256
FLATNESS = 0.04
MIN_SURFACE_LINES = 30
MIN_FLAT_SHARE = 0.75
BLUR_FRAMES = 6.0
PATTERN_BLUR_FRAMES = 1.5


def calibrate(frames: Iterable[tuple[Array, float]], settings: ScanSettings) -> SheathReference:
    """Make the reference from frames, each with its pullback position in metres or NaN."""
    stabilizer = Stabilizer(OctSettings(**settings.model_dump() | {"mode": "pullback"}))
    patterns: list[Array] = []
    directions, distortions, positions_m = [], [], []
    for frame, position_m in frames:
        warp, share = stabilizer.process(frame, 0), stabilizer.sheath_share
        tracking = warp.state == "tracking"
        if tracking and not share:
            raise InputError("no sheath was found; give sheath_share")
        if len(patterns) == FRAME_RANGE[1]:
            raise InputError(f"a calibration scan may have at most {FRAME_RANGE[1]:,} frames")
        if share:
            patterns.append(
                pattern_of(bin_scan(warp.image), bins_within(share)).astype(np.float16) * tracking
            )
            directions.append(ruler_direction(warp.image, share) if tracking else np.nan)
            rows = np.arange(LINES) * len(warp.image) / LINES
            positions = np.interp(rows, np.arange(len(warp.image)), warp.angles_rad) * LINES / (2 * np.pi)
            distortions.append(profile(positions - np.arange(LINES), positions))
            positions_m.append(position_m)
    if len(patterns) < FRAME_RANGE[0]:
        raise InputError(f"a calibration scan needs at least {FRAME_RANGE[0]} frames that show the catheter")
    found = np.flatnonzero(np.isfinite(directions))
    if len(found) < MIN_FLAT_SHARE * len(patterns):
        raise InputError(f"only {len(found)} of {len(patterns)} frames show a flat ruler")

    # From frame to frame, the stabilizer is steadier than the fit; in the long run, the ruler is right.
    direction = np.interp(np.arange(len(patterns)), found, np.unwrap(np.take(directions, found)))
    direction = ndimage.gaussian_filter1d(direction, BLUR_FRAMES)[:, None]
    # Away from the ruler, the picture follows the changing sheath. Any distortion that lasts is that drift.
    drift = ndimage.gaussian_filter1d(distortions, BLUR_FRAMES, axis=0)
    on_ruler = np.maximum(np.cos(np.arange(LINES) * (2 * np.pi / LINES) - direction) - 0.3, 0) ** 0.3
    drift -= np.average(drift, axis=1, weights=on_ruler, keepdims=True)
    rolls = direction * LINES / (2 * np.pi)
    aligned = np.empty((len(patterns), *patterns[0].shape), np.float32)
    for index, rows in enumerate(np.arange(LINES) + rolls):
        aligned[index] = sample(patterns[index].astype(np.float32), rows + around(drift[index], rows))
    ndimage.gaussian_filter1d(aligned, PATTERN_BLUR_FRAMES, axis=0, output=aligned)
    return SheathReference(aligned.astype(np.float16), np.array(positions_m), stabilizer.sheath_share)


def ruler_direction(scan: Array, sheath_share: float) -> float:
    """The angle at which a flat surface is nearest, or NaN if the scan shows none."""
    small = cv2.resize(scan.astype(np.float32), (SURFACE_SAMPLES, LINES), interpolation=cv2.INTER_AREA)
    first = int(sheath_share * SURFACE_SAMPLES) + 2
    beyond = cv2.GaussianBlur(small[:, first:], (5, 1), 0)
    peaks, floor = beyond.max(axis=1), np.median(beyond)
    lit = np.flatnonzero(peaks - floor > 0.5 * (peaks.max() - floor))
    if len(lit) < MIN_SURFACE_LINES:
        return np.nan
    radius = first + 0.5 + (beyond[lit] > (peaks[lit, None] + floor) / 2).argmax(axis=1)
    angle = lit * (2 * np.pi / LINES)
    points = radius[:, None] * np.c_[np.cos(angle), np.sin(angle)]

    # On a straight line, every point has the same product with its normal.
    flat = np.ones(len(lit), bool)
    for tolerance in 4 * FLATNESS, 2 * FLATNESS, FLATNESS:
        normal = np.linalg.lstsq(points[flat], np.ones(flat.sum()), rcond=None)[0]
        flat = np.abs(points @ normal - 1) < tolerance
    return float(np.arctan2(normal[1], normal[0])) if flat.mean() > MIN_FLAT_SHARE else np.nan

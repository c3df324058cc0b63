"""How steady a stream of B-scans is, judged from its pictures alone, after Liao et al. 2021."""

from collections import deque

import cv2
import numpy as np
from scipy import ndimage

from endosight.arrays import Array
from endosight.oct.correlation import correlation_map
from endosight.oct.features import BIN_WIDTHS, LINES, bin_scan, bins_within, describe, off_shadows
from endosight.oct.resample import sample
from endosight.oct.views import cartesian

WINDOW_FRAMES = 3
SIGNAL_LEVEL = 50
UNSTABLE_STD = 15
"""Both on a grey scale whose 255 spans the first frame's values."""
STRIPS = 12
REACH_LINES = 20
SECTORS = 4
REFERENCE_GAIN = 0.1
EN_FACE_COLUMNS = 1000


class Stability:
    """Takes polar scans one by one."""

    def __init__(self, sheath_share: float) -> None:
        self._sheath_bins = bins_within(sheath_share)
        self._window: deque[Array] = deque(maxlen=WINDOW_FRAMES)
        self._scale: tuple[float, float] | None = None
        self._strips: Array | None = None
        self._reference: Array | None = None
        self._rotations = [0.0]
        self._turns: list[float] = []
        self._spreads: list[tuple[float, float, float]] = []
        self.en_face: list[Array] = []
        """Each line's mean beyond the sheath, for every `stride`th frame."""
        self.stride, self._frames = 1, 0

    def add(self, scan: Array) -> None:
        """Take the next scan."""
        binned = bin_scan(scan)
        tissue, widths = binned[:, self._sheath_bins :], BIN_WIDTHS[self._sheath_bins :]
        column = tissue @ widths / widths.sum()
        self._add_column(column)
        if self._scale is None:
            low, high = np.quantile(binned, (0.01, 0.995)).tolist()
            if high <= low:
                return
            self._scale = low, 255 / (high - low)
        self._add_rotation(binned)
        self._add_turn(tissue, column)
        self._window.append((binned - self._scale[0]) * self._scale[1])
        if len(self._window) == WINDOW_FRAMES:
            self._add_spread(scan.size)

    def figures(self) -> dict[str, float]:
        """Empty if there were too few frames."""
        if not self._spreads:
            return {}
        std, sheath_std, unstable = np.mean(self._spreads, axis=0).tolist()
        return {
            "precession_deg": float(np.ptp(self._rotations)) * 360 / LINES,
            "local_fluctuation_deg": float(np.mean(self._turns)) * 360 / LINES,
            "normalized_std": std,
            "sheath_std": sheath_std,
            "unstable_pixels": unstable,
        }

    def _add_column(self, column: Array) -> None:
        if self._frames % self.stride == 0:
            self.en_face.append(column)
        if len(self.en_face) > EN_FACE_COLUMNS:
            self.en_face, self.stride = self.en_face[::2], 2 * self.stride
        self._frames += 1

    def _add_rotation(self, binned: Array) -> None:
        """Against a mean of the frames before. A sum of frame-to-frame turns would wander off."""
        features = describe(binned, self._sheath_bins)
        features[:, self._sheath_bins :] *= off_shadows(binned, self._sheath_bins)[:, None]
        if self._reference is None:
            self._reference = features
            return
        last = round(self._rotations[-1])
        match = correlation_map(features, self._reference, last, 2 * REACH_LINES + 1).sum(axis=0)
        self._rotations.append(last + float(_best_shifts(ndimage.gaussian_filter1d(match, 2)[None])[0]))
        turned = sample(features, np.arange(LINES) - self._rotations[-1])
        self._reference = self._reference + REFERENCE_GAIN * (turned - self._reference)

    def _add_turn(self, tissue: Array, column: Array) -> None:
        """The sectors' largest shift since the frame before, in en-face projections of a few layers."""
        strips = cv2.resize(tissue, (STRIPS, LINES), interpolation=cv2.INTER_AREA)
        strips = np.hstack([strips, column[:, None]])
        strips -= ndimage.uniform_filter1d(strips, REACH_LINES + 1, axis=0, mode="wrap")
        earlier, self._strips = self._strips, strips
        if earlier is None:
            return
        products, energy = (
            correlation_map(new, old, 0, 2 * REACH_LINES + 1)
            .reshape(SECTORS, LINES // SECTORS, -1)
            .sum(axis=1)
            for new, old in ((strips, earlier), (np.ones_like(strips), earlier**2))
        )
        self._turns.append(float(np.abs(_best_shifts(products / np.sqrt(energy + 1e-9))).max()))

    def _add_spread(self, pixels: int) -> None:
        mean, std = np.mean(self._window, axis=0), np.std(self._window, axis=0)
        signal = (mean > SIGNAL_LEVEL) * BIN_WIDTHS
        whole, sheath = (
            float(np.vdot(std[part], signal[part]) / (signal[part].sum() + 1e-9))
            for part in (np.s_[:], np.s_[:, : self._sheath_bins])
        )
        self._spreads.append((whole, sheath, pixels * float((std > UNSTABLE_STD).mean(axis=0) @ BIN_WIDTHS)))


def _best_shifts(matches: Array) -> Array:
    """Where each row peaks, to a fraction of a line from its middle; 0 if it matches nowhere."""
    best = matches[:, 1:-1].argmax(axis=1) + 1
    left, peak, right = (matches[np.arange(len(matches)), best + step] for step in (-1, 0, 1))
    fraction = np.clip((right - left) / (4 * peak - 2 * left - 2 * right + 1e-12), -0.5, 0.5)
    return np.where(peak > 0, best + fraction - REACH_LINES, 0)


def overlay(scans: list[Array], seam_deg: float, clockwise: bool) -> Array:
    """Three consecutive cross-sections as blue, green and red. What holds still is grey."""
    return np.dstack([cartesian(scan, 480, seam_deg, clockwise) for scan in scans])

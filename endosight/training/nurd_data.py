"""Training maps for the NURD network: pairs of B-scans, the second with a known, synthetic distortion."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.oct.correlation import PEARSON_WIDTH, pearson_map
from endosight.oct.features import LINES, bin_scan, bins_within, describe
from endosight.oct.graph_search import best_shift
from endosight.oct.resample import place, positions_of
from endosight.oct.sheath import find_sheath
from endosight.sim import oct

SHAPE = (2 * LINES, 256)
WIDENING = 4 / 3
SIMULATED_SCANS = 24
FRAMES_PER_SCAN = 16
FRESH_SHARE = 0.2
MAX_STOCK = 30_000


@dataclass(frozen=True)
class Pair:
    """Two views of one place at the same angles, as floats of about 0 to 1."""

    earlier: Array
    later: Array
    sheath_share: float


def simulated_pairs(rng: np.random.Generator) -> Iterator[Pair]:
    """Neighbouring frames of undistorted, procedural scans."""
    even = np.tile(np.arange(SHAPE[0]) * 2 * np.pi / SHAPE[0], (FRAMES_PER_SCAN, 1))
    for index in range(SIMULATED_SCANS):
        scene: oct.Scene = "vessel" if index % 3 else "wide"
        frames = [
            _reduced(scan) for scan in oct.scans(rng, even, SHAPE[1], index % 2 == 0, scene, index + 100)
        ]
        yield from (Pair(*pair, find_sheath(frames[0])) for pair in pairwise(frames))


def recorded_pairs(scans: Iterable[Array]) -> list[Pair]:
    """Each frame with itself, since its neighbours have distortions of their own."""
    return [Pair(frame, frame, find_sheath(frame)) for frame in map(_reduced, scans)]


def measured_range(recorded: list[Pair]) -> float:
    """The largest shift, in lines, that graph search finds between neighbouring frames, freak paths aside."""
    features = (_describe(pair.later, recorded[0].sheath_share) for pair in recorded)
    largest = [np.abs(best_shift(pearson_map(new, old, 0))).max() for old, new in pairwise(features)]
    return float(np.quantile(largest, 0.95))


class Distorter:
    """Draws training maps, with shifts of up to `range_lines` and a third more."""

    def __init__(self, rng: np.random.Generator, pairs: list[Pair], range_lines: float) -> None:
        self._stock: list[tuple[Array, Array]] = []
        self._rng, self._pairs = rng, pairs
        self._limit = min(WIDENING * range_lines, PEARSON_WIDTH / 2 - 2)
        self._grain = cv2.blur(rng.standard_normal((8 * SHAPE[0], SHAPE[1]), np.float32), (2, 2)) * 2
        turns = oct.twisting_angles(rng, 2000, LINES, 0, sticks_per_turn=0.3) * LINES / (2 * np.pi)
        self._twists = (turns - np.arange(LINES)).ravel()

    def draw(self) -> tuple[Array, Array]:
        """A Pearson map and its true NURD vector. Maps are costly, so each serves at several offsets."""
        rng = self._rng
        if not self._stock or (rng.random() < FRESH_SHARE and len(self._stock) < MAX_STOCK):
            self._stock.append(self._make())
        correlation, shift = self._stock[rng.integers(len(self._stock))]
        if rng.random() < 0.5:
            correlation, shift = correlation[::-1, ::-1], -1 - shift[::-1]
        offset = round(rng.triangular(-1, 0, 1) * (self._limit - np.abs(shift).max()))
        return np.roll(correlation, offset, axis=1).astype(np.float32), shift + offset

    def _make(self) -> tuple[Array, Array]:
        rng, pair = self._rng, self._pairs[self._rng.integers(len(self._pairs))]
        first = rng.integers(len(self._twists) - 2 * LINES)
        twist = self._twists[first : first + 2 * LINES] * rng.uniform(0.5, 3)
        before, shift = np.split(twist * min(1, self._limit / np.abs(twist).max()), 2)
        later = pair.earlier + np.float32(rng.random()) * (pair.later - pair.earlier)

        # Geometry: any rotation, either direction, and another depth scale.
        start, sense, zoom = rng.uniform(0, SHAPE[0]), rng.choice([-1, 1]), rng.uniform(0.75, 1.2)
        rows, moved = positions_of(before, SHAPE[0]), positions_of(shift, SHAPE[0])
        look = rng.uniform((0.6, 0.02, 0.005), (1.4, 0.25, 0.03))
        shadows = rng.uniform((0, 3), (SHAPE[0], 8), (rng.integers(3), 2)) ** (1, 2)
        old, new = (
            _describe(
                self._view(frame, start + sense * at, zoom, pair, shadows, look), pair.sheath_share / zoom
            )
            for frame, at in ((pair.earlier, rows), (later, moved))
        )
        stabilized = place(old, positions_of(before, LINES), old)
        return pearson_map(new, stabilized, 0).astype(np.float16), shift.astype(np.float32)

    def _view(self, frame: Array, rows: Array, zoom: float, pair: Pair, shadows: Array, look: Array) -> Array:
        """Sample the frame as a console would: with shadows, its own contrast, speckle and noise."""
        rng, (gamma, speckle, noise) = self._rng, look.astype(np.float32)
        depth = np.arange(SHAPE[1], dtype=np.float32) * np.float32(zoom) + np.float32(rng.normal(0, 0.3))
        x, y = np.meshgrid(depth, (rows % (SHAPE[0] - 1e-3)).astype(np.float32))
        view = cv2.pow(cv2.remap(frame, x, y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT), float(gamma))
        for middle, half_width in shadows:
            behind = np.abs((rows - middle + rng.normal() + LINES) % SHAPE[0] - LINES) < half_width
            view[behind, int(pair.sheath_share / zoom * SHAPE[1]) :] = 0
        grain, floor = (self._grain[k : k + SHAPE[0]] for k in rng.integers(7 * SHAPE[0], size=2))
        return view * (1 + speckle * grain) + noise * floor


def _reduced(scan: Array) -> Array:
    small = cv2.resize(scan.astype(np.float32), SHAPE[::-1], interpolation=cv2.INTER_AREA)
    return (small - small.min()) / (np.ptp(small) + np.float32(1e-9))


def _describe(scan: Array, sheath_share: float) -> Array:
    return describe(bin_scan(scan), bins_within(sheath_share))

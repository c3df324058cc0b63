"""The default method: match each frame to a template of the last ones, and hold that to the sheath."""

import numpy as np
from scipy.special import erf

from endosight.arrays import Array
from endosight.kernels import kernel
from endosight.oct.anchors import Anchor
from endosight.oct.correlation import best_rotation
from endosight.oct.features import BINS, LINES, describe, off_shadows
from endosight.oct.fusion import ShapeAnchor
from endosight.oct.matching import Match
from endosight.oct.method import Estimate, Station
from endosight.oct.path import Shaft
from endosight.oct.refine import refine
from endosight.oct.resample import around, positions_of, profile
from endosight.oct.sheath import pattern_of
from endosight.oct.template import SHEATH, TEXTURE, Template

TOLERANCE_DEG = 2.0
CLEAR_SHARE = 0.85
"""Of the sheath's depth. A guide wire may touch what lies beyond."""
EXACT_SHEATH_GAIN = 1.4
DOUBTFUL_FIT = 0.6
MIN_FIT = 0.35
"""A matching frame shows all of the expected texture, and an unrelated one 0.1 to 0.3 of it."""
MIN_SHEATH_FIT = 0.7
MIN_CONTRAST = 0.45
"""Paths through pure noise stay under 0.4, and good ones reach 1 to 2."""
MAX_SPREAD = 4.0


class Tracker:
    """Keeps a template of the frame's texture, and one of the sheath, which also spans empty sectors."""

    def __init__(self, anchor: Anchor, sheath_bins: int, max_shift_deg: float) -> None:
        self._anchor, self._sheath_bins, self._reach = anchor, sheath_bins, round(max_shift_deg * LINES / 360)
        self._shaft, self._shape, self._exact = Shaft(), ShapeAnchor(), False

    def begin(self, binned: Array, shift: float) -> None:
        """Make new templates of this frame."""
        features, pattern = self._describe(np.roll(binned, round(shift), axis=0))
        self._texture, self._sheath = Template(features, TEXTURE), Template(pattern, SHEATH)

    def follow(self, binned: Array, station: Station) -> Estimate | None:
        """Find the path, refine it, and take out the drift that the anchors see."""
        features, pattern = self._describe(binned)
        gain = EXACT_SHEATH_GAIN if self._exact else 1
        weights = np.concatenate([self._texture.weights(), gain * self._sheath.weights()])
        new = _join(features, pattern, weights)
        expected = _join(self._texture.expected, self._sheath.expected, weights)

        match = self._match(new, expected)
        if match is None or match.path.spread.sum() > MAX_SPREAD * LINES:
            return None
        shift = refine(new, expected, match.path, match.trust)
        shift += self._absorb(features, pattern, shift, station)
        self._shaft.observe(match.path, shift[-1])
        return Estimate(shift, erf(TOLERANCE_DEG * LINES / 360 / (np.sqrt(2) * match.path.spread + 1e-6)))

    def _describe(self, binned: Array) -> tuple[Array, Array]:
        """A guide wire and its shadow may truly wind along the lumen, so they get no vote."""
        features, touched = describe(binned, self._sheath_bins), round(CLEAR_SHARE * self._sheath_bins)
        features[:, touched:] *= off_shadows(binned, self._sheath_bins)[:, None]
        return features, pattern_of(binned, self._sheath_bins)

    def _match(self, new: Array, expected: Array) -> Match | None:
        """Follow on from the last turn, or else look all round, or else go by the sheath alone."""
        end = self._shaft.end
        best = onward = Match(new, expected, self._shaft, end, self._reach)
        if onward.texture_fit < DOUBTFUL_FIT:
            start = round(end) + best_rotation(np.roll(new, round(end), axis=0), expected)[0]
            elsewhere = Match(new, expected, self._shaft, start, self._reach)
            best = elsewhere if elsewhere.texture_fit > onward.texture_fit + 0.1 else onward
        if not self._texture.settled:
            return best if best.path.contrast >= MIN_CONTRAST else None
        if best.texture_fit >= MIN_FIT:
            return best
        return onward if onward.sheath_fit >= MIN_SHEATH_FIT else None

    def _absorb(self, features: Array, pattern: Array, shift: Array, station: Station) -> Array:
        """Update the templates with a matched frame, and return its lines' correction for drift."""
        positions, anchor = positions_of(shift, LINES), self._anchor
        self._texture.update(features, positions)
        turn = anchor.measure(self._sheath.update(pattern, positions), station)
        self._exact = anchor.exact and not anchor.fault
        reshaping = self._shape.update(profile(shift, positions) + turn, self._exact)
        anchor.follow(reshaping)
        self._texture.turn(turn + reshaping)
        self._sheath.turn(turn + reshaping, anchor.expected if self._exact else None)
        return around(turn + reshaping, positions)


@kernel("(f4[:, ::1], f4[:, ::1], f4[::1])")
def _join(texture: Array, sheath: Array, weights: Array) -> Array:
    """Both kinds of feature side by side, weighted."""
    out = np.empty((LINES, len(weights)), np.float32)
    for i in range(LINES):
        for z in range(BINS):
            out[i, z] = texture[i, z] * weights[z]
        for z in range(sheath.shape[1]):
            out[i, BINS + z] = sheath[i, z] * weights[BINS + z]
    return out

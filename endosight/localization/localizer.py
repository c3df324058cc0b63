"""The localization pipeline: predict depth, follow the texture, align to the map, and judge the fit."""

from dataclasses import dataclass

import numpy as np

from endosight.arrays import Array
from endosight.camera import Camera
from endosight.errors import InputError
from endosight.field_stop import FieldStop
from endosight.images import as_bgr8
from endosight.localization.alignment import align
from endosight.localization.belief import Belief, spread
from endosight.localization.depth import Depth, DepthEstimator
from endosight.localization.lumen_map import LumenMap
from endosight.localization.odometry import Sighting, Texture, advance, coast
from endosight.localization.settings import LocalizationSettings
from endosight.localization.view import View
from endosight.localization.virtual import probe
from endosight.states import State

START_DOUBT = spread(1.5e-3, np.radians(5))
START_TRIES = 5
START_AGREEMENT = 0.85
"""A start has no history to vouch for it, and many a wrong place fits one view fairly well."""
MIN_FIELD_SHARE = 0.1
MIN_AGREEMENT = 0.5
CONFIDENCE_GAIN = 0.15
VELOCITY_GAIN = 0.1
MAX_SIGMA_M = 5e-3
SIGMA_INFLATION = 2.5
"""Depth errors persist from frame to frame, so the filter underrates its own error by about this much."""
MAX_UNSEEN_S = 0.2
MAX_UNCONFIRMED_S = 3.0
RETURN_LIKENESS = 0.7


@dataclass(frozen=True)
class Track(Belief):
    """A trusted pose, and the depth that it rests on."""

    clearance_m: float
    """The camera's distance from the wall."""
    depth: Depth
    range_m: Array
    """`depth` at the map's scale."""


@dataclass(frozen=True)
class Fix:
    """The outcome of one frame. It has a `track` only while tracking."""

    stamp_s: float
    state: State
    reason: str = ""
    confidence: float = 0.0
    track: Track | None = None


class Localizer:
    """Tracks an endoscope through a lumen map, from a known start."""

    def __init__(self, lumen: LumenMap, settings: LocalizationSettings | None = None) -> None:
        self.lumen, self.settings = lumen, settings or LocalizationSettings()
        self._view: View | None = None
        self._camera: Camera | None = None
        self._estimator = DepthEstimator(self.settings.device)
        self._field_stop = FieldStop()
        self._start: Belief | None = None
        self._latest: Sighting | None = None
        self._confirmed: Sighting | None = None
        self._confidence, self._tries = 0.0, 0

    def calibrate(self, camera: Camera) -> None:
        """Set the camera that the frames come from."""
        self._camera, self._view, self._field_stop = camera, None, FieldStop()
        if self._confirmed:
            self._restart(self._confirmed.belief)

    def start_at(self, ct_from_camera: Array) -> None:
        """Set the pose of the next frame, to within about 2 mm and 10 degrees."""
        if self._clearance_m(ct_from_camera) <= 0:
            raise InputError(
                "the start pose lies outside the lumen; it must be in metres, in the CT's LPS frame"
            )
        self._restart(Belief(ct_from_camera, START_DOUBT))

    def reset(self) -> None:
        """Forget the pose, until `start_at` gives another."""
        self._restart(None)

    def process(self, frame: Array, stamp_s: float) -> Fix:
        """Localize one grey or BGR frame."""
        if self._camera is None:
            return Fix(stamp_s, "searching", "no camera calibration has been given")
        standard = self._standardize(as_bgr8(frame), self._camera, stamp_s)
        if self._start is None:
            return Fix(stamp_s, "searching", "no start pose has been given")
        if standard is None:
            return self._refuse(stamp_s, "the picture is dark")
        if self._confirmed is None:
            # Sooner or later some view would fit a wrong start, so it gets few chances.
            self._tries += 1
            if self._tries > START_TRIES:
                return Fix(stamp_s, "searching", "the view does not fit the start pose; give a new one")

        texture = Texture.of(*standard)
        prior, followed = self._predict(self._start, texture, stamp_s)
        if prior is None:
            return self._refuse(stamp_s, "track was lost; return to the last place, or give a new start pose")
        depth = self._estimator.estimate(*standard)
        fit = align(self.lumen, depth, prior)
        gain = CONFIDENCE_GAIN if self._is_unbroken(stamp_s) else 1
        self._confidence += gain * (fit.agreement - self._confidence)

        fits = fit.agreement >= (MIN_AGREEMENT if self._confirmed else START_AGREEMENT)
        sighting = Sighting(
            stamp_s, fit.belief if fits else prior, texture, fit.range_m, self._velocity_m_s(prior, stamp_s)
        )
        if followed or (fits and self._confirmed):
            self._latest = sighting
        if not fits or self._confidence < self.settings.min_confidence:
            return self._refuse(stamp_s, "the view does not agree with the map", self._confidence)
        if SIGMA_INFLATION * fit.belief.position_sigma_m > MAX_SIGMA_M:
            return self._refuse(stamp_s, "the view does not pin down the position", self._confidence)

        self._latest = self._confirmed = sighting
        pose, covariance = fit.belief.ct_from_camera, SIGMA_INFLATION**2 * fit.belief.covariance
        track = Track(pose, covariance, self._clearance_m(pose), depth, fit.range_m)
        return Fix(stamp_s, "tracking", "", self._confidence, track)

    def _clearance_m(self, ct_from_camera: Array) -> float:
        return float(probe(self.lumen, ct_from_camera[None, :3, 3])[0][0])

    def _restart(self, start: Belief | None) -> None:
        self._start, self._latest, self._confirmed, self._tries = start, None, None, 0

    def _standardize(self, frame: Array, camera: Camera, stamp_s: float) -> tuple[Array, Array, float] | None:
        """The standard view, its mask and its half angle. None if too little of the frame is lit."""
        height, width = frame.shape[:2]
        if abs(width * camera.height / (height * camera.width) - 1) > 0.01:
            shapes = f"{width} x {height}, but the calibration is for {camera.width} x {camera.height}"
            raise InputError(f"the frame is {shapes}")
        # The glare of a blind spell would widen the field, and the old view would then not be recognized.
        is_lost = self._confirmed and _elapsed_s(self._confirmed, stamp_s) > MAX_UNSEEN_S
        field = self._field_stop.field if is_lost else self._field_stop.update(frame)
        if field.mean() < 255 * MIN_FIELD_SHARE:
            return None
        self._view = self._view or View(camera, field)
        mask = self._view.valid(field)
        if mask.mean() < 255 * MIN_FIELD_SHARE:
            return None
        return self._view.resample(frame), mask, self._view.half_angle_rad

    def _predict(self, start: Belief, texture: Texture, stamp_s: float) -> tuple[Belief | None, bool]:
        """The belief before seeing the depth, if there is one, and whether the texture gave it."""
        if self._latest is None or self._confirmed is None:
            return start, False
        if not self._is_unbroken(stamp_s):
            # One tube looks much like another, so only the very same texture proves a return.
            found = advance(self._confirmed, texture, MAX_UNSEEN_S)
            return (found[0], True) if found and found[1] >= RETURN_LIKENESS else (None, False)
        elapsed_s = _elapsed_s(self._latest, stamp_s)
        found = advance(self._latest, texture, elapsed_s)
        return (found[0], True) if found else (coast(self._latest, elapsed_s), False)

    def _velocity_m_s(self, prior: Belief, stamp_s: float) -> Array:
        if self._latest is None or not self._is_unbroken(stamp_s):
            return np.zeros(3)
        step_m = (prior.ct_from_camera - self._latest.belief.ct_from_camera)[:3, 3]
        before = self._latest.velocity_m_s
        return before + VELOCITY_GAIN * (step_m / _elapsed_s(self._latest, stamp_s) - before)

    def _is_unbroken(self, stamp_s: float) -> bool:
        """Whether the views since the last pose lead up to this one."""
        return (
            self._latest is not None
            and self._confirmed is not None
            and _elapsed_s(self._confirmed, stamp_s) <= MAX_UNCONFIRMED_S
            and _elapsed_s(self._latest, stamp_s) <= MAX_UNSEEN_S
        )

    def _refuse(self, stamp_s: float, reason: str, confidence: float = 0.0) -> Fix:
        return Fix(stamp_s, "lost" if self._confirmed else "searching", reason, confidence)


def _elapsed_s(sighting: Sighting, stamp_s: float) -> float:
    """Rounded, so that results do not depend on the clock's zero, and never so short as to forbid motion."""
    return max(round(abs(stamp_s - sighting.stamp_s), 4), 1 / 30)

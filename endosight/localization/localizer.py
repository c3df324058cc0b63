"""The localization pipeline: standardize the view, predict its depth, and give only a trusted pose."""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from endosight.arrays import Array
from endosight.camera import Camera
from endosight.errors import InputError
from endosight.localization.belief import Belief, spread
from endosight.localization.centre_line import Place
from endosight.localization.dense import DenseMethod
from endosight.localization.depth import Depth, DepthEstimator
from endosight.localization.framing import Framing
from endosight.localization.hypothesis import BREATHING
from endosight.localization.lumen_map import LumenMap
from endosight.localization.method import Method, Percept
from endosight.localization.odometry import Texture
from endosight.localization.paper import PaperMethod
from endosight.localization.settings import LocalizationSettings
from endosight.localization.shading import Shading
from endosight.localization.virtual import probe
from endosight.states import State

HINT_DOUBT = spread(1.5e-3, np.radians(5), BREATHING)
ELAPSED_RANGE_S = (1 / 60, 10)


@dataclass(frozen=True)
class Track:
    """A trusted pose, and the depth that it rests on."""

    ct_from_camera: Array
    covariance: Array
    """Over position (m), then rotation (rad), along the CT's axes, as in ROS."""
    place: Place
    clearance_m: float
    """The camera's distance from the wall."""
    depth: Depth
    scale_m: float
    """The depth's unit."""


@dataclass(frozen=True)
class Fix:
    """The outcome of one frame. It has a `track` only while tracking."""

    stamp_s: float
    state: State
    reason: str = ""
    confidence: float = 0.0
    track: Track | None = None


class Localizer:
    """Finds an endoscope in a lumen map, and follows it."""

    def __init__(self, lumen: LumenMap, settings: LocalizationSettings | None = None) -> None:
        self.lumen, self.settings = lumen, settings or LocalizationSettings()
        self._estimator = DepthEstimator(self.settings.device, self.settings.depth_weights)
        self._worker = ThreadPoolExecutor(1)
        method = PaperMethod if self.settings.method == "paper" else DenseMethod
        self._method: Method = method(lumen, self.settings)
        self._framing: Framing | None = None
        self.reset()

    def calibrate(self, camera: Camera) -> None:
        """Set the camera that the frames come from."""
        self._framing = Framing(camera)
        self._method.skip(ELAPSED_RANGE_S[0], math.nan)

    def start_at(self, ct_from_camera: Array) -> None:
        """Hint at the pose of the next frame. The search prefers that place, but the view decides."""
        if self._clearance_m(ct_from_camera) <= 0:
            raise InputError(
                "the start pose lies outside the lumen; it must be in metres, in the CT's LPS frame"
            )
        self._method.restart(Belief(ct_from_camera, 0, HINT_DOUBT))
        self._has_tracked = False

    def reset(self) -> None:
        """Forget the pose, and search the whole map."""
        self._method.restart(None)
        self._framing = self._framing and Framing(self._framing.camera)
        self._stamp_s: float | None = None
        self._has_tracked = False

    def process(self, frame: Array, stamp_s: float, insertion_m: float = math.nan) -> Fix:
        """Localize one grey or BGR frame. `insertion_m` is the robot's, from any zero, if there is one."""
        return self.locate(self.perceive(frame), stamp_s, insertion_m)

    def perceive(self, frame: Array) -> Percept | None:
        """The first half of `process`. Another thread may run it on the next frames during `locate`."""
        sight = self._framing.sight(frame) if self._framing else None
        if sight is None:
            return None
        depth = self._worker.submit(self._estimator.estimate, sight)
        texture = Texture.of(sight)
        return None if texture.is_blank else Percept(sight, texture, Shading(sight), depth)

    def locate(self, percept: Percept | None, stamp_s: float, insertion_m: float = math.nan) -> Fix:
        """The second half of `process`."""
        if self._framing is None:
            return Fix(stamp_s, "searching", "no camera calibration has been given")
        elapsed_s = self._elapsed_s(stamp_s)
        if percept is None:
            self._method.skip(elapsed_s, insertion_m)
            return self._refuse(stamp_s, "the picture is dark or shows no detail")

        found = self._method.step(percept, elapsed_s, insertion_m)
        if found is None:
            return self._refuse(stamp_s, "the map has no lumen that is wide enough to search")
        if found.doubt:
            return self._refuse(stamp_s, found.doubt, found.confidence)
        self._has_tracked, pose = True, found.belief.ct_from_camera
        place = self.lumen.centre_line.locate(found.belief.position_m)
        covariance, depth = found.belief.covariance[:6, :6], percept.depth.result()
        track = Track(pose, covariance, place, self._clearance_m(pose), depth, found.scale_m)
        return Fix(stamp_s, "tracking", "", found.confidence, track)

    def _clearance_m(self, ct_from_camera: Array) -> float:
        return float(probe(self.lumen, ct_from_camera[None, :3, 3])[0][0])

    def _elapsed_s(self, stamp_s: float) -> float:
        """Rounded, so that the clock's zero does not matter, and never so short as to forbid motion."""
        elapsed_s, self._stamp_s = 0 if self._stamp_s is None else abs(stamp_s - self._stamp_s), stamp_s
        return min(max(round(elapsed_s, 4), ELAPSED_RANGE_S[0]), ELAPSED_RANGE_S[1])

    def _refuse(self, stamp_s: float, reason: str, confidence: float = 0.0) -> Fix:
        return Fix(stamp_s, "lost" if self._has_tracked else "searching", reason, confidence)

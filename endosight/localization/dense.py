"""The default method: follow the wall's texture, and let hypotheses compete to explain the depth."""

import math

import numpy as np

from endosight.arrays import Array
from endosight.localization.belief import Belief
from endosight.localization.contest import Contest
from endosight.localization.lumen_map import LumenMap
from endosight.localization.method import Estimate, Percept
from endosight.localization.odometry import Motion, Texture, follow
from endosight.localization.settings import LocalizationSettings

LONGEST_FOLLOWED_S = 0.3
SIGMA_INFLATION = 4.5
"""Depth errors persist from frame to frame, so the filter underrates its own error by about this much."""


class DenseMethod:
    """See `Method`."""

    def __init__(self, lumen: LumenMap, settings: LocalizationSettings) -> None:
        self._contest = Contest(lumen, settings)
        self._before: tuple[Texture, Array] | None = None
        self._motion: Motion | None = None
        self._insertion_m = math.nan

    def restart(self, hint: Belief | None) -> None:
        """Forget the pose. The user may hint at a new one."""
        self._contest.restart(hint)
        self._before, self._motion = None, None

    def skip(self, elapsed_s: float, insertion_m: float) -> None:
        """Let a frame pass that shows nothing."""
        self._move(None, elapsed_s, insertion_m)
        self._contest.interrupt()
        self._before = None

    def step(self, percept: Percept, elapsed_s: float, insertion_m: float) -> Estimate | None:
        """Take the next view."""
        motion, is_gap = None, elapsed_s > LONGEST_FOLLOWED_S
        if self._before and not is_gap:
            motion = follow(
                *self._before, percept.texture, elapsed_s, self._motion.step if self._motion else np.zeros(7)
            )
        if is_gap or (self._motion and not motion):
            self._contest.interrupt()
        self._move(motion, elapsed_s, insertion_m)
        depth = percept.depth.result()
        self._before = percept.texture, np.exp(depth.log_range)

        leader, doubt = self._contest.judge(
            depth, percept.shading, min(elapsed_s, LONGEST_FOLLOWED_S), insertion_m
        )
        if leader is None:
            return None
        belief = leader.belief
        belief = Belief(belief.ct_from_camera, belief.dilation, SIGMA_INFLATION**2 * belief.covariance)
        return Estimate(belief, leader.scale_m, leader.confidence, doubt)

    def _move(self, motion: Motion | None, elapsed_s: float, insertion_m: float) -> None:
        self._contest.move(motion, elapsed_s, insertion_m - self._insertion_m)
        self._motion, self._insertion_m = motion, insertion_m

"""One account of where the scope is, and how it moves on from view to view."""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from endosight.arrays import Array
from endosight.localization.alignment import Alignment
from endosight.localization.belief import Belief, spread
from endosight.localization.lumen_map import LumenMap
from endosight.localization.odometry import Motion
from endosight.localization.shading import Shading
from endosight.poses import nudge

BREATHING = 0.05
"""The standard deviation of the dilation."""
BREATH_MEMORY_S = 0.03
SCALE_ERROR = 0.2
"""Ranges come from a pose that is itself in doubt, so each step's length is too."""
STEP_FLOOR = 0.03, 2e-3, 2e-3
"""In voxels, radians and dilation."""
DRIFT_PER_S = 20, 0.5, 0.1
"""How far the scope may stray from its course while nothing shows its motion, in the same units."""
VELOCITY_GAIN = 0.2
EVIDENCE_GAIN = 0.12
LIKENESS_GAIN = 0.3
FIRST_REFINEMENTS = 2
SURPRISE_COST = 0.01
SLACK_VOXELS = 6
"""How far the robot's insertion may be off, by backlash and buckling."""
SLACK_COST = 0.15
SLACK_GAIN = 0.02


@dataclass(frozen=True)
class Hypothesis:
    """A belief, with the evidence for it."""

    belief: Belief
    scale_m: float = 0.0
    agreement: float = 0.0
    """Smoothed over the views."""
    likeness: float = math.nan
    """Of the view's shading to the map's, smoothed too. Only the likeliest hypotheses have one."""
    deficit: float = 0.0
    """How much worse than the best hypothesis it has fitted of late."""
    views: int = 0
    age_s: float = 0.0
    velocity_m_s: Array = field(default_factory=lambda: np.zeros(3))
    slack_m: float = math.nan
    """The distance along the centre line, less the robot's insertion."""

    def moved(
        self, lumen: LumenMap, motion: Motion | None, elapsed_s: float, inserted_m: float
    ) -> "Hypothesis":
        """At the next view. With no `motion`, the scope goes on as the robot says, or else as it went."""
        pose, units = self.belief.ct_from_camera, np.array([lumen.voxel_m, 1, 1])
        if motion and self.views:
            to_ct = np.eye(7)
            to_ct[:3, :3], to_ct[3:6, 3:6] = self.scale_m * pose[:3, :3], pose[:3, :3]
            step = to_ct @ motion.step
            doubt = to_ct @ motion.covariance @ to_ct.T + spread(*units * STEP_FLOOR)
            doubt[:3, :3] += SCALE_ERROR**2 * np.outer(step[:3], step[:3])
            velocity_m_s = self.velocity_m_s + VELOCITY_GAIN * (step[:3] / elapsed_s - self.velocity_m_s)
        else:
            line = lumen.centre_line
            heading = line.heading(line.nearest(pose[:3, 3]))
            advance_m = self.velocity_m_s @ heading * elapsed_s if math.isnan(inserted_m) else inserted_m
            step, velocity_m_s = np.r_[advance_m * heading, np.zeros(4)], self.velocity_m_s
            # Straying is steady rather than random, so its variance grows faster than the time.
            doubt = spread(*units * DRIFT_PER_S) * elapsed_s * max(elapsed_s, 0.2)

        # Breathing keeps near rest. Saying so at every view offsets depth errors, which recur at every view.
        covariance = self.belief.covariance + doubt
        gain = covariance[6] / (covariance[6, 6] + BREATHING**2 * BREATH_MEMORY_S / elapsed_s)
        step -= gain * (self.belief.dilation + step[6])
        belief = Belief(
            nudge(pose, step), self.belief.dilation + step[6], covariance - np.outer(gain, covariance[6])
        )
        return replace(self, belief=belief, velocity_m_s=velocity_m_s)

    def cost(self, lumen: LumenMap, fit: Alignment, insertion_m: float) -> tuple[float, float]:
        """How badly one view fits, on a scale of logarithms, and the new slack."""
        cost = fit.misfit + SURPRISE_COST * min(fit.surprise, 30)
        if math.isnan(insertion_m):
            return cost, math.nan
        slack_m = lumen.centre_line.locate(fit.belief.position_m).distance_m - insertion_m
        if math.isnan(self.slack_m):
            return cost, slack_m
        slip = (slack_m - self.slack_m) / (SLACK_VOXELS * lumen.voxel_m)
        return cost + SLACK_COST * slip**2 / (1 + slip**2), self.slack_m + SLACK_GAIN * (
            slack_m - self.slack_m
        )

    def updated(self, fit: Alignment, deficit: float, slack_m: float, elapsed_s: float) -> "Hypothesis":
        """After a view that it fitted this much worse than the best."""
        gain = max(EVIDENCE_GAIN, 1 / (self.views + 1))
        return replace(
            self,
            belief=fit.belief,
            scale_m=fit.scale_m,
            agreement=self.agreement + gain * (fit.agreement - self.agreement),
            deficit=self.deficit + gain * (deficit - self.deficit),
            views=self.views + 1,
            age_s=self.age_s + elapsed_s * bool(self.views),
            slack_m=slack_m,
        )

    def refined(self, lumen: LumenMap, shading: Shading) -> "Hypothesis":
        """After the view's shading too."""
        belief, likeness = shading.refine(lumen, self.belief)
        if self.views == 1 or math.isnan(self.likeness):
            for _ in range(FIRST_REFINEMENTS):
                belief, likeness = shading.refine(lumen, replace(belief, covariance=self.belief.covariance))
            return replace(self, belief=belief, likeness=likeness)
        return replace(
            self, belief=belief, likeness=self.likeness + LIKENESS_GAIN * (likeness - self.likeness)
        )

    @property
    def confidence(self) -> float:
        """How well depth and shading have agreed with the map of late. Shading tells more places apart."""
        return max(float(self.agreement + 2 * self.likeness) / 3, 0.0)

"""Several hypotheses along the tree, scored over time. A pose is given only when one clearly wins."""

import math
from dataclasses import replace

import numpy as np

from endosight.arrays import Array
from endosight.localization.alignment import Points, align
from endosight.localization.belief import Belief, spread, worst_sigma
from endosight.localization.depth import Depth
from endosight.localization.hypothesis import BREATHING, Hypothesis
from endosight.localization.lumen_map import LumenMap
from endosight.localization.odometry import Motion
from endosight.localization.search import Bank
from endosight.localization.settings import LocalizationSettings
from endosight.localization.shading import Shading
from endosight.localization.virtual import probe

NO_FIT = "the view fits no place in the map"
FOREIGN = "for seconds, no place in the map has fitted; it may be another patient's, or the calibration wrong"
AMBIGUOUS = "the view fits several places in the map"
UNPROVEN = "a place fits, but needs more views to be sure"
VAGUE = "the view does not pin down the position"

CANDIDATES, FINALISTS, KEPT = 48, 6, 8
CHECK_EVERY = 16
"""While there is a winner, a smaller search looks for rivals once in this many views."""
SAME_PLACE = 3.5, math.radians(12)
"""In voxels and radians."""
SAME_POSE = 1.2, math.radians(4)
REACH_PER_S = 35, 1.2
"""How far the scope can have got since its last pose, in the same units."""
FAR_COST = 0.45
"""What counts against a hypothesis that is out of that reach."""
HOPELESS = 0.7
MARGIN = 0.2
YOUTH_COST = 0.4
FORFEIT_S = 0.08
CLOSE = 0.35
LIKENESS_COST = 1.5
COLD_PROOF_S = 0.6
COLD_STRICTNESS = 1.36
"""How many times `min_confidence` a pose needs when no earlier one vouches for it."""
WARM_PROOF_SHARE = 0.12
"""Of the time since the last pose."""
SHORTEST_BREAK_S = 0.5
MAX_SIGMA_M = 0.9e-3
PATIENCE_S = 4.0
SLOW_SEARCH_EVERY = 4

Ranked = list[tuple[float, Hypothesis]]
"""What counts against each hypothesis, and that one; the best first."""


class Contest:
    """Feeds each view to all hypotheses, and searches the map for new ones."""

    def __init__(self, lumen: LumenMap, settings: LocalizationSettings) -> None:
        self._lumen, self._settings = lumen, settings
        self._units = np.array([lumen.voxel_m, 1])
        self._bank: Bank | None = None
        self.restart(None)

    def restart(self, hint: Belief | None) -> None:
        """Forget the pose. The user may hint at a new one."""
        self._hypotheses = [Hypothesis(hint)] if hint else []
        self._last = hint
        """The latest winner's belief, or the hint."""
        self._since_s, self._unfit_s, self._views, self._has_won = 0.0, 0.0, 0, False

    def move(self, motion: Motion | None, elapsed_s: float, inserted_m: float) -> None:
        """Carry every hypothesis on to the next frame, whether or not it shows anything."""
        self._hypotheses = [h.moved(self._lumen, motion, elapsed_s, inserted_m) for h in self._hypotheses]
        self._since_s += elapsed_s

    def interrupt(self) -> None:
        """The next view does not follow on from the last, so every hypothesis must prove itself again."""
        self._hypotheses = [replace(h, views=0, age_s=0.0) for h in self._hypotheses]
        self._since_s = max(self._since_s, SHORTEST_BREAK_S * self._has_won)

    def judge(
        self, depth: Depth, shading: Shading, elapsed_s: float, insertion_m: float
    ) -> tuple[Hypothesis | None, str]:
        """The leading hypothesis after this view, and the reason not to trust it, if there is one."""
        fine = depth.halved()
        points, old = Points.of(fine), self._hypotheses
        field = old + [Hypothesis(belief) for belief in self._newcomers(fine, elapsed_s)]
        self._views += 1
        if not field:
            return None, NO_FIT

        fits = align(self._lumen, points, [h.belief for h in field], 2)
        costs, slacks_m = zip(
            *(h.cost(self._lumen, fit, insertion_m) for h, fit in zip(field, fits, strict=True)), strict=True
        )
        # Views differ in how well anything fits them, so costs count only against the leader's.
        field = [
            h.updated(fit, cost - costs[0], slack_m, elapsed_s)
            for h, fit, cost, slack_m in zip(field, fits, costs, slacks_m, strict=True)
        ]
        ranked = self._by_shading(self._by_depth(field), shading)
        self._hypotheses, (best_rank, leader) = [h for _, h in ranked], ranked[0]
        rivals = [rank for rank, h in ranked if not self._is_near(h.belief, leader.belief, SAME_PLACE)]
        reason = self._doubt(leader, min(rivals, default=math.inf) - best_rank)
        self._unfit_s = self._unfit_s + elapsed_s if reason == NO_FIT else max(self._unfit_s - elapsed_s, 0)
        if reason and self._unfit_s > PATIENCE_S:
            return leader, FOREIGN
        if not reason:
            self._unfit_s = 0.0
            self._last, self._since_s, self._has_won = leader.belief, 0.0, True
        return leader, reason

    def _newcomers(self, depth: Depth, elapsed_s: float) -> list[Belief]:
        """The best fits among the bank's likeliest poses."""
        is_sure = self._has_won and self._since_s <= elapsed_s
        every = CHECK_EVERY if is_sure else SLOW_SEARCH_EVERY if self._unfit_s > PATIENCE_S else 1
        if self._views % every or (self._has_won and not self._settings.relocate):
            return []
        if self._bank is None or self._bank.half_angle_rad != depth.half_angle_rad:
            self._bank = Bank(self._lumen, depth.half_angle_rad)
        count, is_near = CANDIDATES // (3 if is_sure else 1), np.zeros(len(self._bank.poses), bool)
        if self._last:
            distance_m = np.linalg.norm(self._bank.poses[:, :3, 3] - self._last.position_m, axis=1)
            is_near = distance_m < self._reach()[0] + 10 * self._lumen.voxel_m
        described = self._bank.describe(depth)
        poses = self._bank.candidates(described, count // 3, is_near)
        poses += self._bank.candidates(described, count - len(poses), ~is_near)
        if not poses:
            return []

        radii_m = probe(self._lumen, np.array(poses)[:, :3, 3])[0]
        priors = [
            Belief(pose, 0, spread(0.4 * r + 1e-4, 0.2, BREATHING))
            for pose, r in zip(poses, radii_m, strict=True)
        ]
        fits = align(self._lumen, Points.of(depth.halved()), priors, 6)
        finalists: list[Belief] = []
        for fit, prior in sorted(
            zip(fits, priors, strict=True),
            key=lambda pair: pair[0].misfit + self._handicap(pair[0].belief) / 2,
        ):
            if len(finalists) < FINALISTS // (2 if is_sure else 1) and not any(
                self._is_near(fit.belief, other, SAME_PLACE) for other in finalists
            ):
                finalists.append(replace(prior, ct_from_camera=fit.belief.ct_from_camera))
        return finalists

    def _by_depth(self, field: list[Hypothesis]) -> Ranked:
        """The distinct hypotheses that still have a chance."""
        kept: Ranked = []
        for h in field:
            if any(self._is_near(h.belief, other.belief, SAME_POSE) for _, other in kept):
                continue
            rank = h.deficit + self._handicap(h.belief)
            age_s = max(other.age_s for other in field if self._is_near(h.belief, other.belief, SAME_PLACE))
            if age_s > h.age_s:
                # A fresh fit beside an older one is free of its constraints, and shares most of its record.
                # Before the first pose, a place that needs fresh fits again and again never proves itself.
                rank += YOUTH_COST / h.views
                h = replace(h, age_s=max(h.age_s, age_s - (0 if self._has_won else FORFEIT_S)))
            kept.append((rank, h))
        kept.sort(key=lambda pair: pair[0])
        best_rank, best = kept[0]
        return [
            (rank, replace(h, deficit=h.deficit - best.deficit))
            for rank, h in kept[:KEPT]
            if rank < best_rank + HOPELESS
        ]

    def _by_shading(self, ranked: Ranked, shading: Shading) -> Ranked:
        """Refine the leader and its close rivals. Worse shading than the best counts against each."""
        count = sum(rank < ranked[0][0] + CLOSE for rank, _ in ranked)
        close = [(rank, h.refined(self._lumen, shading)) for rank, h in ranked[:count]]
        best = max(h.likeness for _, h in close)
        close = sorted(
            ((rank + LIKENESS_COST * (best - h.likeness), h) for rank, h in close), key=lambda pair: pair[0]
        )
        rest = [(rank, replace(h, likeness=math.nan)) for rank, h in ranked[count:]]
        return close[:1] + sorted(close[1:] + rest, key=lambda pair: pair[0])

    def _doubt(self, leader: Hypothesis, lead: float) -> str:
        is_warm = self._last is not None and self._handicap(leader.belief) < FAR_COST / 2
        proof_s = min(WARM_PROOF_SHARE * self._since_s, COLD_PROOF_S) if is_warm else COLD_PROOF_S
        coldness = (proof_s / COLD_PROOF_S) ** 2 if self._has_won else 1
        if leader.confidence < self._settings.min_confidence * COLD_STRICTNESS**coldness:
            return NO_FIT
        if lead < MARGIN:
            return AMBIGUOUS
        if leader.age_s + 0.01 < proof_s:
            return UNPROVEN
        return VAGUE if worst_sigma(leader.belief.covariance[:3, :3]) > MAX_SIGMA_M else ""

    def _reach(self) -> Array:
        return self._units * (np.array(SAME_PLACE) + self._since_s * np.array(REACH_PER_S))

    def _handicap(self, belief: Belief) -> float:
        if self._last is None:
            return 0.0
        return FAR_COST * min(float(np.max(belief.apart(self._last) / self._reach())) ** 4, 1)

    def _is_near(self, one: Belief, other: Belief, limits: tuple[float, float]) -> bool:
        distance_m, angle_rad = one.apart(other)
        return distance_m < limits[0] * self._lumen.voxel_m and angle_rad < limits[1]

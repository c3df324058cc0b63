"""Leads a joint along a profile, never more than a short step ahead of it."""

from endosight.pullback.profile import Profile
from endosight.pullback.settings import Limits

MAX_LEAD_M = 0.45e-3
"""Controllers keep their last command, so this is how far the joint can go once nothing commands it."""
LONGEST_STEP_S = 0.03
"""If the computer stalls, the profile waits. It does not catch up in one jump."""
SETTLING_S, PATIENCE_S = 0.2, 1.5
"""The least and the most time that the joint gets to come to rest."""


class Move:
    """Call `step` at a steady rate, until there is a `fault` or the move `has_arrived`."""

    def __init__(self, profile: Profile, limits: Limits) -> None:
        self.profile, self._limits = profile, limits
        self.command_m = profile.start_m
        self.fault, self.has_arrived = "", False
        self._time_s = 0.0

    def step(self, measured_m: float, elapsed_s: float) -> float:
        """The position to command now."""
        limits, elapsed_s = self._limits, _clip(elapsed_s, 0, LONGEST_STEP_S)
        self._time_s += elapsed_s
        wanted_m, overtime_s = self.profile.position_m(self._time_s), self._time_s - self.profile.duration_s
        error_m = abs(wanted_m - measured_m)

        if error_m > (limits.goal_tolerance_m if overtime_s > PATIENCE_S else limits.max_following_error_m):
            self.fault = f"following error: the joint is {1000 * error_m:.2f} mm from where it should be"
            # A jammed joint must stop pushing, but a wild reading must not make it jump.
            position_m = measured_m if abs(measured_m - self.command_m) < 1.1 * MAX_LEAD_M else self.command_m
        else:
            self.has_arrived = overtime_s >= SETTLING_S and error_m <= limits.goal_tolerance_m
            stride_m = limits.max_speed_m_s * elapsed_s
            position_m = _clip(wanted_m, measured_m - MAX_LEAD_M, measured_m + MAX_LEAD_M)
            position_m = _clip(position_m, self.command_m - stride_m, self.command_m + stride_m)
        self.command_m = _clip(position_m, self.profile.start_m, self.profile.end_m)
        return self.command_m


def _clip(value: float, one_end: float, other_end: float) -> float:
    return sorted([one_end, value, other_end])[1]

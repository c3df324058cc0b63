"""A smooth move at a steady speed, planned within the limits."""

import math
from dataclasses import dataclass

from endosight.errors import InputError
from endosight.pullback.settings import Limits

GENTLE_RAMP_S = 0.25
SLOWEST_M_S = 1e-5


@dataclass(frozen=True)
class Profile:
    """The speed rises and falls along half a cosine, so the acceleration never jumps."""

    start_m: float
    distance_m: float
    speed_m_s: float
    ramp_s: float

    @property
    def end_m(self) -> float:
        """The goal."""
        return self.start_m + self.distance_m

    @property
    def duration_s(self) -> float:
        """From rest to rest."""
        return abs(self.distance_m) / self.speed_m_s + self.ramp_s

    @property
    def acceleration_m_s2(self) -> float:
        """The highest, in the middle of a ramp."""
        return math.pi / 2 * self.speed_m_s / self.ramp_s

    def position_m(self, time_s: float) -> float:
        """Where the joint should be, this long after the start."""
        if time_s >= self.duration_s:
            return self.end_m
        cruised_s = self._ramped_s(time_s) - self._ramped_s(time_s - self.duration_s + self.ramp_s)
        return self.start_m + math.copysign(self.speed_m_s, self.distance_m) * cruised_s

    def describe(self) -> str:
        """The motion in words."""
        return (
            f"from {1000 * self.start_m:.2f} to {1000 * self.end_m:.2f} mm in {self.duration_s:.2f} s, "
            f"at {1000 * self.speed_m_s:.3g} mm/s and up to {1000 * self.acceleration_m_s2:.3g} mm/s^2"
        )

    def _ramped_s(self, time_s: float) -> float:
        """The integral of a speed that ramps from 0 to 1 and stays there."""
        within_s = min(max(time_s, 0), self.ramp_s)
        ramp = (within_s - self.ramp_s / math.pi * math.sin(math.pi * within_s / self.ramp_s)) / 2
        return ramp + max(time_s - self.ramp_s, 0)


def plan(start_m: float, distance_m: float, speed_m_s: float, limits: Limits) -> Profile:
    """The profile of a goal. Raises `InputError` if it breaks a limit."""
    limits.require_set()
    if not all(map(math.isfinite, (start_m, distance_m, speed_m_s))):
        raise InputError("the distance and the speed must be finite")
    if not SLOWEST_M_S <= speed_m_s <= limits.max_speed_m_s:
        allowed = f"{1000 * SLOWEST_M_S:g} to {1000 * limits.max_speed_m_s:g} mm/s"
        raise InputError(f"a speed of {1000 * speed_m_s:g} mm/s is outside the limits, {allowed}")
    if distance_m == 0:
        raise InputError("the distance is zero")

    # A joint that rests at a limit reads a little past it.
    for verb, place_m, slack_m in (
        ("start", start_m, limits.goal_tolerance_m),
        ("end", start_m + distance_m, 1e-9),
    ):
        if not limits.min_position_m - slack_m <= place_m <= limits.max_position_m + slack_m:
            travel = f"{1000 * limits.min_position_m:g} to {1000 * limits.max_position_m:g} mm"
            raise InputError(f"it would {verb} at {1000 * place_m:.2f} mm, outside the travel of {travel}")

    quickest_s, room_s = math.pi / 2 * speed_m_s / limits.max_acceleration_m_s2, abs(distance_m) / speed_m_s
    if quickest_s > room_s:
        raise InputError(
            f"reaching {1000 * speed_m_s:g} mm/s within {1000 * abs(distance_m):g} mm needs more "
            f"acceleration than the limit of {1000 * limits.max_acceleration_m_s2:g} mm/s^2"
        )
    return Profile(start_m, distance_m, speed_m_s, min(max(quickest_s, GENTLE_RAMP_S), room_s))

"""One joint's position at any moment, from its reports."""

import math
from bisect import bisect_left
from collections.abc import Sequence

MAX_GAP_S = 0.25


class JointTrack:
    """Interpolates, and never extrapolates. `scale` turns the joint's unit into metres."""

    def __init__(self, joint: str, scale: float, memory_s: float = math.inf) -> None:
        self._joint, self._scale, self._memory_s = joint, scale, memory_s
        self._stamps_s: list[float] = []
        self._positions_m: list[float] = []

    def add(self, stamp_s: float, names: Sequence[str], positions: Sequence[float]) -> None:
        """Take the content of a `JointState`. One with a zero stamp is invalid, as in CRTK."""
        position = dict(zip(names, positions, strict=False)).get(self._joint, math.nan)
        if not math.isfinite(position) or stamp_s == 0:
            return
        # Later ones go too, since time jumps back in a looping bag.
        first, end = (bisect_left(self._stamps_s, time_s) for time_s in (stamp_s - self._memory_s, stamp_s))
        for values in self._stamps_s, self._positions_m:
            del values[end:], values[:first]
        self._stamps_s.append(stamp_s)
        self._positions_m.append(self._scale * position)

    def at(self, stamp_s: float) -> float:
        """The position in metres. NaN unless reports lie close on both sides."""
        after = bisect_left(self._stamps_s, stamp_s)
        if after < len(self._stamps_s) and self._stamps_s[after] == stamp_s:
            return self._positions_m[after]
        if not 0 < after < len(self._stamps_s):
            return math.nan
        (early_s, late_s), (early_m, late_m) = (
            values[after - 1 : after + 1] for values in (self._stamps_s, self._positions_m)
        )
        share = (stamp_s - early_s) / (late_s - early_s)
        return early_m + share * (late_m - early_m) if late_s - early_s <= MAX_GAP_S else math.nan

    def is_about_to_reach(self, stamp_s: float) -> bool:
        """Whether the next report is likely to tell the position at this time."""
        return bool(self._stamps_s) and 0 < stamp_s - self._stamps_s[-1] < MAX_GAP_S

"""One axis of a simulated robot."""

import math

RIPPLE_RAD_S = 2 * math.pi


class Axis:
    """A motor that lags behind its setpoint, and a tip that follows the motor with backlash."""

    def __init__(self, position: float, lag_s: float, backlash: float = 0, ripple: float = 0) -> None:
        self.motor = self.tip = self._setpoint = self._target = position
        self._lag_s, self._backlash, self._ripple = lag_s, backlash, ripple
        self._time_s = self._left_s = 0.0

    def command(self, target: float, within_s: float = 0) -> None:
        """The setpoint goes there from the motor's position, and stays for ever, as in a real controller."""
        self._setpoint, self._target, self._left_s = self.motor, target, within_s

    def step(self, elapsed_s: float) -> None:
        """Let time pass."""
        self._setpoint += (self._target - self._setpoint) * elapsed_s / max(self._left_s, elapsed_s, 1e-9)
        self._time_s, self._left_s = self._time_s + elapsed_s, self._left_s - elapsed_s
        # At a steady command, the speed falls by the share at which the lag grows.
        lag_s = self._lag_s + 1.15 * self._ripple / RIPPLE_RAD_S * (1 + math.sin(RIPPLE_RAD_S * self._time_s))
        self.motor += (self._setpoint - self.motor) * -math.expm1(-elapsed_s / max(lag_s, 1e-9))
        self.tip = min(max(self.tip, self.motor - self._backlash / 2), self.motor + self._backlash / 2)

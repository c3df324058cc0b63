"""What a stream's stamps say about it."""

JUMP_S = 0.5


class StampCheck:
    """Tells a recording that starts over from a driver that stamps badly."""

    def __init__(self) -> None:
        self.has_jumped_back = False
        self.fault = ""
        self._first_s: float | None = None
        self._last_s = -1.0

    def add(self, stamp_s: float) -> None:
        """Judge the next stamp."""
        self._first_s = stamp_s if self._first_s is None else self._first_s
        # Zero is a true time only where a simulated clock starts.
        is_missing = stamp_s == 0 and (self._first_s > JUMP_S or self._last_s == 0)
        self.has_jumped_back = not is_missing and stamp_s < self._last_s - JUMP_S
        if is_missing:
            self.fault = "the stamps are zero"
            return
        is_rising = stamp_s > self._last_s or self.has_jumped_back
        self.fault = (
            "" if is_rising else f"the stamps {'repeat' if stamp_s == self._last_s else 'go backwards'}"
        )
        self._last_s = stamp_s

"""What `main` asks of a node's work."""

from collections.abc import Callable, Iterator

from rclpy.clock import Clock
from rclpy.clock_type import ClockType
from rclpy.node import Node
from rclpy.timer import Timer


class Task:
    """A node's module makes one in its `start(node, parameters)`."""

    is_stopping = False
    """Set at Ctrl-C. The node then spins for at most two more seconds."""

    def running(self) -> bool:
        """False ends the node."""
        return not self.is_stopping

    def finish(self) -> None:
        """Keep what would otherwise be lost as the node ends."""


def every(node: Node, period_s: float, callback: Callable[[], None]) -> Timer:
    """A timer that goes on while simulated time stands still."""
    return node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


class Script:
    """Runs a generator, which yields the seconds that it wants to pause for."""

    def __init__(self, node: Node, steps: Iterator[float]) -> None:
        self._steps, self._timer = steps, every(node, 1e-3, self._step)

    @property
    def has_ended(self) -> bool:
        """Whether the generator has."""
        return self._timer.is_canceled()

    def _step(self) -> None:
        pause_s = next(self._steps, None)
        if pause_s is None:
            self._timer.cancel()
        else:
            self._timer.timer_period_ns = max(1, int(1e9 * pause_s))
            self._timer.reset()

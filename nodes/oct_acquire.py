"""The stabilizer's action `oct/acquire`."""

import math
import time
from concurrent.futures import Future
from pathlib import Path

from rclpy.node import Node
from std_msgs.msg import Header

from endosight.errors import InputError
from endosight.io.output import require_name
from endosight.oct.stabilizer import Warp
from endosight.runs.oct_acquisition import Acquisition
from endosight_ros.action import Acquire

from .goals import GoalServer, Work
from .settings import OctParameters

PERIOD_S = 0.05


class AcquireServer:
    """Keeps the frames that it is offered while a goal is under way."""

    def __init__(self, node: Node, parameters: OctParameters) -> None:
        self._node, self._parameters = node, parameters
        self.goals = GoalServer(node, Acquire, "oct/acquire", self._prepare, PERIOD_S)
        self._open: Acquisition | None = None
        self._saving: Future[str] | None = None
        self._goal, self._header = Acquire.Goal(), Header()

    def offer(self, warp: Warp, header: Header, sheath_share: float) -> None:
        """Take a processed frame."""
        if self._open and self._room(self._open):
            self._open.add(warp, warp.position_m if self._parameters.pullback_joint else None, sheath_share)
            self._header = header

    def lose(self, count: int, reason: str) -> None:
        """Count frames that could not be processed."""
        if self._open and (count := int(min(count, self._room(self._open)))):
            self._open.lose(count, reason)

    def close(self, cause: str = "") -> None:
        """Take no more frames, and start to save those so far."""
        if self._open:
            self._open.fault = self._open.fault or cause
            self._saving, self._open = self._open.finish(), None

    def wait(self) -> None:
        """Until all is saved."""
        if self._saving:
            self._saving.result()

    def _room(self, acquisition: Acquisition) -> float:
        return (
            0 if acquisition.fault else (self._goal.frames or math.inf) - acquisition.kept - acquisition.lost
        )

    def _prepare(self, goal: Acquire.Goal) -> Work:
        require_name(goal.name or "pullback")
        if not goal.max_duration >= 0:
            raise InputError("max_duration must be a time, or zero")
        return self._work(goal)

    def _work(self, goal: Acquire.Goal) -> Work:
        try:
            taken = Acquisition(Path(self._parameters.output), goal.name or "pullback", self._parameters)
        except InputError as error:
            return Acquire.Result(state=Acquire.Result.FAILED, reason=str(error)), False
        self._open, self._goal, self._saving, self._header = taken, goal, None, Header()
        end_s = time.monotonic() + (goal.max_duration or math.inf)

        while not (self._saving and self._saving.done()):
            if self.goals.is_cancelled or not self._room(taken) or time.monotonic() > end_s:
                self.close()
            yield Acquire.Feedback(header=self._header, frames_kept=taken.kept, frames_lost=taken.lost)

        result = Acquire.Result(frames_kept=taken.kept, frames_lost=taken.lost, length=taken.length_m)
        result.volume, result.report = (str(path or "") for path in (taken.volume, taken.report))
        result.reason = "; ".join(filter(None, [taken.fault, self._saving.result()]))
        result.state = result.FAILED if not taken.report else result.CUT_SHORT if taken.fault else result.DONE
        if taken.report:
            self._node.get_logger().info(f"Saved {taken.kept} frames in {taken.folder}")
        return result, result.state == result.DONE

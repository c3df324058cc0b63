"""The `pullback` node."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from itertools import count
from typing import TypeAlias

from rclpy.action import ActionClient
from rclpy.node import Node
from std_msgs.msg import Bool, Header

from endosight.errors import InputError
from endosight.io.output import require_name
from endosight.pullback.move import Move
from endosight.pullback.profile import Profile, plan
from endosight_ros.action import Acquire, Pullback
from endosight_ros.msg import OctWarp

from . import diagnostics
from .acquire_client import AcquireCall
from .controllers import ANY_PUBLISHER, Controller
from .goals import GoalServer, Work
from .settings import PullbackParameters
from .task import Task

FEEDBACK_STEPS = 5
FRAME_PATIENCE_S = 2.0
UNPLACED = (
    "the B-scans get no position: the stabilizer needs pullback_joint, and stamps on the joint state's clock"
)
Result: TypeAlias = Pullback.Result


class PullbackTask(Task):
    """Serves `oct/pullback`. Every condition for starting is checked again before each command."""

    def __init__(self, node: Node, parameters: PullbackParameters) -> None:
        self._node, self._parameters = node, parameters
        self._controller = Controller(node, parameters)
        self._tracked_s = self._placed_s = self._held_s = -math.inf
        self._was_released, self._outcome = False, ""
        node.create_subscription(OctWarp, "oct/warp", self._on_warp, ANY_PUBLISHER)
        if parameters.deadman_topic:
            node.create_subscription(Bool, parameters.deadman_topic, self._on_deadman, ANY_PUBLISHER)
        self._acquire = ActionClient(node, Acquire, "oct/acquire")
        self._goals = GoalServer(node, Pullback, "oct/pullback", self._prepare, 1 / parameters.rate_hz)
        diagnostics.Diagnostics(node, self._report)
        diagnostics.announce(node, parameters)

    def running(self) -> bool:
        """At Ctrl-C, the motion stops at once, and its goal still gets a result."""
        return not self.is_stopping or self._goals.is_busy

    def _prepare(self, goal: Pullback.Goal) -> Work:
        if goal.dry_run or self._parameters.dry_run:
            return self._rehearse(goal)
        self._was_released = False
        return self._perform(goal, self._plan(goal))

    def _plan(self, goal: Pullback.Goal) -> Profile:
        require_name(goal.name or "pullback")
        self._require_ready()
        return plan(self._position_m(), goal.distance, goal.speed, self._parameters)

    def _rehearse(self, goal: Pullback.Goal) -> Work:
        yield None
        try:
            profile = self._plan(goal)
        except InputError as error:
            return Result(state=Result.WOULD_BE_REJECTED, reason=str(error)), False
        reason = f"{self._parameters.pullback_joint} would move {profile.describe()}"
        self._node.get_logger().info(f"Dry run: {reason}")
        planned = {"travel": goal.distance, "duration": profile.duration_s}
        return Result(state=Result.WOULD_MOVE, reason=reason, **planned), True

    def _perform(self, goal: Pullback.Goal, profile: Profile) -> Work:
        # If this node is killed, the bound ends the acquisition.
        bound_s = 2 * profile.duration_s + 10
        call = AcquireCall(self._acquire, Acquire.Goal(name=goal.name, max_duration=bound_s))
        result = Result(state=Result.DONE, duration=profile.duration_s)
        try:
            yield from self._wait_for(call, lambda: call.has_begun)
            profile = self._plan(goal)  # From where the joint is by now.
            yield from self._move(Move(profile, self._parameters), call, result)
            arrived_s = self._now_s()
            yield from self._wait_for(call, lambda: call.latest_stamp_s >= arrived_s)
        except InputError as error:
            result.state = Result.CANCELED if self._goals.is_cancelled else Result.STOPPED
            result.reason = str(error)

        call.end()
        while (saved := call.result) is None:
            yield None
        with suppress(InputError):  # The joint may have gone on a little after a stop.
            result.travel = self._position_m() - profile.start_m
        for field in "volume", "report", "frames_kept", "frames_lost":
            setattr(result, field, getattr(saved, field))
        result.reason = result.reason or saved.reason or _discrepancy(saved.length, result.travel)
        self._outcome = f"moved {1000 * result.travel:.2f} mm; {result.reason or result.volume}"
        self._node.get_logger().info(f"The pullback {self._outcome}")
        return result, result.state == Result.DONE

    def _move(self, move: Move, call: AcquireCall, result: Result) -> Iterator[Pullback.Feedback | None]:
        # The other joints keep these values. To echo their measured ones would make them creep.
        held, joint, before_s = self._controller.positions(), self._parameters.pullback_joint, self._now_s()
        for step in count():
            self._require_going_on(call)
            measured_m, now_s = self._position_m(), self._now_s()
            command_m, before_s = move.step(measured_m, now_s - before_s), now_s
            self._controller.command(held | {joint: command_m / self._parameters.pullback_scale})
            result.travel = measured_m - move.profile.start_m
            if move.fault:
                raise InputError(move.fault)
            if move.has_arrived:
                return
            header = Header(stamp=self._node.get_clock().now().to_msg())
            yield None if step % FEEDBACK_STEPS else Pullback.Feedback(header=header, travel=result.travel)

    def _wait_for(self, call: AcquireCall, has_frame: Callable[[], bool]) -> Iterator[None]:
        end_s = time.monotonic() + FRAME_PATIENCE_S
        while not has_frame():
            self._require_going_on(call)
            if time.monotonic() > end_s:
                raise InputError("the acquisition takes no frames")
            yield None

    def _require_going_on(self, call: AcquireCall) -> None:
        if self._goals.is_cancelled:
            raise InputError("the goal was cancelled")
        if self._was_released:  # However briefly.
            raise InputError("the deadman is released")
        self._require_ready()
        if call.result is not None:
            raise InputError(
                f"the acquisition ended: {call.result.reason or 'it ran out of time, or was cancelled'}"
            )

    def _require_ready(self) -> None:
        parameters, now_s = self._parameters, time.monotonic()
        if self.is_stopping:
            raise InputError("the pullback node was stopped")
        parameters.require_set()
        self._controller.positions()
        self._controller.require_listener()
        if parameters.deadman_topic and now_s - self._held_s > parameters.deadman_timeout_s:
            raise InputError("the deadman is released")
        if now_s - self._tracked_s > parameters.oct_timeout_s:
            raise InputError("the OCT stream is lost: no frame is being tracked")
        if now_s - self._placed_s > parameters.oct_timeout_s:
            raise InputError(UNPLACED)
        if not self._acquire.server_is_ready():
            raise InputError("no stabilizer serves oct/acquire")

    def _position_m(self) -> float:
        return self._parameters.pullback_scale * self._controller.positions()[self._parameters.pullback_joint]

    def _now_s(self) -> float:
        return 1e-9 * self._node.get_clock().now().nanoseconds

    def _on_warp(self, warp: OctWarp) -> None:
        if warp.state == OctWarp.TRACKING:
            self._tracked_s = time.monotonic()
        if math.isfinite(warp.pullback_position):
            self._placed_s = time.monotonic()

    def _on_deadman(self, held: Bool) -> None:
        self._held_s = time.monotonic() if held.data else -math.inf
        self._was_released |= not held.data

    def _report(self) -> diagnostics.Report:
        values = {"last_pullback": self._outcome, "last_rejection": self._goals.rejection}
        try:
            self._require_ready()
        except InputError as error:
            return diagnostics.Report(diagnostics.WARN, f"not ready: {error}", values)
        idle = "ready, for dry runs only" if self._parameters.dry_run else "ready"
        return diagnostics.Report(diagnostics.OK, "busy" if self._goals.is_busy else idle, values)


def _discrepancy(length_m: float, travel_m: float) -> str:
    if math.isclose(length_m, abs(travel_m), rel_tol=0.02, abs_tol=1e-4):
        return ""
    return f"the volume is {1000 * length_m:.2f} mm long; give the stabilizer the same pullback_scale"


start = PullbackTask

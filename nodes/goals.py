"""An action server that works on one goal at a time, in steps."""

import time
from collections.abc import Callable, Generator
from typing import Any

from rclpy.action import ActionServer, CancelResponse, GoalResponse
from rclpy.action.server import ServerGoalHandle
from rclpy.node import Node
from rclpy.task import Future

from endosight.errors import InputError

from .task import every

Work = Generator[Any, None, tuple[Any, bool]]
"""Yields feedback or None at each step. Returns the result, and whether it is a success."""
DELIVERY_S = 0.2


class GoalServer:
    """`prepare` gives a goal's work, or raises `InputError` to reject it."""

    def __init__(
        self, node: Node, kind: type, name: str, prepare: Callable[[Any], Work], period_s: float
    ) -> None:
        self._node, self._prepare = node, prepare
        self.rejection = ""
        """Why the latest goal was rejected. ROS has no way to tell the client."""
        self._handle: ServerGoalHandle | None = None
        self._ended_s = 0.0
        self._timer = every(node, period_s, self._step)
        self._timer.cancel()
        self._server = ActionServer(
            node,
            kind,
            name,
            self._execute,
            goal_callback=self._on_goal,
            handle_accepted_callback=self._on_accepted,
            cancel_callback=lambda _: CancelResponse.ACCEPT,
        )

    @property
    def is_busy(self) -> bool:
        """Whether a goal is under way, or its result may still be leaving."""
        return self._handle is not None or time.monotonic() < self._ended_s + DELIVERY_S

    @property
    def is_cancelled(self) -> bool:
        """Whether the client wants the present goal to end."""
        return bool(self._handle and self._handle.is_cancel_requested)

    def _on_goal(self, goal: Any) -> GoalResponse:
        try:
            if self._handle is not None:
                raise InputError("another goal is under way")
            self._work, self.rejection = self._prepare(goal), ""
        except InputError as error:
            self.rejection = str(error)
            self._node.get_logger().error(f"Rejected a goal: {error}")
            return GoalResponse.REJECT
        return GoalResponse.ACCEPT

    def _on_accepted(self, handle: ServerGoalHandle) -> None:
        self._handle, self._result = handle, Future(executor=self._node.executor)
        handle.execute()

    async def _execute(self, _: ServerGoalHandle) -> Any:
        self._timer.reset()
        return await self._result

    def _step(self) -> None:
        assert self._handle is not None
        try:
            if (feedback := next(self._work)) is not None:
                self._handle.publish_feedback(feedback)
        except StopIteration as end:
            (result, is_success), handle = end.value, self._handle
            result.header.stamp = self._node.get_clock().now().to_msg()
            (handle.canceled if self.is_cancelled else handle.succeed if is_success else handle.abort)()
            self._result.set_result(result)
            self._handle, self._ended_s = None, time.monotonic()
            self._timer.cancel()

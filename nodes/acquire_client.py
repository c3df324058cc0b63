"""One goal of `oct/acquire`, as the pullback follows it."""

import time
from typing import Any

from rclpy.action import ActionClient

from endosight.io.messages import seconds
from endosight_ros.action import Acquire

SILENCE_S = 3.0


class AcquireCall:
    """Sends the goal at once."""

    def __init__(self, client: ActionClient, goal: Acquire.Goal) -> None:
        self.latest_stamp_s = 0.0
        """Of the latest frame that the volume has taken."""
        self.has_begun = False
        self._result: Acquire.Result | None = None
        self._handle: Any = None
        self._is_ending, self._heard_s = False, time.monotonic()
        client.send_goal_async(goal, self._on_feedback).add_done_callback(self._on_answer)

    @property
    def result(self) -> Acquire.Result | None:
        """None while it goes on."""
        if self._result is None and time.monotonic() > self._heard_s + SILENCE_S:
            return Acquire.Result(reason="the stabilizer does not answer")
        return self._result

    def end(self) -> None:
        """Ask for the volume."""
        self._is_ending = True
        if self._handle is not None and self._result is None:
            self._handle.cancel_goal_async()

    def _on_answer(self, answer: Any) -> None:
        if not answer.result().accepted:
            self._result = Acquire.Result(
                reason="the stabilizer rejected the goal; it may be busy with another"
            )
            return
        self._handle = answer.result()
        self._handle.get_result_async().add_done_callback(self._on_result)
        if self._is_ending:
            self.end()

    def _on_feedback(self, message: Any) -> None:
        self._heard_s, self.latest_stamp_s = time.monotonic(), seconds(message.feedback.header.stamp)
        self.has_begun = message.feedback.frames_kept > 0

    def _on_result(self, answer: Any) -> None:
        self._result = answer.result().result

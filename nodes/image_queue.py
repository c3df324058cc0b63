"""The images that wait for a pipeline, and which of them to give up when it falls behind."""

import math
import time
from collections import deque
from collections.abc import Callable

from rclpy.node import Node

from .inbox import Inbox, Letter
from .settings import InputParameters
from .task import every
from .topics import image_choices

CALM_S = 1.0
"""How long the pipeline must keep up before images may wait again."""


class ImageQueue:
    """Offers each image in turn to `handle`."""

    def __init__(
        self, node: Node, stream: str, parameters: InputParameters, handle: Callable[[Letter], None]
    ) -> None:
        self._handle, self._depth = handle, parameters.queue_frames
        self._max_wait_s = getattr(parameters, "max_wait_s", math.inf)
        choices = image_choices(parameters.image_topic(stream), parameters.transport)
        self.inbox = Inbox(node, choices, self._depth, self._pump)
        self.waiting: deque[Letter] = deque()
        self.is_open = True
        self._skipped, self._calm_s = 0, 0.0
        self._next_turn = every(node, 1e-9, self._pump)

    @property
    def dropped(self) -> int:
        """How many were lost on the way, or given up here."""
        return self.inbox.dropped + self._skipped

    def _pump(self) -> None:
        """One image a call, so that the node's other work gets its turn."""
        letters, now_s = self.inbox.take(), time.time()
        self.waiting.extend(letters if self.is_open else ())
        room, patience_s = self._depth, 0 if now_s < self._calm_s else self._max_wait_s
        if len(self.waiting) > 1 and now_s - self.waiting[0].arrived_s > patience_s:
            room, self._calm_s = 1, now_s + CALM_S
        while len(self.waiting) > room:
            self.waiting.popleft()
            self._skipped += 1

        if self.waiting:
            self._handle(self.waiting.popleft())
        if self.waiting:
            self._next_turn.reset()
        else:
            self._next_turn.cancel()

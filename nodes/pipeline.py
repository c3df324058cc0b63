"""What the three pipeline nodes share: image input, diagnostics and `~/reset`."""

import time
from abc import ABC, abstractmethod
from typing import Any

from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from endosight.arrays import Array
from endosight.errors import InputError

from . import diagnostics
from .messages import from_image
from .task import Task
from .topics import MatchedSubscription


class PipelineTask(Task, ABC):
    """Feeds a topic's images to `process`. A bad image is reported, not fatal."""

    def __init__(self, node: Node, topic: str, queue_frames: int) -> None:
        self.node = node
        self._images = MatchedSubscription(node, Image, topic, self.on_image, queue_frames)
        self._diagnostics = diagnostics.Diagnostics(node, self._silence)
        node.create_service(Trigger, "~/reset", self._on_reset)

    @abstractmethod
    def process(self, frame: Array, header: Header) -> tuple[str, str]:
        """Publish one frame's results, and return its state and reason."""

    @abstractmethod
    def refuse(self, header: Header, reason: str) -> None:
        """Publish that a frame was unusable."""

    @abstractmethod
    def reset(self) -> None:
        """Start afresh."""

    def on_image(self, image: Image) -> None:
        """Process one message."""
        started_s = time.perf_counter()
        try:
            state, reason = self.process(from_image(image), image.header)
            level = diagnostics.OK if state == "tracking" else diagnostics.WARN
            message = f"{state}: {reason}" if reason else state
        except InputError as error:
            level, message = diagnostics.ERROR, str(error)
            self.refuse(image.header, message)
        self._diagnostics.count(level, message, time.perf_counter() - started_s)

    def _silence(self) -> str:
        if not self._images.publishers:
            return f"nothing publishes {self._images.topic}"
        return (
            f"no image arrives on {self._images.topic}; if its camera runs, start that with "
            "FASTRTPS_DEFAULT_PROFILES_FILE set to Endosight's config/shared_memory.xml"
        )

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.reset()
        response.success = True
        return response


def status_message(kind: Any, header: Header, state: str, reason: str, **fields: Any) -> Any:
    """A status of any of the three types, which all name their states alike."""
    return kind(header=header, state=getattr(kind, state.upper()), reason=reason, **fields)

"""What the three pipeline nodes share: image input, diagnostics and `~/reset`."""

import time
import traceback
from abc import ABC, abstractmethod
from typing import Any

from rclpy.node import Node
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.io.messages import from_image, seconds
from endosight.stamps import StampCheck

from . import diagnostics
from .image_queue import ImageQueue
from .inbox import Letter
from .settings import InputParameters
from .task import Task

PATIENCE_S, POLL_S = 0.15, 0.002
"""For what an image has overtaken."""
NO_ARRIVAL = (
    "if its camera runs, start that with "
    "FASTRTPS_DEFAULT_PROFILES_FILE set to Endosight's config/shared_memory.xml"
)


class PipelineTask(Task, ABC):
    """Feeds a stream's images to `process`. A bad image is reported, not fatal."""

    def __init__(self, node: Node, stream: str, parameters: InputParameters) -> None:
        self.node, self.stamps = node, StampCheck()
        self.images = ImageQueue(node, stream, parameters, self._on_image)
        self._count, self._reported_drops = diagnostics.FrameCount(self._silence), 0
        diagnostics.Diagnostics(node, self._report)
        diagnostics.announce(node, parameters)
        node.create_service(Trigger, "~/reset", self._on_reset)

    @abstractmethod
    def process(self, frame: Array, header: Header) -> tuple[str, str]:
        """Publish one frame's results, and return its state and reason."""

    @abstractmethod
    def refuse(self, header: Header, reason: str) -> None:
        """Publish that a frame was unusable."""

    @abstractmethod
    def reset(self, cause: str) -> None:
        """Start afresh. With a `cause`, the user did not ask for it, so nothing may be lost."""

    def must_wait(self, stamp_s: float) -> bool:
        """Whether something that this image needs is still on its way."""
        return False

    def running(self) -> bool:
        """At Ctrl-C, the images that have already come are still processed."""
        self.images.is_open = not self.is_stopping
        return not self.is_stopping or bool(self.images.waiting)

    def _on_image(self, letter: Letter) -> None:
        image, stamp_s = letter.message, seconds(letter.message.header.stamp)
        started_s = time.time()
        try:
            while self.must_wait(stamp_s) and 0 <= started_s - letter.arrived_s < PATIENCE_S:
                time.sleep(POLL_S)
                started_s = time.time()
            level, message = self._outcome(image, stamp_s)
        except Exception as error:  # Not even a fault of our own may end the node and lose its work.
            level, message = diagnostics.ERROR, str(error)
            if not isinstance(error, InputError):
                message = f"internal error: {type(error).__name__}"
                self.node.get_logger().error(traceback.format_exc(), throttle_duration_sec=10)
            self.refuse(image.header, message)
        self._count.count(level, message, time.time() - started_s, time.time() - letter.arrived_s)

    def _outcome(self, image: Any, stamp_s: float) -> tuple[bytes, str]:
        self.stamps.add(stamp_s)
        if self.stamps.has_jumped_back:
            self.node.get_logger().warning("Time jumped back, so the node starts afresh.")
            self.reset("time jumped back")
        state, reason = self.process(from_image(image), image.header)
        level = diagnostics.OK if state == "tracking" and not self.stamps.fault else diagnostics.WARN
        caveats = "; ".join(filter(None, [reason, self.stamps.fault]))
        return level, f"{state}: {caveats}" if caveats else state

    def _report(self) -> diagnostics.Report:
        report = self._count.report(dropped_frames=self.images.dropped)
        is_dropping, self._reported_drops = self.images.dropped > self._reported_drops, self.images.dropped
        if is_dropping and report.level == diagnostics.OK:
            return report._replace(
                level=diagnostics.WARN, message=f"{report.message}; frames are being dropped"
            )
        return report

    def _silence(self) -> str:
        inbox = self.images.inbox
        return (
            f"no image arrives on {inbox.topic}; {NO_ARRIVAL}"
            if inbox.offers
            else f"nothing publishes {inbox.topic}"
        )

    def _on_reset(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        self.reset("")
        response.success = True
        return response


def status_message(kind: Any, header: Header, state: str, reason: str, **fields: Any) -> Any:
    """A status of any of the three types, which all name their states alike."""
    return kind(header=header, state=getattr(kind, state.upper()), reason=reason, **fields)

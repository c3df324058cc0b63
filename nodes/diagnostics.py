"""A node's line on `/diagnostics`."""

import time
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
PERIOD_S = 1.0


class Diagnostics:
    """Reports the latest frame's verdict once a second, or what `silence` says if there was no frame."""

    def __init__(self, node: Node, silence: Callable[[], str]) -> None:
        self._node, self._silence = node, silence
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._verdict: tuple[bytes, str] | None = None
        self._logged = ""
        self._frames = self._refused = self._recent = 0
        self._busy_s, self._since_s = 0.0, time.monotonic()
        node.create_timer(PERIOD_S, self._report)

    def count(self, level: bytes, message: str, busy_s: float = 0.0) -> None:
        """Note one frame."""
        self._verdict = level, message
        self._frames, self._recent, self._busy_s = self._frames + 1, self._recent + 1, self._busy_s + busy_s
        self._refused += level == ERROR

    def _report(self) -> None:
        now_s = time.monotonic()
        level, message = self._verdict or (WARN, self._silence())
        values = {
            "frames": self._frames,
            "refused_frames": self._refused,
            "rate_hz": f"{self._recent / (now_s - self._since_s):.1f}",
            "ms_per_frame": f"{1000 * self._busy_s / max(self._recent, 1):.2f}",
        }
        status = DiagnosticStatus(level=level, name=self._node.get_fully_qualified_name(), message=message)
        status.values = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

        if self._verdict and level != OK and message != self._logged:
            self._node.get_logger().warning(message)
            self._logged = message
        self._verdict, self._recent, self._busy_s, self._since_s = None, 0, 0.0, now_s

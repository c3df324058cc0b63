"""What a node tells of itself: its line on `/diagnostics`, and its parameters on `~/settings`."""

import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import String

from endosight.io import recorded_settings
from endosight.settings import Settings

from .settings import FILES
from .task import every
from .topics import LATCHED

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
PERIOD_S = 1.0
SILENCE_S = 0.8
QUIET_START_S = 3.5
"""The other nodes are still starting, so a warning is not worth the log."""


class Report(NamedTuple):
    """How a node is doing."""

    level: bytes
    message: str
    values: Mapping[str, Any]


class Diagnostics:
    """Publishes a report once a second, and logs any new trouble."""

    def __init__(self, node: Node, report: Callable[[], Report]) -> None:
        self._node, self._report = node, report
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._logged, self._started_s = "", time.monotonic()
        every(node, PERIOD_S, self._publish)

    def _publish(self) -> None:
        level, message, values = self._report()
        status = DiagnosticStatus(level=level, name=self._node.get_fully_qualified_name(), message=message)
        status.values = [KeyValue(key=key, value=str(value)) for key, value in values.items()]
        report = DiagnosticArray(status=[status])
        report.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(report)

        is_early = time.monotonic() < self._started_s + QUIET_START_S
        if message != self._logged and (level == ERROR or (level == WARN and not is_early)):
            self._node.get_logger().warning(message)
            self._logged = message


class FrameCount:
    """A stream's report: the worst verdict since the last one, or else what `silence` says."""

    def __init__(self, silence: Callable[[], str]) -> None:
        self._silence, self._verdict = silence, (OK, "")
        self._frames = self._refused = self._recent = 0
        self._busy_s = self._longest_s = self._latest_s = 0.0
        self._since_s = time.monotonic()

    def count(self, level: bytes, message: str, busy_s: float = 0.0, latency_s: float = 0.0) -> None:
        """Note one frame."""
        if level >= self._verdict[0]:
            self._verdict = level, message
        self._frames, self._recent, self._busy_s = self._frames + 1, self._recent + 1, self._busy_s + busy_s
        self._refused += level == ERROR
        self._longest_s, self._latest_s = max(self._longest_s, latency_s), time.monotonic()

    def report(self, **more: Any) -> Report:
        """Of the time since the last call."""
        now_s = time.monotonic()
        is_silent = not self._recent or (now_s - self._latest_s > SILENCE_S and self._verdict[0] != ERROR)
        values = {
            "frames": self._frames,
            "refused_frames": self._refused,
            **more,
            "rate_hz": f"{self._recent / (now_s - self._since_s):.1f}",
            "ms_per_frame": f"{1000 * self._busy_s / max(self._recent, 1):.2f}",
            "worst_latency_ms": f"{1000 * self._longest_s:.1f}",
        }
        report = Report(*((WARN, self._silence()) if is_silent else self._verdict), values)
        self._verdict, self._recent, self._busy_s, self._longest_s, self._since_s = (
            (OK, ""),
            0,
            0.0,
            0.0,
            now_s,
        )
        return report


def announce(node: Node, parameters: Settings) -> None:
    """Publish the parameters, for bags and for `preflight`."""
    values = parameters.model_dump()
    values |= {name: str(Path(values[name]).absolute()) for name in FILES if values.get(name)}
    node.create_publisher(String, "~/settings", LATCHED).publish(
        String(data=recorded_settings.to_text(values))
    )

"""Subscriptions that match their publisher, and pictures that cost nothing unwatched."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

RESULTS = QoSProfile(depth=100)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
POLL_S = 0.2


class MatchedSubscription:
    """Reliable if every publisher is. Otherwise best effort, as a reliable one would then get nothing."""

    def __init__(
        self, node: Node, kind: type, topic: str, callback: Callable[[Any], None], depth: int
    ) -> None:
        self.topic = node.resolve_topic_name(topic)
        self.publishers = 0
        self._node, self._kind, self._callback, self._depth = node, kind, callback, depth
        self._subscription: Any = None
        node.create_timer(POLL_S, self._match)

    def _match(self) -> None:
        offers = [
            info.qos_profile.reliability for info in self._node.get_publishers_info_by_topic(self.topic)
        ]
        self.publishers = len(offers)
        if not offers:
            return
        best_effort = ReliabilityPolicy.BEST_EFFORT in offers
        reliability = ReliabilityPolicy.BEST_EFFORT if best_effort else ReliabilityPolicy.RELIABLE
        if self._subscription:
            if self._subscription.qos_profile.reliability == reliability:
                return
            self._node.destroy_subscription(self._subscription)
        qos = QoSProfile(depth=self._depth, reliability=reliability)
        self._subscription = self._node.create_subscription(self._kind, self.topic, self._callback, qos)


class OnDemand:
    """A publisher whose message is made only while someone subscribes, and at most once a period."""

    def __init__(
        self, node: Node, kind: type, topic: str, period_s: float = 0, qos: QoSProfile = RESULTS
    ) -> None:
        self._publisher = node.create_publisher(kind, topic, qos)
        self._period_s, self._due_s = period_s, 0.0

    def offer(self, make: Callable[[], Any]) -> bool:
        """Publish `make()` if it is wanted now, and say whether it was."""
        wanted = time.monotonic() >= self._due_s and self._publisher.get_subscription_count() > 0
        if wanted:
            self._due_s = time.monotonic() + self._period_s
            self._publisher.publish(make())
        return wanted

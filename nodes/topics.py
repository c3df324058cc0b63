"""The usual qualities of service, and pictures that cost nothing unwatched."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CompressedImage, Image

RESULTS = QoSProfile(depth=100)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
DISCOVERY_S = 2.0
"""By then, a new node knows of those that were running."""
SETTLING_S = 0.5
"""A subscriber is counted a little before its own side is ready."""
ONLOOKERS = ("recorder", "viewer", "preflight", "_NODE_NAME_UNKNOWN_")


def image_choices(topic: str, transport: str) -> dict[str, type]:
    """What an `Inbox` may follow for a stream of images."""
    base = topic.removesuffix("/compressed")
    choices = {base: Image, f"{base}/compressed": CompressedImage}
    if base != topic or transport == "compressed":
        del choices[base]
    elif transport == "raw":
        del choices[f"{base}/compressed"]
    return choices


def consumers(node: Node, topic: str) -> int:
    """How many subscribers do more than look on."""
    subscribers = node.get_subscriptions_info_by_topic(node.resolve_topic_name(topic))
    return sum(each.node_name not in ONLOOKERS for each in subscribers)


class OnDemand:
    """A publisher whose message is made only while someone subscribes, and at most once a period."""

    def __init__(self, node: Node, kind: type, topic: str, period_s: float = 0) -> None:
        self._publisher = node.create_publisher(kind, topic, RESULTS)
        self._period_s, self._due_s = period_s, 0.0

    def offer(self, make: Callable[[], Any]) -> None:
        """Publish `make()` if it is wanted now."""
        if time.monotonic() >= self._due_s and self._publisher.get_subscription_count():
            self._due_s = time.monotonic() + self._period_s
            self._publisher.publish(make())

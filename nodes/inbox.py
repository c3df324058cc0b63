"""A subscription that matches its publishers, is read when its owner wants, and counts what it misses."""

import time
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from .task import every

POLL_S = 0.2
MOST_PUBLISHERS = 64


class Letter(NamedTuple):
    """A message, and the system's time at which it reached this process."""

    message: Any
    arrived_s: float


class Inbox:
    """Reliable if every publisher is, since it would otherwise get nothing; and transient local likewise.

    Args:
        node: The owner.
        choices: Types by their topics. It follows the first topic that has a publisher.
        depth: How many messages may wait.
        on_arrival: Called when there is something to `take`. Without it, messages never wake the node.
        raw: Whether to leave the messages serialized.
        eager: Whether to subscribe before there is a publisher, so as not to miss its first message.
    """

    def __init__(
        self,
        node: Node,
        choices: Mapping[str, type],
        depth: int,
        on_arrival: Callable[[], None] | None = None,
        raw: bool = False,
        eager: bool = False,
    ) -> None:
        self._node, self._depth, self._on_arrival, self._raw = node, depth, on_arrival, raw
        self._choices = {node.resolve_topic_name(topic): kind for topic, kind in choices.items()}
        self.topic, self.kind = next(iter(self._choices.items()))
        self.offers: list[QoSProfile] = []
        """Of each publisher."""
        self.dropped = 0
        self._subscription: Any = None
        self._letters: list[Letter] = []
        self._numbers: list[int] = []
        self._identities: set[bytes] = set()
        self._timer = every(node, POLL_S, self._match)
        if eager:
            self._subscribe(QoSProfile(depth=depth))

    def take(self) -> list[Letter]:
        """All that has come since the last call."""
        while self._subscription and len(self._letters) < self._depth:
            with self._subscription.handle:
                taken = self._subscription.handle.take_message(self._subscription.msg_type, self._raw)
            if taken is None:
                break
            self._keep(*taken)
        letters, self._letters = self._letters, []
        return letters

    def latest(self) -> Any:
        """The newest message since the last call, or None."""
        return letters[-1].message if (letters := self.take()) else None

    def close(self) -> None:
        """Stop listening."""
        self._node.destroy_timer(self._timer)
        if self._subscription:
            self._node.destroy_subscription(self._subscription)

    def _match(self) -> None:
        topic = next((topic for topic in self._choices if self._node.count_publishers(topic)), self.topic)
        publishers = self._node.get_publishers_info_by_topic(topic)
        self.offers, identities = (
            [p.qos_profile for p in publishers],
            {bytes(p.endpoint_gid) for p in publishers},
        )
        if self._identities - identities:  # The one that left may have held any of the numbers.
            self._numbers.clear()
        self._identities = identities
        if not publishers:
            return
        is_reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in self.offers)
        is_latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in self.offers)
        qos = QoSProfile(
            depth=self._depth,
            reliability=ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if is_latched else DurabilityPolicy.VOLATILE,
        )
        if not self._subscription or (topic, qos) != (self.topic, self._subscription.qos_profile):
            if topic == self.topic:
                self._letters = self.take()
            else:
                self.dropped += len(self.take())
                self._numbers.clear()
            self.topic, self.kind = topic, self._choices[topic]
            self._subscribe(qos)

    def _subscribe(self, qos: QoSProfile) -> None:
        if self._subscription:
            self._node.destroy_subscription(self._subscription)
        group = None if self._on_arrival else _Dormant()
        self._subscription = self._node.create_subscription(
            self.kind, self.topic, self._on_message, qos, callback_group=group, raw=self._raw
        )

    def _on_message(self, message: Any, info: dict[str, Any]) -> None:
        self._keep(message, info)
        if self._on_arrival:
            self._on_arrival()

    def _keep(self, message: Any, info: dict[str, Any]) -> None:
        arrived_ns = info["received_timestamp"] or time.time_ns()
        self._letters.append(Letter(message, 1e-9 * arrived_ns))
        if number := info.get("publication_sequence_number"):
            self._count_gap(number)

    def _count_gap(self, number: int) -> None:
        """Each publisher numbers its messages, but rclpy does not say whose one is: take the nearest."""
        before = max((each for each in self._numbers if each < number), default=None)
        if before is not None and (
            before == number - 1 or len(self._numbers) >= self._node.count_publishers(self.topic)
        ):
            self.dropped += number - before - 1
            self._numbers.remove(before)
        self._numbers = [*self._numbers[-MOST_PUBLISHERS:], number]


class _Dormant(ReentrantCallbackGroup):
    """Keeps a subscription out of the executor's wait set."""

    def can_execute(self, entity: Any) -> bool:
        return False

"""One joint's position at an image's stamp."""

from rclpy.node import Node
from sensor_msgs.msg import JointState

from endosight.io.messages import seconds
from endosight.joints import JointTrack

from .inbox import Inbox

MEMORY_S = 30.0
DEPTH = 2000


class JointHistory:
    """Follows the robot's state. With no joint named, it knows no position."""

    def __init__(self, node: Node, topic: str, joint: str, scale: float) -> None:
        self._track = JointTrack(joint, scale, MEMORY_S)
        self._states = Inbox(node, {topic: JointState}, DEPTH) if joint else None

    def is_awaited(self, stamp_s: float) -> bool:
        """Whether an image has overtaken the state that follows it. Waiting makes a run repeatable."""
        for state, _ in self._states.take() if self._states else ():
            self._track.add(seconds(state.header.stamp), state.name, state.position)
        return self._track.is_about_to_reach(stamp_s)

    def at(self, stamp_s: float) -> float:
        """The position in metres, or NaN."""
        return self._track.at(stamp_s)

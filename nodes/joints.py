"""One joint's position at any recent moment."""

import math
from collections import deque

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import JointState

from .messages import seconds
from .topics import MatchedSubscription

HISTORY = 500
MAX_GAP_S = 0.1


class JointHistory:
    """Follows `joint_states`."""

    def __init__(self, node: Node, joint: str, scale: float) -> None:
        self._joint, self._scale = joint, scale
        self._stamps_s: deque[float] = deque(maxlen=HISTORY)
        self._positions: deque[float] = deque(maxlen=HISTORY)
        if joint:
            MatchedSubscription(node, JointState, "joint_states", self._on_state, 50)

    def at(self, stamp_s: float) -> float:
        """The scaled position, or NaN if none was reported near that time."""
        stamps_s = np.array(self._stamps_s)
        if not len(stamps_s) or np.abs(stamps_s - stamp_s).min() > MAX_GAP_S:
            return math.nan
        return self._scale * float(np.interp(stamp_s, stamps_s, self._positions))

    def _on_state(self, state: JointState) -> None:
        position = dict(zip(state.name, state.position, strict=False)).get(self._joint)
        if position is None:
            return
        stamp_s = seconds(state.header.stamp)
        if self._stamps_s and stamp_s < self._stamps_s[-1]:  # Time has jumped back, as in a looping bag.
            self._stamps_s.clear()
            self._positions.clear()
        self._stamps_s.append(stamp_s)
        self._positions.append(position)

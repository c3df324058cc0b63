"""The `oct_stabilizer` node."""

import math
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from endosight.arrays import Array
from endosight.images import stretch
from endosight.oct.reference import SheathReference
from endosight.oct.stabilizer import Stabilizer
from endosight.oct.views import cartesian, en_face_column
from endosight_ros.msg import OctWarp

from .joints import JointHistory
from .messages import floats32, seconds, to_image
from .pipeline import PipelineTask, status_message
from .settings import OctParameters
from .topics import RESULTS, OnDemand


class OctTask(PipelineTask):
    """Stabilizes `oct/image_raw`."""

    def __init__(self, node: Node, parameters: OctParameters) -> None:
        reference = SheathReference.load(Path(parameters.reference)) if parameters.reference else None
        self._stabilizer = Stabilizer(parameters, reference)
        self._pullback = JointHistory(node, parameters.pullback_joint, parameters.pullback_scale)
        self._section = partial(cartesian, seam_deg=parameters.seam_deg, clockwise=parameters.clockwise)
        self._columns: deque[Array] = deque(maxlen=parameters.en_face_frames)
        self._warps = node.create_publisher(OctWarp, "oct/warp", RESULTS)
        self._stabilized = OnDemand(node, Image, "oct/image_stabilized")
        self._cartesian = OnDemand(node, Image, "oct/image_cartesian", period_s=1 / 30)
        self._en_face = OnDemand(node, Image, "oct/en_face", period_s=0.2)
        super().__init__(node, "oct/image_raw", parameters.queue_frames)

    def process(self, frame: Array, header: Header) -> tuple[str, str]:
        """Publish the warp, and the pictures if it can be trusted."""
        position_m = self._pullback.at(seconds(header.stamp))
        warp = self._stabilizer.process(frame, seconds(header.stamp), position_m)
        message = status_message(
            OctWarp,
            header,
            warp.state,
            warp.reason,
            angles=floats32(warp.angles_rad),
            confidence=floats32(warp.confidence),
            rotation=warp.rotation_rad,
            anchored=warp.anchored,
            pullback_position=position_m,
        )
        self._warps.publish(message)
        if warp.state == "tracking":
            self._columns.append(en_face_column(warp.image, self._stabilizer.sheath_share))
            self._stabilized.offer(lambda: to_image(warp.image, header))
            self._cartesian.offer(lambda: to_image(self._section(warp.image), header))
            self._en_face.offer(lambda: to_image(stretch(np.transpose(self._columns)), header))
        return warp.state, warp.reason

    def refuse(self, header: Header, reason: str) -> None:
        """Publish a warp without angles."""
        unknown = {"rotation": math.nan, "pullback_position": math.nan}
        self._warps.publish(status_message(OctWarp, header, "lost", reason, **unknown))

    def reset(self) -> None:
        """The next frame defines angle zero and the sheath."""
        self._stabilizer = Stabilizer(self._stabilizer.settings, self._stabilizer.reference)
        self._columns.clear()


start = OctTask

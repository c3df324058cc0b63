"""The `oct_stabilizer` node."""

import math
from collections import deque
from functools import partial
from pathlib import Path

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from endosight.arrays import Array
from endosight.errors import InputError, blaming
from endosight.images import stretch
from endosight.io.messages import seconds
from endosight.oct.reference import SheathReference
from endosight.oct.stabilizer import Stabilizer, Warp
from endosight.oct.views import cartesian, en_face_column
from endosight.oct.wall import wall_points_m
from endosight.poses import pose_from_values
from endosight_ros.msg import OctWarp

from .joints import JointHistory
from .messages import floats32, to_cloud, to_image, to_tf
from .oct_acquire import AcquireServer
from .pipeline import PipelineTask, status_message
from .settings import OctParameters
from .topics import LATCHED, RESULTS, OnDemand

MAX_MOUNTING_M = 0.5


class OctTask(PipelineTask):
    """Stabilizes the OCT stream."""

    def __init__(self, node: Node, parameters: OctParameters) -> None:
        reference = SheathReference.load(Path(parameters.reference)) if parameters.reference else None
        self._parameters, self._stabilizer = parameters, Stabilizer(parameters, reference)
        self._pullback = JointHistory(
            node, parameters.state_topic, parameters.pullback_joint, parameters.pullback_scale
        )
        self._acquire, self._known_drops = AcquireServer(node, parameters), 0
        self._section = partial(cartesian, seam_deg=parameters.seam_deg, clockwise=parameters.clockwise)
        self._columns: deque[Array] = deque(maxlen=parameters.en_face_frames)

        self._warps = node.create_publisher(OctWarp, "oct/warp", RESULTS)
        self._stabilized = OnDemand(node, Image, "oct/image_stabilized")
        self._surface = OnDemand(node, PointCloud2, "oct/surface")
        self._before = OnDemand(node, Image, "oct/image_cartesian_raw", period_s=1 / 30)
        self._after = OnDemand(node, Image, "oct/image_cartesian", period_s=1 / 30)
        self._en_face = OnDemand(node, Image, "oct/en_face", period_s=0.2)
        if parameters.probe_mounting:
            _publish_mounting(node, parameters)
        super().__init__(node, "oct", parameters)

    def must_wait(self, stamp_s: float) -> bool:
        """For the pullback's position."""
        return self._pullback.is_awaited(stamp_s)

    def process(self, frame: Array, header: Header) -> tuple[str, str]:
        """Publish the warp, and the rest if it can be trusted."""
        stamp_s = seconds(header.stamp)
        warp = self._stabilizer.process(
            frame, stamp_s, math.nan if self.stamps.fault else self._pullback.at(stamp_s)
        )
        message = status_message(
            OctWarp,
            header,
            warp.state,
            warp.reason,
            angles=floats32(warp.angles_rad),
            confidence=floats32(warp.confidence),
            rotation=warp.rotation_rad,
            anchored=warp.anchored,
            pullback_position=warp.position_m,
        )
        self._warps.publish(message)
        self._acquire.lose(self.images.dropped - self._known_drops, "the frame was dropped")
        self._known_drops = self.images.dropped
        self._acquire.offer(warp, header, self._stabilizer.sheath_share)
        self._before.offer(lambda: to_image(self._section(warp.raw), header))
        if warp.state == "tracking":
            self._show(warp, header)
        is_unplaced = self._parameters.pullback_joint and math.isnan(warp.position_m)
        return warp.state, warp.reason or ("the joint gave no position" if is_unplaced else "")

    def refuse(self, header: Header, reason: str) -> None:
        """Publish a warp without angles."""
        unknown = {"rotation": math.nan, "pullback_position": math.nan}
        self._warps.publish(status_message(OctWarp, header, "lost", reason, **unknown))
        self._acquire.lose(1, reason)

    def reset(self, cause: str) -> None:
        """The next frame defines angle zero and the sheath, so it cannot join a volume."""
        self._acquire.close(cause or "the stabilizer was reset")
        self._stabilizer = Stabilizer(self._parameters, self._stabilizer.reference)
        self._columns.clear()

    def running(self) -> bool:
        """At Ctrl-C, a goal still gets its result."""
        if super().running():
            return True
        self._acquire.close("the stabilizer was stopped")
        return self._acquire.goals.is_busy

    def finish(self) -> None:
        """Save the volume so far."""
        self._acquire.close("the stabilizer was stopped")
        self._acquire.wait()

    def _show(self, warp: Warp, header: Header) -> None:
        parameters, sheath_share = self._parameters, self._stabilizer.sheath_share
        self._columns.append(en_face_column(warp.image, sheath_share))
        self._stabilized.offer(lambda: to_image(warp.image, header))
        self._after.offer(lambda: to_image(self._section(warp.image), header))
        self._en_face.offer(lambda: to_image(stretch(np.transpose(self._columns)), header))

        position_m = warp.position_m if parameters.pullback_joint else 0.0
        if parameters.sample_m and not math.isnan(position_m):
            # A rotation that may have drifted must not land in the CT.
            is_adrift = bool(parameters.probe_mounting) and not warp.anchored
            where = Header(stamp=header.stamp, frame_id=parameters.probe_frame + "_unanchored" * is_adrift)
            self._surface.offer(
                lambda: to_cloud(wall_points_m(warp.image, sheath_share, position_m, parameters), where)
            )


def _publish_mounting(node: Node, parameters: OctParameters) -> None:
    with blaming("probe_mounting"):
        if (
            len(parameters.probe_mounting) != 7
            or np.abs(parameters.probe_mounting[:3]).max() > MAX_MOUNTING_M
        ):
            raise InputError("give x, y, z in metres, then qx, qy, qz, qw")
        camera_from_probe = pose_from_values(np.array(parameters.probe_mounting))
    header = Header(stamp=node.get_clock().now().to_msg(), frame_id=parameters.estimate_frame)
    node.create_publisher(TFMessage, "/tf_static", LATCHED).publish(
        to_tf(camera_from_probe, header, parameters.probe_frame)
    )


start = OctTask

"""Waits until the endoscope is localized, runs a pullback, and says where in the CT its wall lies.

python3 pullback_client.py --distance 0.005
"""

import argparse
import sys

import cv2
import numpy as np
import rclpy
import tf_transformations
from cv_bridge import CvBridge
from rclpy.action import ActionClient
from rclpy.node import Node
from rclpy.signals import SignalHandlerOptions
from rclpy.time import Time
from sensor_msgs.msg import Image, PointCloud2
from sensor_msgs_py import point_cloud2
from tf2_ros import Buffer, TransformListener

from endosight_ros.action import Pullback
from endosight_ros.msg import LocalizationStatus

CT, CAMERA = "ct", "endoscope_estimate_optical_frame"


class Client(Node):
    """Keeps the wall that OCT sees while the endoscope is tracked."""

    def __init__(self) -> None:
        super().__init__("pullback_client")
        self.tf, self.is_tracking = Buffer(), False
        self.rings: list[PointCloud2] = []
        self.en_face: Image | None = None
        self.listener = TransformListener(self.tf, self)
        self.pullback = ActionClient(self, Pullback, "oct/pullback")
        self.create_subscription(LocalizationStatus, "endoscope/status", self._on_status, 10)
        self.create_subscription(PointCloud2, "oct/surface", self._on_ring, 100)
        self.create_subscription(Image, "oct/en_face", lambda image: setattr(self, "en_face", image), 1)

    def ct_from(self, frame: str, time: Time) -> np.ndarray:
        """A frame's 4 x 4 pose in the CT."""
        transform = self.tf.lookup_transform(CT, frame, time).transform
        shift, turn = transform.translation, transform.rotation
        pose = tf_transformations.quaternion_matrix([turn.x, turn.y, turn.z, turn.w])
        pose[:3, 3] = shift.x, shift.y, shift.z
        return pose

    def _on_status(self, status: LocalizationStatus) -> None:
        self.is_tracking = status.state == LocalizationStatus.TRACKING

    def _on_ring(self, ring: PointCloud2) -> None:
        if self.is_tracking:  # tf2 would interpolate across the time in which the scope was lost.
            self.rings.append(ring)


def main() -> None:
    """Run one pullback."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--distance", type=float, default=0.005, help="in metres")
    distance_m = parser.parse_known_args()[0].distance
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)  # So that Ctrl-C can still cancel the goal.
    node = Client()

    print("Waiting for a pose.", flush=True)
    while not (
        node.is_tracking and node.tf.can_transform(CT, CAMERA, Time()) and node.pullback.server_is_ready()
    ):
        rclpy.spin_once(node, timeout_sec=0.1)
    print("The scope is at", np.round(1000 * node.ct_from(CAMERA, Time())[:3, 3], 1), "mm")

    node.rings.clear()
    answer = node.pullback.send_goal_async(Pullback.Goal(distance=distance_m))
    rclpy.spin_until_future_complete(node, answer)
    if not answer.result().accepted:
        sys.exit("Rejected. The same goal with dry_run=True says why.")
    outcome, wall_m = answer.result().get_result_async(), []
    try:
        while not outcome.done():
            rclpy.spin_once(node, timeout_sec=0.1)
            if len(node.rings) > 10:  # By now, the pose that follows the oldest ring has come.
                ring = node.rings.pop(0)
                if node.tf.can_transform(CT, ring.header.frame_id, time := Time.from_msg(ring.header.stamp)):
                    pose = node.ct_from(ring.header.frame_id, time)
                    wall_m += list(point_cloud2.read_points_numpy(ring) @ pose[:3, :3].T + pose[:3, 3])
    except KeyboardInterrupt:  # A goal outlives its client, so end it.
        rclpy.spin_until_future_complete(node, answer.result().cancel_goal_async(), timeout_sec=1)
        sys.exit("Cancelled.")

    result = outcome.result().result
    print(f"Moved {1000 * result.travel:.2f} mm. {result.reason or result.volume}")
    np.savetxt("wall_in_ct.csv", wall_m, delimiter=",", header="x_m,y_m,z_m", comments="")
    if node.en_face:
        cv2.imwrite("en_face.png", CvBridge().imgmsg_to_cv2(node.en_face))
    print(f"Wrote {len(wall_m)} points to wall_in_ct.csv, and the unrolled wall to en_face.png")
    sys.exit(result.state != result.DONE)


if __name__ == "__main__":
    main()

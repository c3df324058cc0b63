"""The `viewer` node."""

import math
import time
from collections import deque
from contextlib import suppress

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Path
from rclpy.node import Node
from sensor_msgs.msg import Image, PointCloud2
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.io.messages import from_image, seconds
from endosight.poses import transformed

from .inbox import Inbox
from .live_page import LivePage
from .messages import from_cloud, from_point, from_pose, from_transform
from .settings import ViewerParameters
from .task import Task, every
from .topics import image_choices

REFRESH_S = 0.1
POSE_LIFE_S, REPORT_LIFE_S = 0.5, 2.5
PAIRING_S = 0.1
RINGS = 150
STALE = 3


class ViewerTask(Task):
    """Subscribes to the pictures only while the page is open, so that they cost nothing otherwise."""

    def __init__(self, node: Node, parameters: ViewerParameters) -> None:
        self._node, self._parameters, self._page = node, parameters, LivePage(parameters.port)
        self._lumens = Inbox(node, {"endoscope/lumen": Marker}, 1)
        self._mountings = Inbox(node, {"/tf_static": TFMessage}, 100)
        self._reports = Inbox(node, {"/diagnostics": DiagnosticArray}, 100)
        self._live: dict[str, Inbox] = {}
        self._states: dict[str, tuple[float, int, str]] = {}
        self._rings: deque[Array] = deque(maxlen=RINGS)
        self._camera_from_probe: Array | None = None
        self._posed_s = -math.inf
        every(node, REFRESH_S, self._refresh)
        node.get_logger().info(f"The live view is at {self._page.url}")

    def finish(self) -> None:
        """Stop serving."""
        self._page.close()

    def _refresh(self) -> None:
        if self._page.is_watched != bool(self._live):
            self._toggle()
        if lumen := self._lumens.latest():
            self._page.show_lumen(np.array([*map(from_point, lumen.points)]))
        for each in (each for message, _ in self._mountings.take() for each in message.transforms):
            if (each.header.frame_id, each.child_frame_id) == (
                self._parameters.estimate_frame,
                self._parameters.probe_frame,
            ):
                self._camera_from_probe = from_transform(each.transform)
        self._show_states()
        if self._live:
            self._show_scope()
            for name in "before", "after", "endoscope", "mosaic":
                if image := self._live[name].latest():
                    with suppress(InputError):  # Its pipeline's state names the cause.
                        self._page.show_picture(name, from_image(image))

    def _toggle(self) -> None:
        for inbox in self._live.values():
            inbox.close()
        topics: dict[str, dict[str, type]] = {
            "before": {"oct/image_cartesian_raw": Image},
            "after": {"oct/image_cartesian": Image},
            "endoscope": image_choices(self._parameters.endoscope_topic, self._parameters.transport),
            "mosaic": {"microscope/mosaic": Image},
            "pose": {"endoscope/pose": PoseWithCovarianceStamped},
            "path": {"endoscope/path": Path},
            "surface": {"oct/surface": PointCloud2},
        }
        self._live = (
            {} if self._live else {name: Inbox(self._node, choices, 1) for name, choices in topics.items()}
        )

    def _show_states(self) -> None:
        for report, arrived_s in self._reports.take():
            for status in report.status:
                self._states[status.name] = arrived_s, min(ord(status.level), STALE), status.message
        self._page.show_states(
            {
                name: (level, message)
                if time.time() - arrived_s < REPORT_LIFE_S
                else (STALE, "no longer reports")
                for name, (arrived_s, level, message) in self._states.items()
            }
        )

    def _show_scope(self) -> None:
        estimate, ring, path = (self._live[name].latest() for name in ("pose", "surface", "path"))
        if path and path.poses:
            self._page.show_path(np.array([from_point(each.pose.position) for each in path.poses]))
        if estimate is None:
            if time.monotonic() > self._posed_s + POSE_LIFE_S:
                self._page.show_scope(None)
            return
        ct_from_camera, self._posed_s = from_pose(estimate.pose.pose), time.monotonic()
        self._page.show_scope(ct_from_camera)
        if (
            ring
            and self._camera_from_probe is not None
            and ring.header.frame_id == self._parameters.probe_frame
            and abs(seconds(ring.header.stamp) - seconds(estimate.header.stamp)) < PAIRING_S
        ):
            self._rings.append(transformed(ct_from_camera @ self._camera_from_probe, from_cloud(ring)))
            self._page.show_surface(np.vstack(self._rings))


start = ViewerTask

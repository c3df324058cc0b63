"""The localizer's topics that are for people to look at."""

from collections import deque

import numpy as np
from geometry_msgs.msg import PoseStamped, Vector3
from nav_msgs.msg import Path
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import ColorRGBA, Header
from visualization_msgs.msg import Marker

from endosight.camera import Camera
from endosight.localization.localizer import Track
from endosight.localization.lumen_map import LumenMap
from endosight.localization.previews import Previews

from .messages import to_image, to_point
from .topics import LATCHED, OnDemand

WALL_POINTS = 20_000
PATH_POSES = 2000
PATH_STEP_M = 1e-3


class Displays:
    """The lumen, the path so far, the predicted depth and the virtual view."""

    def __init__(self, node: Node, lumen: LumenMap, ct_frame: str) -> None:
        self._lumen = lumen
        self._previews: Previews | None = None
        self._poses: deque[PoseStamped] = deque(maxlen=PATH_POSES)
        self._last_m = np.zeros(3)
        self._path = OnDemand(node, Path, "endoscope/path", period_s=0.5)
        self._depth = OnDemand(node, Image, "endoscope/depth")
        self._virtual = OnDemand(node, Image, "endoscope/virtual_view", period_s=0.1)
        wall = Marker(
            header=Header(frame_id=ct_frame),
            type=Marker.POINTS,
            scale=Vector3(x=lumen.voxel_m, y=lumen.voxel_m, z=lumen.voxel_m),
            color=ColorRGBA(r=0.9, g=0.6, b=0.55, a=0.5),
            points=[to_point(point) for point in lumen.wall_points_m(WALL_POINTS)],
        )
        node.create_publisher(Marker, "endoscope/lumen", LATCHED).publish(wall)

    def calibrate(self, camera: Camera) -> None:
        """Set the camera whose picture the depth and the virtual view overlay."""
        self._previews = Previews(self._lumen, camera)

    def show(self, track: Track, pose: PoseStamped, image_header: Header) -> None:
        """Publish what is wanted of a tracked frame."""
        position_m = track.ct_from_camera[:3, 3]
        if not self._poses or np.linalg.norm(position_m - self._last_m) >= PATH_STEP_M:
            self._poses.append(pose)
            self._last_m = position_m
        self._path.offer(lambda: Path(header=pose.header, poses=list(self._poses)))
        if previews := self._previews:
            self._depth.offer(lambda: to_image(previews.depth_m(track), image_header))
            self._virtual.offer(lambda: to_image(previews.virtual(track), image_header))

    def clear(self) -> None:
        """Forget the path."""
        self._poses.clear()

"""The `localizer` node."""

import math
from collections import deque
from pathlib import Path

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped, TransformStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from endosight.arrays import Array
from endosight.errors import InputError, blaming
from endosight.io.trajectories import read_trajectory
from endosight.localization.localizer import Fix, Localizer, Track
from endosight.localization.lumen_map import LumenMap
from endosight_ros.msg import LocalizationStatus

from . import messages
from .joints import JointHistory
from .localizer_displays import Displays
from .pipeline import PipelineTask, status_message
from .settings import LocalizerParameters
from .topics import RESULTS, MatchedSubscription

CALIBRATION_PATIENCE_FRAMES = 25


class LocalizerTask(PipelineTask):
    """Localizes `endoscope/image_raw` in the patient's map."""

    def __init__(self, node: Node, parameters: LocalizerParameters) -> None:
        if not parameters.map:
            raise InputError("map: name the file that `endosight map build` made")
        self._parameters = parameters
        self._localizer = Localizer(LumenMap.load(Path(parameters.map)), parameters)
        if parameters.start:
            with blaming(parameters.start):
                self._localizer.start_at(next(read_trajectory(Path(parameters.start)))[1])
        self._info: CameraInfo | None = None
        self._calibration_fault = "no camera_info has arrived"
        self._early: deque[Image] = deque()
        self._insertion = JointHistory(node, parameters.insertion_joint, parameters.insertion_scale)

        self._statuses = node.create_publisher(LocalizationStatus, "endoscope/status", RESULTS)
        self._poses = node.create_publisher(PoseWithCovarianceStamped, "endoscope/pose", RESULTS)
        self._tf = node.create_publisher(TFMessage, "/tf", RESULTS)
        self._displays = Displays(node, self._localizer.lumen, parameters.ct_frame)
        node.create_subscription(
            PoseWithCovarianceStamped, "endoscope/initial_pose", self._on_initial_pose, 1
        )
        MatchedSubscription(node, CameraInfo, "endoscope/camera_info", self._on_camera_info, 1)
        super().__init__(node, "endoscope/image_raw", parameters.queue_frames)

    def on_image(self, image: Image) -> None:
        """Hold the first images back briefly, since they may overtake their calibration."""
        self._early.append(image)
        while len(self._early) > (0 if self._info else CALIBRATION_PATIENCE_FRAMES):
            super().on_image(self._early.popleft())

    def process(self, frame: Array, header: Header) -> tuple[str, str]:
        """Publish the status, and a pose only while tracking."""
        stamp_s = messages.seconds(header.stamp)
        if self._calibration_fault:
            fix = Fix(stamp_s, "searching", self._calibration_fault)
        else:
            fix = self._localizer.process(frame, stamp_s, self._insertion.at(stamp_s))
        self._announce(fix, header)
        return fix.state, fix.reason

    def refuse(self, header: Header, reason: str) -> None:
        """Publish a status without a pose."""
        self._announce(Fix(messages.seconds(header.stamp), "lost", reason), header)

    def reset(self) -> None:
        """Forget the pose, and search the whole map."""
        self._localizer.reset()
        self._displays.clear()

    def _announce(self, fix: Fix, image_header: Header) -> None:
        header = Header(stamp=image_header.stamp, frame_id=self._parameters.ct_frame)
        message = status_message(LocalizationStatus, header, fix.state, fix.reason, confidence=fix.confidence)
        message.clearance = message.distance = message.lumen_radius = math.nan
        if track := fix.track:
            self._displays.show(track, self._publish_pose(track, header), image_header)
            message.clearance, message.segment = track.clearance_m, track.place.segment
            message.distance, message.lumen_radius = track.place.distance_m, track.place.radius_m
        self._statuses.publish(message)

    def _publish_pose(self, track: Track, header: Header) -> PoseStamped:
        pose = messages.to_pose(track.ct_from_camera)
        child, transform = self._parameters.estimate_frame, messages.to_transform(pose)
        self._tf.publish(
            TFMessage(transforms=[TransformStamped(header=header, child_frame_id=child, transform=transform)])
        )
        estimate = PoseWithCovarianceStamped(header=header)
        estimate.pose.pose, estimate.pose.covariance = pose, messages.floats(track.covariance)
        self._poses.publish(estimate)
        return PoseStamped(header=header, pose=pose)

    def _on_camera_info(self, info: CameraInfo) -> None:
        info.header = Header()
        if self._info is not None and info == self._info:
            return
        self._info, self._calibration_fault = info, ""
        try:
            camera = messages.from_camera_info(info)
            self._localizer.calibrate(camera)
            self._displays.calibrate(camera)
        except InputError as error:
            self._calibration_fault = str(error)
        while self._early:
            super().on_image(self._early.popleft())

    def _on_initial_pose(self, hint: PoseWithCovarianceStamped) -> None:
        try:
            if hint.header.frame_id != self._parameters.ct_frame:
                raise InputError(f"its frame is {hint.header.frame_id!r}, not {self._parameters.ct_frame!r}")
            self._localizer.start_at(messages.from_pose(hint.pose.pose))
        except InputError as error:
            self.node.get_logger().error(f"Ignored the initial pose: {error}")


start = LocalizerTask

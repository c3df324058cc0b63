"""The `localizer` node."""

import math
from pathlib import Path

from geometry_msgs.msg import PoseStamped, PoseWithCovarianceStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from endosight.arrays import Array
from endosight.errors import InputError, blaming
from endosight.io.bags import camera_info_topic
from endosight.io.messages import from_camera_info, seconds
from endosight.io.trajectories import read_trajectory
from endosight.localization.localizer import Fix, Localizer, Track
from endosight.localization.lumen_map import LumenMap
from endosight_ros.msg import LocalizationStatus

from . import messages
from .inbox import Inbox
from .joints import JointHistory
from .localizer_displays import Displays
from .pipeline import PipelineTask, status_message
from .settings import LocalizerParameters
from .topics import RESULTS


class LocalizerTask(PipelineTask):
    """Localizes the endoscope's images in the patient's map."""

    def __init__(self, node: Node, parameters: LocalizerParameters) -> None:
        if not parameters.map:
            raise InputError("map: name the file that `endosight map build` made")
        self._parameters = parameters
        self._localizer = Localizer(LumenMap.load(Path(parameters.map)), parameters)
        self._hint: Array | None = None
        if parameters.start:
            with blaming(parameters.start):
                self._hint = next(read_trajectory(Path(parameters.start)))[1]
                self._localizer.start_at(self._hint)
        self._info: CameraInfo | None = None
        self._infos = Inbox(node, {camera_info_topic(parameters.endoscope_topic): CameraInfo}, 1)
        self._calibration_fault = f"no camera_info has arrived on {self._infos.topic}"
        self._insertion = JointHistory(
            node, parameters.state_topic, parameters.insertion_joint, parameters.insertion_scale
        )

        self._statuses = node.create_publisher(LocalizationStatus, "endoscope/status", RESULTS)
        self._poses = node.create_publisher(PoseWithCovarianceStamped, "endoscope/pose", RESULTS)
        self._tf = node.create_publisher(TFMessage, "/tf", RESULTS)
        self._displays = Displays(node, self._localizer.lumen, parameters.ct_frame)
        node.create_subscription(
            PoseWithCovarianceStamped, "endoscope/initial_pose", self._on_initial_pose, 1
        )
        super().__init__(node, "endoscope", parameters)

    def must_wait(self, stamp_s: float) -> bool:
        """For the insertion, and for the calibration, which the first images may overtake."""
        if info := self._infos.latest():
            self._calibrate(info)
        return self._insertion.is_awaited(stamp_s) or self._info is None

    def process(self, frame: Array, header: Header) -> tuple[str, str]:
        """Publish the status, and a pose only while tracking."""
        stamp_s = seconds(header.stamp)
        if self._calibration_fault:
            fix = Fix(stamp_s, "searching", self._calibration_fault)
        else:
            insertion_m = math.nan if self.stamps.fault else self._insertion.at(stamp_s)
            fix = self._localizer.process(frame, stamp_s, insertion_m)
        self._announce(fix, header)
        return fix.state, fix.reason

    def refuse(self, header: Header, reason: str) -> None:
        """Publish a status without a pose."""
        self._announce(Fix(seconds(header.stamp), "lost", reason), header)

    def reset(self, cause: str) -> None:
        """Forget the pose. A recording that starts over begins at the same hint."""
        self._localizer.reset()
        self._displays.clear()
        if cause and self._hint is not None:
            self._localizer.start_at(self._hint)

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
        self._tf.publish(messages.to_tf(track.ct_from_camera, header, self._parameters.estimate_frame))
        estimate = PoseWithCovarianceStamped(header=header)
        estimate.pose.pose, estimate.pose.covariance = pose, messages.floats(track.covariance)
        self._poses.publish(estimate)
        return PoseStamped(header=header, pose=pose)

    def _calibrate(self, info: CameraInfo) -> None:
        info.header = Header()
        if self._info is not None and info == self._info:
            return
        self._info, self._calibration_fault = info, "the calibration cannot be used"
        try:
            camera = from_camera_info(info)
            self._localizer.calibrate(camera)
            self._displays.calibrate(camera)
            self._calibration_fault = ""
        except InputError as error:
            self._calibration_fault = str(error)

    def _on_initial_pose(self, hint: PoseWithCovarianceStamped) -> None:
        try:
            if hint.header.frame_id != self._parameters.ct_frame:
                raise InputError(f"its frame is {hint.header.frame_id!r}, not {self._parameters.ct_frame!r}")
            self._localizer.start_at(messages.from_pose(hint.pose.pose))
        except InputError as error:
            self.node.get_logger().error(f"Ignored the initial pose: {error}")


start = LocalizerTask

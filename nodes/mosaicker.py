"""The `mosaicker` node."""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import cv2
import numpy as np
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.node import Node
from rclpy.task import Future as RosFuture
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.io.messages import seconds
from endosight.io.output import new_folder, require_writable, staged
from endosight.mosaic.homography import outline, project, scaling
from endosight.mosaic.mosaicker import Mosaicker, Placement
from endosight.mosaic.saving import FILES, Snapshot
from endosight.mosaic.sheet import Sheet
from endosight_ros.msg import MosaicStatus

from .messages import floats, to_image
from .pipeline import PipelineTask, status_message
from .settings import MosaickerParameters
from .task import every
from .topics import LATCHED, RESULTS

PAINTING_SHARE = 0.3
"""Of one core. A large mosaic is shown less often."""
OUTLINE_BGR = (0, 255, 0)


class MosaicTask(PipelineTask):
    """Builds the mosaic of the microscope's images."""

    def __init__(self, node: Node, parameters: MosaickerParameters) -> None:
        require_writable(
            Path(parameters.output), [], force=False
        )  # Now, and not when there is a mosaic to lose.
        self._parameters, self._mosaicker = parameters, Mosaicker(parameters)
        self._statuses = node.create_publisher(MosaicStatus, "microscope/status", RESULTS)
        self._pictures = node.create_publisher(Image, "microscope/mosaic", LATCHED)
        self._painter, self._saver = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._painting: Future[float] | None = None
        self._unshown: tuple[Header, Array | None] | None = None
        self._unsaved = False
        every(node, 1 / parameters.picture_hz, self._show)
        node.create_service(Trigger, "~/save", self._on_save, callback_group=ReentrantCallbackGroup())
        super().__init__(node, "microscope", parameters)

    def process(self, frame: Array, header: Header) -> tuple[str, str]:
        """Place the frame."""
        placement = self._mosaicker.process(frame, seconds(header.stamp))
        self._announce(placement, header)
        return placement.state, placement.reason

    def refuse(self, header: Header, reason: str) -> None:
        """Count the frame as rejected."""
        self._mosaicker.skip(reason)
        self._announce(Placement(seconds(header.stamp), "lost", reason), header)

    def reset(self, cause: str) -> None:
        """Discard the mosaic, and any that was resumed."""
        if cause and self._unsaved:
            self._save()
        self._mosaicker.clear()
        self._unshown, self._unsaved = None, False

    def finish(self) -> None:
        """Save the mosaic if it has changed."""
        if self._unsaved:
            self._save().result()
        self._saver.shutdown()
        self._painter.shutdown()

    def _announce(self, placement: Placement, header: Header) -> None:
        pose = placement.mosaic_from_frame
        self._unshown, self._unsaved = (header, pose), self._unsaved or pose is not None
        (left, top), (right, bottom) = self._mosaicker.bounds.tolist()
        message = status_message(
            MosaicStatus,
            header,
            placement.state,
            placement.reason,
            placed=pose is not None,
            homography=floats(np.full(9, np.nan) if pose is None else pose),
            piece=placement.piece,
            inliers=placement.inliers,
            left=left,
            top=top,
            width=right - left,
            height=bottom - top,
        )
        self._statuses.publish(message)

    def _show(self) -> None:
        if self._painting and not (self._painting.done() and time.monotonic() >= self._painting.result()):
            return
        if (
            self._unshown
            and self._pictures.get_subscription_count()
            and (sheet := self._mosaicker.live_sheet())
        ):
            self._painting, self._unshown = self._painter.submit(self._paint, sheet, *self._unshown), None

    def _paint(self, sheet: Sheet, header: Header, mosaic_from_frame: Array | None) -> float:
        """Publish the picture with the view outlined. Returns the time at which the next may start."""
        started_s, longest_px = time.monotonic(), self._parameters.picture_px
        picture = sheet.picture(longest_px)
        if mosaic_from_frame is not None:
            picture_from_frame = (
                scaling(sheet.scale_for(longest_px)) @ sheet.picture_from_mosaic @ mosaic_from_frame
            )
            corners = project(picture_from_frame, outline(sheet.views[0].frame.shape))
            cv2.polylines(picture, [np.rint(corners).astype(np.int32)], True, OUTLINE_BGR, 2)
        if self.node.context.ok():
            self._pictures.publish(to_image(picture, header))
        return started_s + (time.monotonic() - started_s) / PAINTING_SHARE

    async def _on_save(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        """Frames go on being placed meanwhile."""
        try:
            saving, done = self._save(), RosFuture(executor=self.node.executor)
            saving.add_done_callback(done.set_result)
            await done
            response.success, response.message = True, str(saving.result())
        except InputError as error:
            response.message = str(error)
        return response

    def _save(self) -> Future[Path]:
        snapshot, self._unsaved = Snapshot(self._mosaicker), False
        return self._saver.submit(self._write, snapshot)

    def _write(self, snapshot: Snapshot) -> Path:
        folder = new_folder(Path(self._parameters.output), "mosaic")
        try:
            with staged(folder, FILES) as scratch:
                snapshot.save(scratch)
        except InputError as error:
            self._unsaved = True
            self.node.get_logger().error(f"The mosaic was not saved: {error}")
            raise
        self.node.get_logger().info(f"Saved the mosaic in {folder}")
        return folder


start = MosaicTask

"""The `mosaicker` node."""

from pathlib import Path

import numpy as np
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.io import mosaics
from endosight.io.output import new_folder, staged
from endosight.mosaic.mosaicker import Mosaicker, Placement
from endosight.mosaic.saving import save_mosaic
from endosight_ros.msg import MosaicStatus

from .messages import floats, seconds, to_image
from .pipeline import PipelineTask, status_message
from .settings import MosaickerParameters
from .topics import LATCHED, RESULTS, OnDemand

PICTURE_PERIOD_S = 0.5


class MosaicTask(PipelineTask):
    """Builds the mosaic of `microscope/image_raw`."""

    def __init__(self, node: Node, parameters: MosaickerParameters) -> None:
        self._parameters = parameters
        self._statuses = node.create_publisher(MosaicStatus, "microscope/status", RESULTS)
        self._picture = OnDemand(node, Image, "microscope/mosaic", qos=LATCHED)
        self.reset()
        node.create_timer(PICTURE_PERIOD_S, self._show)
        node.create_service(Trigger, "~/save", self._on_save)
        super().__init__(node, "microscope/image_raw", parameters.queue_frames)

    def process(self, frame: Array, header: Header) -> tuple[str, str]:
        """Place the frame."""
        placement = self._mosaicker.process(frame, seconds(header.stamp))
        self._announce(placement, header)
        return placement.state, placement.reason

    def refuse(self, header: Header, reason: str) -> None:
        """Count the frame as rejected."""
        self._announce(Placement(seconds(header.stamp), "lost", reason), header)

    def reset(self) -> None:
        """Discard the mosaic."""
        self._mosaicker = Mosaicker(self._parameters)
        self._placements: list[Placement] = []
        self._unshown: Header | None = None
        self._unsaved = False

    def finish(self) -> None:
        """Save the mosaic if it has changed."""
        if self._unsaved:
            self.node.get_logger().info(f"Saved the mosaic in {self._save()}")

    def _announce(self, placement: Placement, header: Header) -> None:
        self._placements.append(placement)
        pose = placement.mosaic_from_frame
        if pose is not None:
            self._unshown, self._unsaved = header, True
        (left, top), (right, bottom) = self._mosaicker.painter.bounds.tolist()
        message = status_message(
            MosaicStatus,
            header,
            placement.state,
            placement.reason,
            placed=pose is not None,
            homography=floats(np.full(9, np.nan) if pose is None else pose),
            inliers=placement.inliers,
            left=left,
            top=top,
            width=right - left,
            height=bottom - top,
        )
        self._statuses.publish(message)

    def _show(self) -> None:
        painter, header = self._mosaicker.painter, self._unshown
        shown = header and self._picture.offer(
            lambda: to_image(painter.preview(self._parameters.picture_px), header)
        )
        if shown and not painter.preview_is_behind:
            self._unshown = None

    def _on_save(self, _: Trigger.Request, response: Trigger.Response) -> Trigger.Response:
        try:
            response.success, response.message = True, str(self._save())
        except InputError as error:
            response.message = str(error)
        return response

    def _save(self) -> Path:
        folder = new_folder(Path(self._parameters.output), "mosaic")
        with staged(folder, mosaics.FILES) as scratch:
            save_mosaic(scratch, self._mosaicker, self._mosaicker.painter.picture(), self._placements)
        self._unsaved = False
        return folder


start = MosaicTask

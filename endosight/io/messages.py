"""The content of ROS's sensor messages, whether they come from `rclpy` or out of a bag."""

from types import SimpleNamespace
from typing import Any

import cv2
import numpy as np
from rosbags.image import ImageError, message_to_cvimage
from rosbags.image.image import Format, to_cvtype

from endosight.arrays import Array
from endosight.camera import Camera
from endosight.errors import InputError
from endosight.images import decode_picture, require_frame_size


def seconds(stamp: Any) -> float:
    """A stamp as a number."""
    return stamp.sec + stamp.nanosec * 1e-9


def from_image(image: Any) -> Array:
    """The grey or BGR frame of an `Image` or a `CompressedImage`, at its own bit depth."""
    if hasattr(image, "format"):
        return decode_picture(bytes(image.data))
    require_frame_size(image.width, image.height)
    try:
        bits, layout, _, channels = to_cvtype(image.encoding)
        row_bytes = image.width * channels * bits // 8
        if not 0 < row_bytes <= image.step or not 0 < image.height * image.step == len(image.data):
            raise InputError(
                f"{len(image.data)} bytes are no {image.width} x {image.height} {image.encoding} image"
            )
        # The decoder ignores `step`, so row padding goes first.
        rows = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)[:, :row_bytes]
        fields = {name: getattr(image, name) for name in ("height", "width", "encoding")}
        packed = SimpleNamespace(
            data=np.ascontiguousarray(rows), is_bigendian=bool(image.is_bigendian), **fields
        )
        target = None if layout in (Format.GRAY, Format.GENERIC) else f"bgr{bits}"
        return message_to_cvimage(packed, target)  # type: ignore[arg-type]
    except (ImageError, cv2.error) as error:
        raise InputError(f"images of encoding {image.encoding!r} cannot be decoded") from error


def from_camera_info(info: Any) -> Camera:
    """The calibration of a `CameraInfo`."""
    require_frame_size(info.width, info.height)
    if info.roi.width not in (0, info.width) or info.roi.height not in (0, info.height):
        raise InputError("the camera is cropped to a region of interest; calibrate it at that size")
    return Camera(
        info.width, info.height, np.reshape(info.k, (3, 3)), info.distortion_model, np.array(info.d)
    )

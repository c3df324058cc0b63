"""Between NumPy and ROS messages. Only here do numbers become Python floats, which rclpy needs them to be."""

import array
from types import SimpleNamespace

import cv2
import numpy as np
from builtin_interfaces.msg import Time
from geometry_msgs.msg import Point, Pose, Quaternion, Transform, Vector3
from rosbags.image import ImageError, message_to_cvimage
from rosbags.image.image import Format, to_cvtype
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from endosight.arrays import Array
from endosight.camera import Camera
from endosight.errors import InputError
from endosight.poses import pose_from_values, values_from_pose

ENCODINGS = {
    ("uint8", 1): "mono8",
    ("uint16", 1): "mono16",
    ("int16", 1): "16SC1",
    ("float32", 1): "32FC1",
    ("float64", 1): "64FC1",
    ("uint8", 3): "bgr8",
    ("uint16", 3): "bgr16",
}


def seconds(stamp: Time) -> float:
    """A stamp as a number."""
    return stamp.sec + stamp.nanosec * 1e-9


def floats32(values: Array) -> array.array:
    """The content of a `float32[]` field."""
    return array.array("f", values.astype(np.float32).tobytes())


def to_image(frame: Array, header: Header) -> Image:
    """The message of a grey or BGR frame."""
    encoding = ENCODINGS.get((frame.dtype.name, frame.shape[2] if frame.ndim == 3 else 1))
    if encoding is None:
        raise InputError(f"frames of {frame.dtype} {frame.shape} have no image encoding")
    data = array.array("B")
    data.frombytes(np.ascontiguousarray(frame).data.cast("B"))
    height, width = frame.shape[:2]
    image = Image(header=header, height=height, width=width, encoding=encoding, step=len(data) // height)
    image.data = data
    return image


def from_image(image: Image) -> Array:
    """The grey or BGR frame of a message, at its own bit depth."""
    try:
        bits, layout, _, channels = to_cvtype(image.encoding)
        row_bytes = image.width * channels * bits // 8
        if not 0 < row_bytes <= image.step or not 0 < image.height * image.step == len(image.data):
            raise InputError(
                f"{len(image.data)} bytes are no {image.width} x {image.height} {image.encoding} image"
            )
        # The decoder ignores `step`, so row padding goes first.
        rows = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)[:, :row_bytes]
        fields = {name: getattr(image, name) for name in ("height", "width", "encoding", "is_bigendian")}
        packed = SimpleNamespace(data=np.ascontiguousarray(rows), **fields)
        target = None if layout in (Format.GRAY, Format.GENERIC) else f"bgr{bits}"
        return message_to_cvimage(packed, target)  # type: ignore[arg-type]
    except (ImageError, cv2.error) as error:
        raise InputError(f"images of encoding {image.encoding!r} cannot be decoded") from error


def to_camera_info(camera: Camera) -> CameraInfo:
    """The message of a calibration."""
    return CameraInfo(
        width=camera.width,
        height=camera.height,
        distortion_model=camera.model,
        d=floats(camera.distortion),
        k=floats(camera.matrix),
        r=floats(np.eye(3)),
        p=floats(np.c_[camera.matrix, np.zeros(3)]),
    )


def from_camera_info(info: CameraInfo) -> Camera:
    """The calibration of a message."""
    if info.roi.width not in (0, info.width) or info.roi.height not in (0, info.height):
        raise InputError("the camera is cropped to a region of interest; calibrate it at that size")
    return Camera(
        info.width, info.height, np.reshape(info.k, (3, 3)), info.distortion_model, np.array(info.d)
    )


def to_point(position_m: Array) -> Point:
    """The message of a position."""
    x, y, z = floats(position_m)
    return Point(x=x, y=y, z=z)


def to_pose(pose: Array) -> Pose:
    """The message of a 4 x 4 pose."""
    x, y, z, w = floats(values_from_pose(pose)[3:])
    return Pose(position=to_point(pose[:3, 3]), orientation=Quaternion(x=x, y=y, z=z, w=w))


def from_pose(pose: Pose) -> Array:
    """The 4 x 4 pose of a message."""
    p, q = pose.position, pose.orientation
    return pose_from_values(np.array([p.x, p.y, p.z, q.x, q.y, q.z, q.w]))


def to_transform(pose: Pose) -> Transform:
    """The same pose, as TF carries it."""
    position = pose.position
    return Transform(translation=Vector3(x=position.x, y=position.y, z=position.z), rotation=pose.orientation)


def floats(values: Array) -> list[float]:
    """The content of a `float64[]` field."""
    return values.astype(float).ravel().tolist()

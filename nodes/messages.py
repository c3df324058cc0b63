"""Between NumPy and ROS messages. Only here do numbers become Python floats, which rclpy needs them to be."""

import array
from types import SimpleNamespace

import numpy as np
from geometry_msgs.msg import Point, Pose, Quaternion, Transform, TransformStamped, Vector3
from sensor_msgs.msg import CameraInfo, Image, PointCloud2, PointField
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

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


def to_cloud(points_m: Array, header: Header) -> PointCloud2:
    """The message of points (n, 3)."""
    fields = [
        PointField(name=name, offset=4 * axis, datatype=PointField.FLOAT32, count=1)
        for axis, name in enumerate("xyz")
    ]
    count, data = len(points_m), array.array("B", points_m.astype("<f4").tobytes())
    cloud = PointCloud2(
        header=header, height=1, width=count, point_step=12, row_step=12 * count, is_dense=True
    )
    cloud.fields, cloud.data = fields, data
    return cloud


def from_cloud(cloud: PointCloud2) -> Array:
    """The inverse of `to_cloud`."""
    return np.frombuffer(cloud.data, "<f4").reshape(-1, 3)


def to_point(position_m: Array) -> Point:
    """The message of a position."""
    x, y, z = floats(position_m)
    return Point(x=x, y=y, z=z)


def from_point(point: Point) -> Array:
    """The position of a message."""
    return np.array([point.x, point.y, point.z])


def to_pose(pose: Array) -> Pose:
    """The message of a 4 x 4 pose."""
    x, y, z, w = floats(values_from_pose(pose)[3:])
    return Pose(position=to_point(pose[:3, 3]), orientation=Quaternion(x=x, y=y, z=z, w=w))


def from_pose(pose: Pose) -> Array:
    """The 4 x 4 pose of a message."""
    p, q = pose.position, pose.orientation
    return pose_from_values(np.array([p.x, p.y, p.z, q.x, q.y, q.z, q.w]))


def to_tf(pose: Array, header: Header, child_frame: str) -> TFMessage:
    """The message of a 4 x 4 pose in the header's frame."""
    x, y, z = floats(pose[:3, 3])
    transform = Transform(translation=Vector3(x=x, y=y, z=z), rotation=to_pose(pose).orientation)
    return TFMessage(
        transforms=[TransformStamped(header=header, child_frame_id=child_frame, transform=transform)]
    )


def from_transform(transform: Transform) -> Array:
    """The 4 x 4 pose of a message."""
    return from_pose(SimpleNamespace(position=transform.translation, orientation=transform.rotation))


def floats(values: Array) -> list[float]:
    """The content of a `float64[]` field."""
    return values.astype(float).ravel().tolist()

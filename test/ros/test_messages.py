import array

import cv2
import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from endosight.errors import InputError
from endosight.io.messages import from_camera_info, from_image
from endosight.sim.endoscopy import scope_camera
from endosight_nodes import messages

BGR = np.random.default_rng(0).integers(0, 256, (6, 10, 3), np.uint8)
GREY = BGR[..., 0].astype(np.uint16) * 200


def over_the_wire(message):
    return deserialize_message(serialize_message(message), type(message))


def image(pixels, encoding, padding=0, **fields):
    rows = np.pad(
        np.ascontiguousarray(pixels).view(np.uint8).reshape(len(pixels), -1), ((0, 0), (0, padding))
    )
    data = array.array("B", rows.tobytes())
    return Image(height=6, width=10, encoding=encoding, step=rows.shape[1], data=data, **fields)


@pytest.mark.parametrize("frame", [BGR, BGR[:, ::2], GREY, GREY.astype(np.float32)])
def test_frames_cross_the_wire_unchanged(frame):
    np.testing.assert_array_equal(from_image(over_the_wire(messages.to_image(frame, Header()))), frame)


@pytest.mark.parametrize(
    ("message", "frame"),
    [
        (image(BGR[..., ::-1], "rgb8", padding=2), BGR),
        (image(cv2.cvtColor(BGR, cv2.COLOR_BGR2RGBA), "rgba8"), BGR),
        (image(GREY.byteswap(), "mono16", is_bigendian=1), GREY),
    ],
)
def test_other_drivers_images_decode(message, frame):
    np.testing.assert_array_equal(from_image(message), frame)


@pytest.mark.parametrize("encoding", ["yuv422", "uyvy", "yuv422_yuy2", "yuyv"])
def test_yuv_keeps_its_colour_in_either_order(encoding):
    y, u, v = 81, 90, 240  # Red, by BT.601.
    pair = (u, y, v, y) if encoding in ("yuv422", "uyvy") else (y, u, y, v)
    found = from_image(image(np.tile(np.uint8(pair), (6, 5)), encoding, padding=4))
    np.testing.assert_allclose(found, np.full((6, 10, 3), (0, 0, 255)), atol=2)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize("pattern", ["rggb", "bggr", "gbrg", "grbg"])
def test_bayer_keeps_its_colour(pattern, bits):
    levels = {"b": 10, "g": 100, "r": 200}
    cell = np.array([levels[colour] for colour in pattern], f"uint{bits}").reshape(2, 2)
    found = from_image(image(np.tile(cell, (3, 5)), f"bayer_{pattern}{bits}"))
    np.testing.assert_array_equal(found, np.full((6, 10, 3), (10, 100, 200)))


@pytest.mark.parametrize("message", [image(BGR[:5], "bgr8"), image(BGR, "jpeg"), Image(encoding="mono8")])
def test_malformed_images_are_refused(message):
    with pytest.raises(InputError):
        from_image(message)


@pytest.mark.parametrize("kind", [int, np.float32])
def test_poses_of_any_number_type_cross_the_wire(kind):
    pose = np.array([[0, -1, 0, 1], [1, 0, 0, 2], [0, 0, 1, 3], [0, 0, 0, 1]], kind)
    np.testing.assert_allclose(messages.from_pose(over_the_wire(messages.to_pose(pose))), pose, atol=1e-6)


def test_calibration_crosses_the_wire():
    found = from_camera_info(over_the_wire(messages.to_camera_info(scope_camera())))
    np.testing.assert_equal(vars(found), vars(scope_camera()))

import os
import socket
import subprocess
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseWithCovarianceStamped
from nav_msgs.msg import Path as PathMessage
from rcl_interfaces.srv import DescribeParameters
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import Marker

from endosight.io.calibration import read_camera
from endosight.io.frames import open_frames
from endosight.io.messages import from_image, seconds
from endosight.io.mosaics import read_transforms
from endosight.io.trajectories import read_trajectory
from endosight.localization.lumen_map import LumenMap
from endosight.mosaic.homography import outline, project
from endosight_nodes import demo, messages
from endosight_nodes.network import private_domain
from endosight_nodes.topics import LATCHED
from endosight_ros.msg import LocalizationStatus, MosaicStatus, OctWarp

PATIENT = {"queue_frames": 300, "max_wait_s": 600}


def send_until(graph, answers, accept, *sendings):
    """Publish each (publisher, message) again and again, until an answer is acceptable."""

    def send():
        for publisher, message in sendings:
            publisher.publish(message)
        time.sleep(0.05)

    answers.clear()
    graph.wait(lambda: any(map(accept, answers)), send)
    return next(filter(accept, answers))


def test_stabilizer_gives_the_commands_numbers(graph, oct_case, oct_result):
    warps, images = graph.listen(OctWarp, "oct/warp"), graph.listen(Image, "oct/image_stabilized")
    views = [graph.listen(Image, topic) for topic in ("oct/image_cartesian", "oct/en_face")]
    graph.start("oct_stabilizer", queue_frames=300)
    camera = graph.start("camera", "oct", source=oct_case / "scan.tif", rate_hz=50)
    angles_deg = np.load(oct_result / "angles.npy")
    graph.wait(lambda: len(warps) == len(images) == len(angles_deg) and all(views))

    np.testing.assert_allclose(np.degrees([warp.angles for warp in warps]), angles_deg, atol=1e-3)
    stack = [from_image(image) for image in images]
    # The angles' last bits vary between processes, which rounds a few pixels in a million the other way.
    difference = np.array(stack, int) - tifffile.imread(oct_result / "stabilized.tif")
    assert np.abs(difference).max() <= 1
    assert np.count_nonzero(difference) < 1e-4 * difference.size
    np.testing.assert_allclose(np.diff([seconds(warp.header.stamp) for warp in warps]), 0.02, atol=1e-5)
    assert camera.wait(30) == 0


def test_stabilizer_takes_a_reference_and_the_position_at_each_stamp(graph, pullback_case):
    warps = graph.listen(OctWarp, "oct/warp")
    given = {"reference": pullback_case / "sheath.ref", "pullback_joint": "slide", "pullback_scale": -0.001}
    graph.start("oct_stabilizer", mode="pullback", **given)
    joints = graph.node.create_publisher(JointState, "joint_states", 10)
    images = graph.node.create_publisher(Image, "oct/image_raw", 50)

    def at(milliseconds):
        return Header(stamp=Time(sec=5, nanosec=milliseconds * 10**6))

    states = [JointState(header=at(t), name=["bend", "slide"], position=[9.0, t / 10]) for t in (0, 40)]
    scans = tifffile.imread(pullback_case / "scan.tif")
    graph.wait(lambda: joints.get_subscription_count() and images.get_subscription_count())
    graph.spin(0.5)
    # The image overtakes the state that follows it.
    for publisher, message in (
        (joints, states[0]),
        (images, messages.to_image(scans[0], at(10))),
        (joints, states[1]),
    ):
        publisher.publish(message)
        time.sleep(0.02)
    graph.wait(lambda: warps)
    assert warps[0].pullback_position == pytest.approx(-0.001)
    for scan in scans[1:40]:
        images.publish(messages.to_image(scan, at(900)))
    graph.wait(lambda: sum(warp.header == at(900) for warp in warps) == 39)
    assert warps[-1].anchored
    assert np.isnan(warps[-1].pullback_position)


def test_localizer_gives_the_commands_numbers(graph, airway_case, airway_result):
    statuses, transforms = (
        graph.listen(LocalizationStatus, "endoscope/status"),
        graph.listen(TFMessage, "/tf"),
    )
    poses = graph.listen(PoseWithCovarianceStamped, "endoscope/pose")
    depths, paths = graph.listen(Image, "endoscope/depth"), graph.listen(PathMessage, "endoscope/path")
    shown = graph.listen(Image, "endoscope/virtual_view"), graph.listen(Marker, "endoscope/lumen", LATCHED)
    graph.start("localizer", map=airway_case / "lumen.map", **PATIENT)
    graph.start(
        "camera",
        "endoscope",
        source=airway_case / "video.avi",
        camera_info_url=(airway_case / "camera.yaml").as_uri(),
    )
    expected = np.array([pose for _, pose in read_trajectory(airway_result / "trajectory.tum")])
    graph.wait(lambda: len(statuses) == 200 and len(poses) == len(transforms) == len(expected) and all(shown))

    np.testing.assert_allclose([messages.from_pose(pose.pose.pose) for pose in poses], expected, atol=1e-6)
    [last] = transforms[-1].transforms
    assert (last.header, last.child_frame_id) == (statuses[-1].header, "endoscope_estimate_optical_frame")
    assert last.header.frame_id == "ct"
    assert messages.from_transform(last.transform) == pytest.approx(messages.from_pose(poses[-1].pose.pose))
    assert 1e-4 < np.sqrt(poses[-1].pose.covariance[0]) < 5e-3
    assert 0.005 < np.nanmedian(from_image(depths[-1])) < 0.05
    assert len(paths[-1].poses) > 20
    place = LumenMap.load(airway_case / "lumen.map").centre_line.locate(expected[-1][:3, 3])
    said = statuses[-1].segment, statuses[-1].distance, statuses[-1].lumen_radius
    assert said == pytest.approx((place.segment, place.distance_m, place.radius_m), abs=1e-5)
    assert (statuses[0].state, statuses[0].segment) == (LocalizationStatus.SEARCHING, -1)


def test_mosaicker_gives_the_commands_numbers(graph, microscope_case, microscope_result, tmp_path):
    statuses, pictures = (
        graph.listen(MosaicStatus, "microscope/status"),
        graph.listen(Image, "microscope/mosaic"),
    )
    graph.start("mosaicker", output=tmp_path, picture_px=400, **PATIENT)
    assert "no frame was placed" in graph.call("mosaicker/save").message
    graph.start("camera", "microscope", source=microscope_case / "video.avi")
    expected = read_transforms(microscope_result)
    graph.wait(lambda: len(statuses) == len(expected) and pictures)

    saved = Path(graph.call("mosaicker/save").message)
    assert list(tmp_path.iterdir()) == [saved]
    for name in "mosaic.png", "transforms.csv":
        assert (saved / name).read_bytes() == (microscope_result / name).read_bytes()
    last = statuses[-1]
    # The saved mosaic has the benefit of the last keyframe's links.
    live, final = (
        project(h, outline((576, 720))) for h in (last.homography.reshape(3, 3), expected[len(expected) - 1])
    )
    np.testing.assert_allclose(live - (last.left, last.top), final, atol=1.5)
    assert cv2.imread(str(saved / "mosaic.png")).shape == pytest.approx((last.height, last.width, 3), abs=1)
    assert (from_image(pictures[-1]) == (0, 255, 0)).all(axis=2).sum() > 500
    assert max(pictures[-1].width, pictures[-1].height) == 400

    assert graph.call("mosaicker/reset").success
    assert not graph.call("mosaicker/save").success


def test_large_images_arrive_a_bad_one_is_survived_and_stopping_saves(graph, microscope_case, tmp_path):
    statuses, reports = (
        graph.listen(MosaicStatus, "microscope/status"),
        graph.listen(DiagnosticArray, "/diagnostics"),
    )

    def reported(words):
        return [status for report in reports for status in report.status if words in status.message]

    process = graph.start("mosaicker", output=tmp_path)
    graph.wait(lambda: reported("nothing publishes /microscope/image_raw"))
    camera = graph.node.create_publisher(Image, "microscope/image_raw", qos_profile_sensor_data)
    graph.wait(lambda: reported("no image arrives"))

    broken = Image(width=1920, height=1080, encoding="bgr8", step=5760)
    assert not send_until(graph, statuses, lambda s: "0 bytes" in s.reason, (camera, broken)).placed
    graph.wait(lambda: reported("0 bytes"))
    assert reported("0 bytes")[0].level == DiagnosticStatus.ERROR
    frame = messages.to_image(cv2.imread(str(microscope_case / "mosaic.png"))[:1080, :1920], Header())
    assert send_until(graph, statuses, lambda s: s.placed, (camera, frame)).inliers > 50

    graph.stop(process)
    [saved] = tmp_path.glob("*/mosaic.png")
    assert cv2.imread(str(saved)).shape[1] >= 1920


def test_localizer_publishes_no_pose_until_calibrated_and_takes_a_hint(graph, airway_case):
    statuses, transforms = (
        graph.listen(LocalizationStatus, "endoscope/status"),
        graph.listen(TFMessage, "/tf"),
    )
    graph.start("localizer", map=airway_case / "lumen.map")
    frame = messages.to_image(next(iter(open_frames(airway_case / "video.avi")))[0], Header())
    image = graph.node.create_publisher(Image, "endoscope/image_raw", 1), frame
    infos = graph.node.create_publisher(CameraInfo, "endoscope/camera_info", 1)
    calibrated = infos, messages.to_camera_info(read_camera(airway_case / "camera.yaml"))
    hint = PoseWithCovarianceStamped(header=Header(frame_id="ct"))
    hint.pose.pose = messages.to_pose(next(read_trajectory(airway_case / "truth.tum"))[1])

    send_until(graph, statuses, lambda s: "no camera_info" in s.reason, image)
    send_until(graph, statuses, lambda s: "not calibrated" in s.reason, image, (infos, CameraInfo()))
    assert not transforms
    hints = graph.node.create_publisher(PoseWithCovarianceStamped, "endoscope/initial_pose", 1)
    # Each hint starts the tracking again, and a search without one needs many views.
    sendings = calibrated, (hints, hint), image
    assert send_until(graph, statuses, lambda s: s.state == s.TRACKING, *sendings).clearance > 2e-3


@pytest.mark.parametrize(
    ("executable", "parameters", "line"),
    [
        ("oct_stabilizer", {"mod": "pullback"}, "oct_stabilizer: mod: no such setting; did you mean mode?"),
        ("oct_stabilizer", {"max_shift_deg": 1}, "oct_stabilizer: max_shift_deg: input should be greater"),
        ("localizer", {"map": "absent.map"}, "localizer: absent.map: no such file"),
        (
            "pullback",
            {"controller_name": "my controller"},
            "pullback: controller_name: 'my controller' is no valid",
        ),
        ("recorder", {"bag": "/"}, "recorder: /: already exists"),
        (
            "camera",
            {"source": "a.avi", "camera_info_url": "package://absent/a.yaml"},
            "camera: camera_info_url: there is no",
        ),
        ("camera", {"source": "absent.avi"}, "camera: absent.avi: no such file"),
    ],
)
def test_bad_parameter_ends_the_node_with_one_line(graph, executable, parameters, line):
    process = graph.start(executable, stderr=subprocess.PIPE, **parameters)
    [said] = process.communicate(timeout=120)[1].splitlines()
    assert said.startswith(line)
    assert process.returncode == 1


def test_node_describes_itself_keeps_to_this_host_and_stops_cleanly(graph):
    process = graph.start("oct_stabilizer", stderr=subprocess.PIPE, max_shift_deg=20)
    request = DescribeParameters.Request(names=["max_shift_deg"])
    [descriptor] = graph.call("oct_stabilizer/describe_parameters", DescribeParameters, request).descriptors
    assert descriptor.read_only
    assert "At least 5" in descriptor.description
    graph.stop(process)
    said = process.stderr.read()
    assert "this host only" in said
    assert "Traceback" not in said
    assert process.returncode == 0


def test_private_domain_avoids_any_that_is_in_use(monkeypatch):
    own = os.environ["ROS_DOMAIN_ID"]
    monkeypatch.delenv("ROS_DOMAIN_ID")
    with private_domain() as first:
        port = 7410 + 250 * int(first["ROS_DOMAIN_ID"])
    with socket.socket(type=socket.SOCK_DGRAM) as robot:
        robot.bind(("127.0.0.1", port))
        with private_domain() as second:
            assert second["ROS_DOMAIN_ID"] not in {"0", own, first["ROS_DOMAIN_ID"]}
            assert (second["ROS_AUTOMATIC_DISCOVERY_RANGE"], second["ROS_STATIC_PEERS"]) == ("LOCALHOST", "")


def test_demo_drives_localizes_pulls_back_and_builds_a_mosaic(tmp_path):
    assert demo.run(tmp_path, seconds=5) == 0
    [figures] = tmp_path.rglob("figures.txt")
    errors = {line[:20].strip(): float(line.split()[-2]) for line in figures.read_text().splitlines()[1:]}
    bounds = {
        "OCT angles": 1.5,
        "endoscope pose": 1.5,
        "mosaic": 0.5,
        "pullback travel": 0.1,
        "OCT wall in the CT": 1.5,
    }
    assert {name: errors[name] < bound for name, bound in bounds.items()} == dict.fromkeys(errors, True)
    assert {"localization.png", "mosaic.png", "volume.nrrd"} <= {
        path.name for path in figures.parent.rglob("*")
    }

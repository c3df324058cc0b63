"""The launch files, under ROS 2's own `launch`."""

from pathlib import Path

import pytest

pytest.importorskip("launch_ros", reason="ROS 2's launch is not installed; source a stock ROS 2 to run these")

import launch_pytest
import numpy as np
import tf2_ros
from ament_index_python.packages import get_package_share_directory
from launch import LaunchDescription, LaunchService
from launch.actions import IncludeLaunchDescription
from launch.launch_description_sources import PythonLaunchDescriptionSource
from rclpy.time import Time

from endosight.io.trajectories import read_trajectory
from endosight_nodes.network import config_file
from endosight_ros.msg import LocalizationStatus, MosaicStatus, OctWarp


def including(name, **arguments):
    path = Path(get_package_share_directory("endosight_ros"), "launch", f"{name}.launch.py")
    given = [(key, str(value)) for key, value in arguments.items()]
    return IncludeLaunchDescription(PythonLaunchDescriptionSource(str(path)), launch_arguments=given)


def under_test(name, **arguments):
    return LaunchDescription([including(name, **arguments), launch_pytest.actions.ReadyToTest()])


def run_to_end(name, **arguments):
    service = LaunchService()
    service.include_launch_description(LaunchDescription([including(name, **arguments)]))
    return service.run()


@launch_pytest.fixture
def oct_launch(oct_case):
    defaults = config_file("oct.yaml")
    return under_test(
        "oct", source=oct_case / "scan.tif", mode="pullback", namespace="rig", params_file=defaults
    )


@launch_pytest.fixture
def localization_launch(airway_case):
    files = {"source": "video.avi", "calibration": "camera.yaml", "map": "lumen.map", "start": "truth.tum"}
    return under_test("localization", **{key: airway_case / name for key, name in files.items()})


@launch_pytest.fixture
def mosaic_launch(microscope_case, tmp_path):
    (tmp_path / "mine.yaml").write_text(
        f"/**/mosaicker:\n  ros__parameters:\n    output: {tmp_path / 'saved'}\n"
    )
    return under_test("mosaic", source=microscope_case / "video.avi", params_file=tmp_path / "mine.yaml")


@pytest.mark.launch(fixture=oct_launch)
def test_oct_launch_takes_a_namespace_and_an_argument_outranks_the_file(graph):
    warps = graph.listen(OctWarp, "/rig/oct/warp")
    graph.wait(lambda: len(warps) > 10)
    assert warps[-1].state == OctWarp.TRACKING
    assert "internal pullback" in warps[-1].reason


@pytest.mark.launch(fixture=localization_launch)
def test_tf2_listener_reads_the_true_pose(graph, airway_case):
    buffer, statuses = tf2_ros.Buffer(), graph.listen(LocalizationStatus, "endoscope/status")
    listener = tf2_ros.TransformListener(buffer, graph.node)
    truth = [pose for _, pose in read_trajectory(airway_case / "truth.tum")]
    graph.wait(lambda: len(statuses) == len(truth))
    query = "ct", "endoscope_estimate_optical_frame", Time.from_msg(statuses[-1].header.stamp)
    graph.wait(lambda: buffer.can_transform(*query))
    found = buffer.lookup_transform(*query).transform.translation
    listener.unregister()
    np.testing.assert_allclose([found.x, found.y, found.z], truth[-1][:3, 3], atol=3e-3)


@pytest.mark.launch(fixture=mosaic_launch)
def test_mosaic_launch_reads_a_parameter_file(graph, tmp_path):
    statuses = graph.listen(MosaicStatus, "microscope/status")
    graph.wait(lambda: len(statuses) > 10)
    saved = Path(graph.call("mosaicker/save").message)
    assert saved.parent == tmp_path / "saved"
    assert (saved / "mosaic.png").is_file()


def test_demo_launch_runs_to_its_end(tmp_path):
    assert run_to_end("demo", output=tmp_path, seconds=3) == 0
    [figures] = tmp_path.rglob("figures.txt")
    assert figures.read_text().count("/75") == 3


@pytest.mark.parametrize(
    "arguments", [{"source": "absent.avi"}, {"params_file": "absent.yaml"}, {"network": "all"}]
)
def test_bad_argument_fails_the_launch(arguments):
    assert run_to_end("mosaic", **arguments) != 0

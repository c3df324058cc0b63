"""The launch files, under ROS 2's own `launch`."""

import subprocess
import sys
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

from endosight.io.bags import Bag
from endosight.io.mosaics import read_transforms
from endosight.io.trajectories import read_trajectory
from endosight.localization.lumen_map import LumenMap
from endosight.localization.virtual import probe
from endosight_nodes.network import config_file
from endosight_ros.msg import LocalizationStatus, MosaicStatus, OctWarp

SHARE = Path(get_package_share_directory("endosight_ros"))


def including(name, **arguments):
    path = SHARE / "launch" / f"{name}.launch.py"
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
    defaults = config_file("rig.yaml")
    return under_test(
        "oct", source=oct_case / "scan.tif", mode="pullback", namespace="rig", params_file=defaults
    )


@launch_pytest.fixture
def localization_launch(airway_case):
    files = {
        "source": "video.avi",
        "camera_info_url": "camera.yaml",
        "map": "lumen.map",
        "start": "truth.tum",
    }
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
    assert "75/75" in figures.read_text()


@pytest.mark.parametrize(
    "arguments",
    [
        {"source": "absent.avi"},
        {"params_file": "absent.yaml"},
        {"network": "all"},
        {"params_file": SHARE / "config" / "demo.yaml"},
    ],
)
def test_bad_argument_fails_the_launch(arguments):
    assert run_to_end("mosaic", **arguments) != 0


@launch_pytest.fixture
def bringup_launch(airway_case, tmp_path):
    lumen = airway_case / "lumen.map"
    robot = {
        "driver": SHARE / "launch" / "sim_robot.launch.py",
        "driver_args": f"map:={lumen} insertion_m:=0.04",
    }
    rig = {
        "params_file": config_file("sim_rig.yaml"),
        "namespace": "rig",
        "output": tmp_path,
        "record": tmp_path / "bag",
    }
    return under_test("bringup", map=lumen, mosaic="false", **robot, **rig)


@pytest.mark.launch(fixture=bringup_launch)
def test_example_client_pulls_back_on_bringups_robot_and_finds_the_wall_in_the_ct(
    graph, airway_case, tmp_path
):
    graph.report("/rig/pullback", "^ready")
    example = [sys.executable, SHARE / "examples" / "pullback_client.py", "--ros-args", "-r", "__ns:=/rig"]
    said = subprocess.check_output(example, cwd=tmp_path, text=True, timeout=120)
    assert "Moved 5.00 mm" in said or "Moved 4.99 mm" in said
    wall_m = np.loadtxt(tmp_path / "wall_in_ct.csv", delimiter=",", skiprows=1)
    assert len(wall_m) > 3000
    assert np.abs(probe(LumenMap.load(airway_case / "lumen.map"), wall_m)[0]).mean() < 7e-4
    assert (tmp_path / "en_face.png").is_file()
    assert Bag(tmp_path / "bag").settings("pullback")["controller_name"] == "sim_robot"
    assert not graph.node.count_publishers("/rig/microscope/status")


def test_replay_takes_the_recorded_settings_and_gives_the_live_mosaic(graph, microscope_case, tmp_path):
    recorder = graph.start("recorder", "rig", bag=tmp_path / "bag")
    mosaicker = graph.start("mosaicker", "rig", output=tmp_path / "live", keyframe_overlap=0.9, max_wait_s=60)
    graph.start("camera", "rig/microscope", source=microscope_case / "video.avi").wait(60)
    graph.stop(mosaicker, recorder)
    heard = graph.listen(MosaicStatus, "microscope/status")
    assert run_to_end("replay", bag=tmp_path / "bag", rate=2, output=tmp_path / "again") == 0
    live, again = (read_transforms(next((tmp_path / name).iterdir())) for name in ("live", "again"))
    np.testing.assert_equal(again, live)
    graph.spin(0.5)
    assert not heard, "the replay left its own domain"

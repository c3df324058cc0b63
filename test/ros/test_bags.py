"""Recording and replaying."""

import json
import re
import signal
import time
from pathlib import Path
from subprocess import PIPE

import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
import yaml
from geometry_msgs.msg import PoseWithCovarianceStamped
from rclpy.duration import Duration
from rclpy.serialization import deserialize_message
from rosbags.highlevel import AnyReader
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import Image, JointState
from std_msgs.msg import Header

from endosight.io.bags import Bag
from endosight.io.frames import open_frames
from endosight.io.messages import seconds
from endosight.io.mosaics import read_transforms
from endosight.io.trajectories import read_trajectory
from endosight_nodes import messages
from endosight_nodes.replaying import recorded_parameters
from endosight_ros.action import Pullback
from endosight_ros.msg import LocalizationStatus, MosaicStatus, OctWarp

PATIENT = {"queue_frames": 500, "max_wait_s": 600}


def recorded(bag, topic, kind):
    return [deserialize_message(data, kind) for _, _, data in Bag(bag).raw([topic])]


@pytest.fixture(scope="module")
def live_bag(new_graph, airway_case, microscope_case, tmp_path_factory):
    """A pullback by a CRTK robot whose cameras were running before the pipelines started."""
    folder = tmp_path_factory.mktemp("live")
    rig = {"controller": "crtk", "controller_name": "PSM1", "oct_topic": "engine/scans"}
    with new_graph() as graph:
        recorder = graph.start_in_rig("recorder", bag=folder / "bag", **rig)
        sensors = {"insertion_m": 0.03, "oct_hz": 20, "endoscope_hz": 12}
        robot = graph.start_in_rig("sim_robot", map=airway_case / "lumen.map", **sensors, **rig)
        graph.report("sim_robot")
        pipelines = [
            graph.start_in_rig("oct_stabilizer", output=folder, queue_frames=500, **rig),
            graph.start_in_rig("localizer", map=airway_case / "lumen.map", **PATIENT, **rig),
            graph.start_in_rig("mosaicker", output=folder, **PATIENT, **rig),
        ]
        camera = graph.start("camera", "microscope", source=microscope_case / "video.avi")
        graph.start_in_rig("pullback", **rig)
        graph.report("localizer", "^tracking")
        graph.report("pullback", "^ready")
        assert graph.result(graph.send_goal("oct/pullback", Pullback, distance=0.003)).volume
        graph.wait(lambda: camera.poll() is not None)
        graph.stop(robot)
        graph.stop(*pipelines)
        graph.stop(recorder)
        assert recorder.returncode == 0
    return folder / "bag"


def test_bag_is_a_standard_one_with_inputs_results_and_settings_but_no_command(live_bag):
    about = yaml.safe_load((live_bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert (about["version"], about["storage_identifier"]) == (8, "mcap")
    with AnyReader([live_bag]) as reader:
        topics = {topic: info.connections for topic, info in reader.topics.items()}
        [(connection, _, data), *_] = reader.messages(topics["/oct/warp"])
        assert len(reader.deserialize(data, connection.msgtype).angles) == 512
    assert {
        "/oct/image_raw",
        "/joint_states",
        "/endoscope/camera_info",
        "/tf",
        "/oct/surface",
    } < topics.keys()
    assert not [topic for topic in topics if "PSM1" in topic]
    assert topics["/tf_static"][0].ext.offered_qos_profiles[0].durability.name == "TRANSIENT_LOCAL"
    assert Bag(live_bag).settings("pullback")["max_speed_m_s"] == 0.005


def test_replay_gives_the_live_results(graph, live_bag):
    kinds = {
        "/oct/warp": OctWarp,
        "/endoscope/status": LocalizationStatus,
        "/endoscope/pose": PoseWithCovarianceStamped,
        "/microscope/status": MosaicStatus,
    }
    again, clock = (
        {topic: graph.listen(kind, topic) for topic, kind in kinds.items()},
        graph.listen(Clock, "/clock"),
    )
    live = {topic: recorded(live_bag, topic, kind) for topic, kind in kinds.items()}
    for node in "oct_stabilizer", "localizer", "mosaicker":
        graph.start(node, use_sim_time=True, **recorded_parameters(Bag(live_bag), node))
    player = graph.start("player", bag=live_bag, rate=2)
    graph.wait(lambda: len(clock) > 10)
    played = {name for name, _ in graph.node.get_publisher_names_and_types_by_node("player", "/")}
    graph.wait(lambda: all(len(again[topic]) >= len(live[topic]) for topic in kinds) and player.poll() == 0)

    inputs = {
        f"/{stream}/{name}" for stream in ("endoscope", "microscope") for name in ("image_raw", "camera_info")
    }
    assert played - {"/rosout", "/parameter_events", "/diagnostics"} == inputs | {
        "/oct/image_raw",
        "/joint_states",
        "/clock",
    }
    assert len(live["/oct/warp"]) < Bag(live_bag).topics["/oct/image_raw"].messages
    numbers = {
        "/oct/warp": lambda m: [*m.angles, m.pullback_position],
        "/endoscope/pose": lambda m: messages.from_pose(m.pose.pose),
        "/microscope/status": lambda m: m.homography,
    }
    for topic, values in numbers.items():
        count = len(live[topic])
        assert [m.header for m in again[topic][:count]] == [m.header for m in live[topic]]
        # The first B-scans may have come before any joint state.
        np.testing.assert_allclose(
            [*map(values, again[topic][5:count])], [*map(values, live[topic][5:])], atol=1e-5
        )


def test_commands_read_the_bag_with_its_calibration_scale_and_joints(
    live_bag, endosight, airway_case, tmp_path
):
    endosight("oct", "stabilize", live_bag, "-o", tmp_path / "oct")
    volume = sitk.ReadImage(tmp_path / "oct" / "volume.nrrd")
    assert (volume.GetDepth() - 1) * volume.GetSpacing()[2] == pytest.approx(3, rel=0.01)

    endosight("localize", live_bag, "--map", airway_case / "lumen.map", "-o", tmp_path / "poses")
    found = {
        round(stamp_s, 3): pose for stamp_s, pose in read_trajectory(tmp_path / "poses" / "trajectory.tum")
    }
    last = recorded(live_bag, "/endoscope/pose", PoseWithCovarianceStamped)[-1]
    ours, theirs = found[round(seconds(last.header.stamp), 3)], messages.from_pose(last.pose.pose)
    assert ours[:3, 3] == pytest.approx(theirs[:3, 3], abs=1e-3)

    endosight("mosaic", live_bag, "-o", tmp_path / "mosaic")
    [saved] = live_bag.parent.glob("mosaic-*")
    np.testing.assert_equal(read_transforms(tmp_path / "mosaic"), read_transforms(saved))


def test_looping_sqlite_bag_of_compressed_images_saves_and_starts_afresh(
    graph, write_bag, microscope_case, tmp_path
):
    frames = [frame for frame, _ in open_frames(microscope_case / "video.avi")][:25]
    write_bag(tmp_path / "bag", {"/scope/image/compressed": frames}, storage="SQLITE3")
    statuses = graph.listen(MosaicStatus, "microscope/status")
    graph.start("mosaicker", use_sim_time=True, output=tmp_path / "saved", **PATIENT)
    graph.start("player", bag=tmp_path / "bag", loop=True, microscope_topic="/scope/image")
    graph.wait(lambda: len(statuses) >= 50 and list(tmp_path.glob("saved/*/mosaic.png")))
    assert statuses[25:50] == statuses[:25]
    assert len(read_transforms(min(tmp_path.glob("saved/mosaic-*")))) == 25


def test_player_refuses_a_domain_with_a_robot(graph, live_bag):
    graph.node.create_publisher(JointState, "joint_states", 1)
    player = graph.start("player", bag=live_bag, stderr=PIPE)
    assert "another node publishes joint_states" in player.communicate(timeout=60)[1]
    assert player.returncode == 1


class Feed:
    """Publishes B-scans at 25 a second, and keeps their stamps."""

    def __init__(self, graph, oct_case):
        self._graph, self._scan, self.stamps_s = graph, tifffile.imread(oct_case / "scan.tif", key=0), []
        self.images = graph.node.create_publisher(Image, "oct/image_raw", 100)
        graph.wait(self.images.get_subscription_count)
        graph.spin(0.5)
        self.timer = graph.node.create_timer(0.04, self.send)

    def send(self):
        header = Header(stamp=self._graph.node.get_clock().now().to_msg())
        self.images.publish(messages.to_image(self._scan, header))
        self.stamps_s.append(seconds(header.stamp))


def test_all_but_the_last_second_survives_a_kill(graph, oct_case, endosight, tmp_path):
    recorder = graph.start("recorder", bag=tmp_path / "bag")
    feed = Feed(graph, oct_case)
    graph.wait(lambda: len(feed.stamps_s) > 50)
    recorder.kill()
    killed_s, kept_s = time.time(), Bag(tmp_path / "bag").stamps_s("/oct/image_raw")
    assert kept_s == feed.stamps_s[: len(kept_s)]
    assert killed_s - kept_s[-1] < 1

    graph.node.destroy_timer(feed.timer)
    graph.node.destroy_publisher(feed.images)
    images = graph.listen(Image, "oct/image_raw")
    player = graph.start("player", bag=tmp_path / "bag", rate=10)
    graph.wait(lambda: player.poll() == 0 and len(images) >= len(kept_s))
    assert "was not closed" in endosight("oct", "stabilize", tmp_path / "bag", "-o", tmp_path / "out").stdout
    assert json.loads(Path(tmp_path, "out", "summary.json").read_text())["frames"] == len(images)


@pytest.mark.parametrize(
    ("limits", "cause"),
    [({"prefix": ["prlimit", "--fsize=80000000"]}, "the disk failed"), ({"reserve_mb": 1e9}, "nearly full")],
)
def test_full_disk_is_reported_and_leaves_a_readable_bag(graph, tmp_path, limits, cause):
    images = graph.node.create_publisher(Image, "oct/image_raw", 100)
    recorder = graph.start("recorder", bag=tmp_path / "bag", stderr=PIPE, **limits)
    frame = messages.to_image(np.zeros((1000, 2000), np.uint8), Header())
    graph.node.create_timer(0.04, lambda: images.publish(frame))
    status, values = graph.report("recorder", cause)
    assert (status.level, recorder.poll()) == (status.ERROR, None)
    graph.stop(recorder)
    assert (recorder.returncode, cause in recorder.stderr.read()) == (1, True)
    kept = sum(topic.messages for topic in Bag(tmp_path / "bag").topics.values())
    assert int(values["messages"]) - 2 <= kept <= int(values["messages"])
    assert kept > 35 or "reserve_mb" in limits


def test_recorder_counts_what_it_drops(graph, tmp_path):
    recorder = graph.start("recorder", bag=tmp_path / "bag", stderr=PIPE)
    # A deep history could send them all again, and then nothing need be dropped.
    images, frame = graph.node.create_publisher(Image, "oct/image_raw", 10), Image()
    graph.wait(images.get_subscription_count)
    graph.spin(0.5)
    images.publish(frame)
    graph.spin(0.3)
    recorder.send_signal(signal.SIGSTOP)  # Stopped, as by a stalled disk.
    for _ in range(5000):
        images.publish(frame)
    recorder.send_signal(signal.SIGCONT)
    graph.report("recorder", "dropped")
    graph.wait(lambda: images.wait_for_all_acked(Duration(seconds=0.1)))
    images.publish(frame)  # A gap shows only by the message after it.
    graph.spin(1)
    graph.stop(recorder)
    dropped = int(re.findall(r"(\d+) of /oct/image_raw", recorder.stderr.read())[-1])
    assert Bag(tmp_path / "bag").topics["/oct/image_raw"].messages + dropped == 5002

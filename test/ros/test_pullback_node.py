"""The pullback node, with the real stabilizer and the simulated robot."""

import json
import math
import signal
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from sensor_msgs.msg import JointState, PointCloud2
from std_msgs.msg import Bool, String

from endosight.io.messages import seconds
from endosight.localization.lumen_map import LumenMap
from endosight.sim.rig import Rig
from endosight_nodes.controllers import COMMANDS
from endosight_nodes.messages import from_cloud
from endosight_nodes.rig import RigParameters
from endosight_ros.action import Acquire, Pullback
from endosight_ros.msg import OctWarp

INSERTION_M = 0.03
WIDE = {"min_position_m": -0.1, "max_position_m": 0.1}
Result = Pullback.Result


class Robot:
    """A simulated robot with its stabilizer, and all that is said to it and by it."""

    def __init__(self, graph, airway_case, output, robot=None, **rig):
        self.graph, self.output, self._rig = graph, output, {"controller_name": "sim_robot"} | rig
        topics = RigParameters(**self._rig)
        self.states = graph.listen(JointState, topics.state_topic)
        self.commands = graph.listen(COMMANDS[topics.controller], topics.command_topic)
        self._faults = graph.node.create_publisher(String, "sim_robot/fault", 1)
        simulated = {"insertion_m": INSERTION_M, "oct_hz": 25, "endoscope_hz": 0} | (robot or {})
        graph.start_in_rig("sim_robot", map=airway_case / "lumen.map", **simulated, **rig)
        self.stabilizer = graph.start_in_rig("oct_stabilizer", output=output, volume_px=256, **rig)

    @contextmanager
    def pullback(self, until="^ready", meanwhile=lambda: None, **parameters):
        process = self.graph.start_in_rig("pullback", **WIDE | self._rig | parameters)
        try:
            self.graph.report("pullback", until, meanwhile)
            self.commands.clear()
            yield process
        finally:
            self.graph.stop(process)
            self.fail("")

    def send(self, **goal):
        return self.graph.send_goal("oct/pullback", Pullback, **goal)

    def under_way(self, meanwhile=lambda: None):
        """The handle of a long goal that has reached its speed."""
        start = self.position
        handle = self.send(distance=0.03)
        self.graph.wait(lambda: self.position > start + 1e-3, meanwhile)
        return handle

    def fail(self, fault):
        self._faults.publish(String(data=fault))

    @property
    def position(self):
        return self.states[-1].position[1]

    def assert_at_rest(self):
        self.graph.spin(0.4)
        position, self.commands[:] = self.position, []
        self.graph.spin(0.2)
        assert not self.commands
        assert self.position == pytest.approx(position, abs=1e-5)


def test_no_goal_is_taken_whose_b_scans_would_have_no_position(graph, airway_case):
    graph.start_in_rig("sim_robot", map=airway_case / "lumen.map", oct_hz=25, endoscope_hz=0)
    graph.start("oct_stabilizer")
    graph.start_in_rig("pullback")
    graph.report("pullback", "the stabilizer needs pullback_joint")
    assert not graph.send_goal("oct/pullback", Pullback, distance=0.002).accepted


@pytest.mark.parametrize(
    "rig",
    [
        {"controller": "forward"},
        {"controller": "trajectory", "pullback_scale": -0.001},
        {"controller": "crtk", "controller_name": "PSM1"},
    ],
    ids=lambda rig: rig["controller"],
)
def test_uneven_pullback_gives_a_true_volume_and_holds_the_other_joints(graph, airway_case, tmp_path, rig):
    robot, feedback = Robot(graph, airway_case, tmp_path, {"speed_ripple": 0.3, "backlash_m": 0.0}, **rig), []
    truth, rings = graph.listen(OctWarp, "sim_robot/true_warp"), graph.listen(PointCloud2, "oct/surface")
    with robot.pullback():
        before = robot.states[-1].position
        result = graph.result(robot.send(distance=0.006, name="vessel 1", feedback=feedback.append))

    assert (result.state, result.reason) == (Result.DONE, "")
    assert result.travel == pytest.approx(0.006, abs=1e-4)
    assert feedback[0].feedback.travel < 1e-3 < 5e-3 < feedback[-1].feedback.travel
    for command in robot.commands:
        point = command.points[0] if rig["controller"] == "trajectory" else command
        positions = getattr(
            point, {"forward": "data", "trajectory": "positions", "crtk": "position"}[rig["controller"]]
        )
        assert (positions[0], positions[2]) == (before[0], before[2])
        assert not getattr(point, "velocities", getattr(point, "velocity", ()))

    true_m = np.array([warp.pullback_position for warp in truth])
    cruising = np.diff(true_m) / np.diff([seconds(warp.header.stamp) for warp in truth])
    cruising = cruising[(true_m[1:] > 1e-3) & (true_m[1:] < 5e-3)] / 0.0025
    assert cruising.min() < 0.8 < 1.2 < cruising.max()
    volume = sitk.ReadImage(result.volume)
    assert (volume.GetDepth() - 1) * volume.GetSpacing()[2] == pytest.approx(1000 * np.ptp(true_m), rel=0.01)
    assert Path(result.report).parent.name.startswith("vessel 1-")
    assert (
        json.loads(Path(result.report).with_name("summary.json").read_text())["frames_kept"]
        == result.frames_kept
    )

    x_m, y_m, z_m = from_cloud(rings[-1]).T
    wall_m = Rig(LumenMap.load(airway_case / "lumen.map")).wall_m(INSERTION_M, 0.006, np.arctan2(x_m, -y_m))
    assert (rings[-1].header.frame_id, len(z_m) > 100) == ("oct_probe", True)
    assert z_m == pytest.approx(-0.006, abs=1e-4)
    assert np.median(np.abs(np.hypot(x_m, y_m) - wall_m)) < 2e-4


class TestOnOneRobot:
    @pytest.fixture(scope="class")
    def robot(self, new_graph, airway_case, tmp_path_factory):
        with new_graph() as graph:
            yield Robot(graph, airway_case, tmp_path_factory.mktemp("volumes"))

    def test_bad_goals_are_rejected_and_a_dry_run_says_why(self, robot):
        goals = {
            "travel": {"distance": 0.5},
            "speed": {"distance": 0.01, "speed": 0.006},
            "acceleration": {"distance": 1e-4, "speed": 0.005},
            "finite": {"distance": math.nan},
            "a name": {"distance": 0.01, "name": "../up"},
        }
        with robot.pullback():
            for cause, goal in goals.items():
                assert not robot.send(**goal).accepted
                result = robot.graph.result(robot.send(**goal, dry_run=True))
                assert (result.state, cause in result.reason) == (Result.WOULD_BE_REJECTED, True)
        assert not robot.commands

    @pytest.mark.parametrize(
        ("parameters", "cause"),
        [
            ({"max_speed_m_s": 0.0}, "limits are not configured"),
            ({"joint_topic": "absent"}, "no joint state"),
            ({"use_sim_time": True}, "clock differs"),
            ({"controller_name": "absent"}, "no controller listens"),
            ({"deadman_topic": "pedal"}, "deadman"),
        ],
    )
    def test_every_goal_is_rejected_until_the_rig_is_ready(self, robot, parameters, cause):
        with robot.pullback(cause, **parameters):
            assert not robot.send(distance=0.002).accepted
        assert not robot.commands

    def test_dry_run_reports_the_motion_and_commands_nothing(self, robot):
        with robot.pullback(dry_run=True):
            result = robot.graph.result(robot.send(distance=-0.005))
            assert not robot.graph.node.count_publishers("sim_robot/commands")
        assert (result.state, result.travel, result.duration) == (Result.WOULD_MOVE, -0.005, 2.25)
        assert "in 2.25 s, at 2.5 mm/s" in result.reason
        assert not robot.commands

    def test_second_goal_is_rejected_and_cancel_stops_and_keeps_the_volume(self, robot):
        with robot.pullback():
            handle = robot.under_way()
            assert not robot.send(distance=0.001).accepted
            handle.cancel_goal_async()
            result = robot.graph.result(handle)
            robot.assert_at_rest()
        volume = sitk.ReadImage(result.volume)
        assert result.state == Result.CANCELED
        assert (volume.GetDepth() - 1) * volume.GetSpacing()[2] == pytest.approx(
            1000 * result.travel, abs=0.3
        )

    @pytest.mark.parametrize(
        ("fault", "cause"),
        [("silent_joints", "stale"), ("jam", "following error"), ("silent_oct", "OCT stream is lost")],
    )
    def test_fault_stops_the_robot(self, robot, fault, cause):
        with robot.pullback(max_following_error_m=5e-3 if fault == "silent_joints" else 1e-3):
            handle = robot.under_way()
            robot.fail(fault)
            result = robot.graph.result(handle)
            robot.fail("")
            robot.assert_at_rest()
        assert (result.state, cause in result.reason) == (Result.STOPPED, True)
        assert result.travel < 0.01
        assert Path(result.volume).is_file()

    @pytest.mark.parametrize("release", ["false", "silence"])
    def test_releasing_the_deadman_stops_the_robot(self, robot, release):
        pedal = robot.graph.node.create_publisher(Bool, "pedal", 10)
        holding = robot.graph.node.create_timer(0.05, lambda: pedal.publish(Bool(data=True)))
        with robot.pullback(deadman_topic="pedal", deadman_timeout_s=1.0):
            handle = robot.under_way()
            pedal.publish(Bool(data=False)) if release == "false" else holding.cancel()
            result = robot.graph.result(handle)
            robot.assert_at_rest()
        holding.cancel()
        assert (result.state, result.reason) == (Result.STOPPED, "the deadman is released")

    def test_ctrl_c_stops_the_robot_and_answers_the_goal(self, robot):
        with robot.pullback() as process:
            outcome = robot.under_way().get_result_async()
            process.send_signal(signal.SIGINT)
            robot.assert_at_rest()
            robot.graph.wait(outcome.done)
            assert process.wait(10) == 0
        assert outcome.result().result.reason == "the pullback node was stopped"

    def test_console_driven_acquisition_ends_after_its_frames(self, robot):
        robot.graph.report("oct_stabilizer", "^tracking")
        handle = robot.graph.send_goal("oct/acquire", Acquire, frames=25)
        assert not robot.graph.send_goal("oct/acquire", Acquire).accepted
        result = robot.graph.result(handle)
        assert (result.state, result.frames_kept + result.frames_lost) == (Acquire.Result.DONE, 25)
        assert Path(result.report).with_name("stabilized.tif").is_file()

    def test_killed_node_leaves_the_robot_half_a_millimetre_and_stopping_saves_the_volume(self, robot):
        with robot.pullback() as process:
            robot.under_way()
            process.kill()
            process.wait()
            killed_at = robot.position  # This state is older than the kill, which can only add to the travel.
            robot.assert_at_rest()
        assert 0 < robot.position - killed_at <= 0.5e-3

        robot.graph.stop(robot.stabilizer)
        assert (max(robot.output.iterdir()) / "volume.nrrd").is_file()
        assert "stabilizer was stopped" in (max(robot.output.iterdir()) / "report.html").read_text()

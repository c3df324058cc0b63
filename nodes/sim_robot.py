"""The `sim_robot` node."""

import math
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from geometry_msgs.msg import PoseStamped
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Header, String

from endosight.errors import InputError, blaming
from endosight.io.bags import camera_info_topic
from endosight.io.messages import seconds
from endosight.localization.lumen_map import LumenMap
from endosight.sim.axis import Axis
from endosight.sim.rig import Rig
from endosight_ros.msg import OctWarp

from . import diagnostics, messages
from .controllers import COMMANDS
from .settings import SimRobotParameters
from .task import Task, every
from .topics import RESULTS

CONTROL_S = 0.01
BEND_RAD, BEND_SAG_RAD = 0.3, 1e-3
"""A third joint, which moves no picture. It reads a little low, so it creeps if its reading is echoed."""
FAULTS = ("jam", "silent_joints", "silent_oct")


class Stand(NamedTuple):
    """Where the tips are at one moment."""

    stamp: Any
    insertion_m: float
    pullback_m: float


class SimRobotTask(Task):
    """Its controller's joints are the insertion, the pullback and `bend`, in that order."""

    def __init__(self, node: Node, parameters: SimRobotParameters) -> None:
        if not parameters.map:
            raise InputError("map: name the file that `endosight map build` made")
        with blaming(parameters.map):
            self._rig = Rig(LumenMap.load(Path(parameters.map)))
        self._node, self._parameters, self._fault = node, parameters, ""
        self._insertion, self._pullback = (
            Axis(start_m, parameters.lag_s, parameters.backlash_m, parameters.speed_ripple)
            for start_m in (parameters.insertion_m, 0.0)
        )
        self._joints = {
            parameters.insertion_joint or "insertion": (self._insertion, parameters.insertion_scale, 0.0),
            parameters.pullback_joint or "pullback": (self._pullback, parameters.pullback_scale, 0.0),
            "bend": (Axis(BEND_RAD, parameters.lag_s), 1.0, BEND_SAG_RAD),
        }
        self._rig.scope.frame(self._rig.pose(0))  # Compiles.

        self._states = node.create_publisher(JointState, parameters.state_topic, RESULTS)
        self._scans = node.create_publisher(Image, parameters.oct_topic, RESULTS)
        self._frames = node.create_publisher(Image, parameters.endoscope_topic, RESULTS)
        self._infos = node.create_publisher(
            CameraInfo, camera_info_topic(parameters.endoscope_topic), RESULTS
        )
        self._true_warps = node.create_publisher(OctWarp, "~/true_warp", RESULTS)
        self._true_poses = node.create_publisher(PoseStamped, "~/true_pose", RESULTS)
        node.create_subscription(
            COMMANDS[parameters.controller], parameters.command_topic, self._on_command, 1
        )
        node.create_subscription(String, "~/fault", self._on_fault, 1)
        diagnostics.Diagnostics(node, self._report)

        self._stepped_s, self._has_ended = time.monotonic(), threading.Event()
        self._step()
        every(node, CONTROL_S, self._step)
        sensors = (self._scan, parameters.oct_hz), (self._film, parameters.endoscope_hz)
        self._sensors = [threading.Thread(target=self._sense, args=sensor) for sensor in sensors if sensor[1]]
        for sensor in self._sensors:
            sensor.start()

    def finish(self) -> None:
        """End the sensors."""
        self._has_ended.set()
        for sensor in self._sensors:
            sensor.join()

    def _step(self) -> None:
        now_s, stamp = time.monotonic(), self._node.get_clock().now().to_msg()
        for axis, _, _ in self._joints.values():
            axis.step(0 if self._fault == "jam" else now_s - self._stepped_s)
        self._stepped_s, self._stand = now_s, Stand(stamp, self._insertion.tip, self._pullback.tip)
        if self._fault != "silent_joints":
            positions = [axis.motor / scale - sag for axis, scale, sag in self._joints.values()]
            self._states.publish(
                JointState(header=Header(stamp=stamp), name=list(self._joints), position=positions)
            )

    def _sense(self, publish: Callable[[Stand], None], rate_hz: float) -> None:
        """On a thread of its own, so that rendering never holds up the joints."""
        due_s, shown = time.monotonic(), None
        while not self._has_ended.wait(due_s - time.monotonic()):
            due_s = max(due_s + 1 / rate_hz, time.monotonic())
            if shown is not self._stand:
                publish(shown := self._stand)

    def _scan(self, stand: Stand) -> None:
        if self._fault != "silent_oct":
            header = Header(stamp=stand.stamp, frame_id="oct_catheter")
            scan, angles_rad = self._rig.scan(stand.insertion_m, stand.pullback_m)
            self._scans.publish(messages.to_image(scan, header))
            truth = {"angles": messages.floats32(angles_rad), "pullback_position": stand.pullback_m}
            self._true_warps.publish(OctWarp(header=header, state=OctWarp.TRACKING, **truth))

    def _film(self, stand: Stand) -> None:
        pose, info = self._rig.pose(stand.insertion_m), messages.to_camera_info(self._rig.scope.camera)
        info.header = Header(stamp=stand.stamp, frame_id="endoscope_optical_frame")
        self._infos.publish(info)
        self._frames.publish(messages.to_image(self._rig.scope.frame(pose), info.header))
        in_ct = Header(stamp=stand.stamp, frame_id=self._parameters.ct_frame)
        self._true_poses.publish(PoseStamped(header=in_ct, pose=messages.to_pose(pose)))

    def _on_command(self, command: Any) -> None:
        names, within_s = list(self._joints), 0.0
        if self._parameters.controller == "trajectory":
            if not command.points:
                return
            names, last = command.joint_names, command.points[-1]
            positions, within_s = last.positions, seconds(last.time_from_start)
        else:
            positions = command.data if self._parameters.controller == "forward" else command.position
        if (
            sorted(names) != sorted(self._joints)
            or len(positions) != len(names)
            or not all(map(math.isfinite, positions))
        ):
            self._node.get_logger().error(f"A command needs a position for each of {', '.join(self._joints)}")
            return
        for name, position in zip(names, positions, strict=True):
            axis, scale, _ = self._joints[name]
            axis.command(scale * position, within_s)

    def _on_fault(self, fault: String) -> None:
        if fault.data and fault.data not in FAULTS:
            self._node.get_logger().error(f"A fault is one of {', '.join(FAULTS)}, or empty")
        else:
            self._fault = fault.data

    def _report(self) -> diagnostics.Report:
        places = {"insertion_m": self._insertion.tip, "pullback_m": self._pullback.tip}
        return diagnostics.Report(
            diagnostics.WARN if self._fault else diagnostics.OK, self._fault or "simulating", places
        )


start = SimRobotTask

"""The `preflight` executable: it listens to a rig for a moment, and says what to fix."""

import time
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import ReliabilityPolicy
from sensor_msgs.msg import CameraInfo, JointState
from std_msgs.msg import String
from tf2_msgs.msg import TFMessage

from endosight.errors import InputError
from endosight.io import recorded_settings
from endosight.io.bags import camera_info_topic
from endosight.io.messages import seconds

from . import diagnostics
from . import preflight_checks as checks
from .inbox import Inbox
from .pipeline import NO_ARRIVAL
from .rig import STREAMS, RigParameters
from .settings import PreflightParameters
from .task import Script, Task
from .topics import DISCOVERY_S, image_choices

Finding = tuple[str, str, list[str]]
"""A subject, what was seen of it, and what is to be fixed."""


class PreflightTask(Task):
    """Only listens. It fails if there is anything to fix."""

    def __init__(self, node: Node, parameters: PreflightParameters) -> None:
        self._node, self._seconds = node, parameters.seconds
        self._rig: RigParameters = parameters
        self._running: dict[str, dict[str, Any]] = {}
        self._inboxes: dict[str, Inbox] = {}
        self._timings: dict[str, list[checks.Timing]] = defaultdict(list)
        self._latest: dict[str, Any] = {}
        self._joints, self._edges, self._states = set[str](), set[tuple[str, str]](), dict[str, Any]()
        self._script = Script(node, self._run())

    def running(self) -> bool:
        """False once all is said."""
        return not self.is_stopping and not self._script.has_ended

    def _run(self) -> Iterator[float]:
        announcers = {
            n: Inbox(self._node, {f"{n}/settings": String}, 1) for n in (*STREAMS.values(), "pullback")
        }
        yield DISCOVERY_S
        for name, inbox in announcers.items():
            if text := inbox.latest():
                self._running[name] = given = recorded_settings.from_text(text.data)
                self._rig = RigParameters.parse({key: given[key] for key in RigParameters.model_fields})

        topics = {
            stream: image_choices(self._rig.image_topic(stream), self._rig.transport) for stream in STREAMS
        }
        topics["calibration"] = {camera_info_topic(self._rig.endoscope_topic): CameraInfo}
        topics |= {
            "joints": {self._rig.state_topic: JointState},
            "reports": {"/diagnostics": DiagnosticArray},
        }
        topics |= {"tf": {"/tf": TFMessage}, "tf_static": {"/tf_static": TFMessage}}
        self._inboxes = {name: Inbox(self._node, choices, 200) for name, choices in topics.items()}
        end_s = time.monotonic() + self._seconds
        while time.monotonic() < end_s:
            yield 0.05
            self._listen()

        findings = list(self._findings())
        for subject, seen, fixes in findings:
            print(
                f"{'FIX' if fixes else 'ok':4}{subject}: {seen}",
                *(f"      {fix}" for fix in fixes),
                sep="\n",
                flush=True,
            )
        if count := sum(len(fixes) for _, _, fixes in findings):
            raise InputError(f"{count} to fix")

    def _listen(self) -> None:
        offset_s = 1e-9 * self._node.get_clock().now().nanoseconds - time.time()
        for name, inbox in self._inboxes.items():
            for message, arrived_s in inbox.take():
                self._latest[name] = message
                if name.startswith("tf"):
                    self._edges |= {
                        (each.header.frame_id, each.child_frame_id) for each in message.transforms
                    }
                elif name == "reports":
                    self._states |= {status.name: status for status in message.status}
                elif name != "joints" or self._is_ours(message):
                    self._timings[name].append(
                        checks.Timing(seconds(message.header.stamp), arrived_s + offset_s)
                    )

    def _is_ours(self, state: JointState) -> bool:
        """Several publishers may share the topic, each with its own joints and stamps."""
        self._joints.update(state.name)
        joint = self._rig.pullback_joint or self._rig.insertion_joint
        return joint in state.name or joint not in self._joints

    def _findings(self) -> Iterator[Finding]:
        rig, inboxes = self._rig, self._inboxes
        streams = [s for s, owner in STREAMS.items() if owner in self._running or inboxes[s].offers]
        yield from map(self._stream, streams or STREAMS)
        if "endoscope" in streams:
            info, topic = self._latest.get("calibration"), inboxes["calibration"].topic
            if info is None:
                yield (
                    topic,
                    "silent",
                    ["publish the calibration there, as a driver with a camera_info_url does"],
                )
            else:
                yield (
                    topic,
                    info.distortion_model,
                    list(checks.check_calibration(info, self._latest.get("endoscope"))),
                )
        if rig.pullback_joint or rig.insertion_joint:
            topic, seen, fixes = self._stream("joints")
            yield topic, seen, fixes + list(checks.check_joints(self._joints, rig) if self._joints else ())
        yield "TF", f"{len(self._edges)} transforms", list(checks.check_tf(self._edges, rig))
        yield (
            "settings",
            ", ".join(self._running) or "no node runs yet",
            list(checks.check_agreement(self._running)),
        )
        for name, status in sorted(self._states.items()):
            is_blocked = status.level == diagnostics.ERROR or (
                name.endswith("/pullback") and status.level != diagnostics.OK
            )
            if name.rpartition("/")[2] in (*self._running, "recorder"):
                yield name, "cannot work" if is_blocked else status.message, [status.message] * is_blocked

    def _stream(self, name: str) -> Finding:
        inbox, timings = self._inboxes[name], self._timings[name]
        if not inbox.offers:
            setting = "joint_topic" if name == "joints" else f"{name}_topic"
            others = [t for t, kinds in self._node.get_topic_names_and_types() if self._fits(t, kinds, inbox)]
            fix = f"start its driver, or set {setting}" + (
                f" to one of {', '.join(others)}" if others else ""
            )
            return inbox.topic, "no publisher", [f"{fix}; for another host, use network:=subnet"]
        is_reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in inbox.offers)
        qos = "reliable" if is_reliable else "best effort"
        if not timings:
            return (
                inbox.topic,
                f"{qos}, but silent",
                ["start the controller" if name == "joints" else NO_ARRIVAL],
            )

        fixes = list(checks.check_timing(name, timings))
        if inbox.dropped:
            fixes.append(f"{inbox.dropped} messages were lost; publish reliably, or {NO_ARRIVAL}")
        if name != "joints":
            fixes += checks.check_image(self._latest[name])
            fixes += [f"{len(inbox.offers)} nodes publish here; leave one"] * (len(inbox.offers) > 1)
        return inbox.topic, f"{checks.rate_hz(timings):.0f} Hz, {qos}", fixes

    def _fits(self, topic: str, kinds: list[str], inbox: Inbox) -> bool:
        return any(kind.endswith(inbox.kind.__name__) for kind in kinds) and bool(
            self._node.count_publishers(topic)
        )


start = PreflightTask

"""A real ROS graph in a domain of its own: the nodes run as processes, and the test is their client."""

import os
import re
import subprocess
import time

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"

import pytest
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.action import ActionClient
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from std_srvs.srv import Trigger

from endosight_nodes import demo
from endosight_nodes.network import config_file, private_domain
from endosight_nodes.parameter_files import parameters_in

PATIENCE_S = 60
SETTLING_S = 0.6
"""A server that has not yet found its client drops the answer."""
TOLERANT = {"joint_timeout_s": 1.0, "oct_timeout_s": 1.5}
"""So that a busy machine does not stop a pullback."""


class Graph:
    def __init__(self):
        self.node, self._processes = rclpy.create_node("test_client"), []
        self._executor = SingleThreadedExecutor()
        self._executor.add_node(self.node)
        self._reports = self.listen(DiagnosticArray, "/diagnostics")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        demo.stop(self._processes)
        for process in self._processes:
            process.communicate()
        self._executor.shutdown()
        self.node.destroy_node()

    def start(self, executable, namespace="", stderr=None, prefix=(), **parameters):
        words = demo.command(executable, namespace, {k: _plain(v) for k, v in parameters.items()})
        self._processes.append(subprocess.Popen([*prefix, *words], stderr=stderr, stdout=stderr, text=True))
        return self._processes[-1]

    def start_in_rig(self, executable, **parameters):
        """With the parameters of the simulated rig."""
        rig = parameters_in(config_file("sim_rig.yaml"), executable) | (
            TOLERANT if executable == "pullback" else {}
        )
        return self.start(executable, **rig | parameters)

    def stop(self, *processes):
        demo.stop(processes)

    def listen(self, kind, topic, qos=None):
        """A list that fills with the topic's messages."""
        heard = []
        self.node.create_subscription(kind, topic, heard.append, qos or QoSProfile(depth=300))
        return heard

    def wait(self, condition, meanwhile=lambda: None):
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            assert time.monotonic() < deadline, "timed out"
            meanwhile()
            self._executor.spin_once(0.02)

    def spin(self, seconds, meanwhile=lambda: None):
        end_s = time.monotonic() + seconds
        self.wait(lambda: time.monotonic() > end_s, meanwhile)

    def report(self, node, words="", meanwhile=lambda: None):
        """A node's next line on /diagnostics that matches these words, and its values."""

        def found():
            statuses = (status for report in self._reports for status in report.status)
            return [s for s in statuses if s.name.endswith(node) and re.search(words, s.message)]

        self.spin(0.05, meanwhile)
        self._reports.clear()
        self.wait(found, meanwhile)
        return found()[0], {entry.key: entry.value for entry in found()[0].values}

    def send_goal(self, name, kind, /, feedback=None, **fields):
        client = ActionClient(self.node, kind, name)
        self.wait(client.server_is_ready)
        self.spin(SETTLING_S)
        answer = client.send_goal_async(kind.Goal(**fields), feedback)
        self.wait(answer.done)
        return answer.result()

    def result(self, handle, meanwhile=lambda: None):
        assert handle.accepted
        outcome = handle.get_result_async()
        self.wait(outcome.done, meanwhile)
        return outcome.result().result

    def call(self, name, kind=Trigger, request=None):
        client = self.node.create_client(kind, name)
        self.wait(client.service_is_ready)
        self.spin(SETTLING_S)
        answer = client.call_async(request or kind.Request())
        self.wait(answer.done)
        return answer.result()


def _plain(value):
    return os.fspath(value) if isinstance(value, os.PathLike) else value


@pytest.fixture(scope="session", autouse=True)
def _own_domain():
    with private_domain() as confinement, pytest.MonkeyPatch.context() as patch:
        for name, value in confinement.items():
            patch.setenv(name, value)
        rclpy.init()
        yield
        rclpy.shutdown()


@pytest.fixture(scope="session")
def new_graph():
    return Graph


@pytest.fixture
def graph(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    with Graph() as graph:
        yield graph

"""A real ROS graph in a domain of its own: the nodes run as processes, and the test is their client."""

import os
import subprocess
import time
from contextlib import ExitStack

os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"

import pytest
import rclpy
from rclpy.qos import QoSProfile
from std_srvs.srv import Trigger

from endosight_nodes import demo
from endosight_nodes.network import private_domain

PATIENCE_S = 120


class Graph:
    def __init__(self, processes):
        self.node, self._processes = rclpy.create_node("test_client"), processes

    def start(self, executable, namespace="", stderr=None, **parameters):
        words = demo.command(executable, namespace, {k: _plain(v) for k, v in parameters.items()})
        process = self._processes.enter_context(subprocess.Popen(words, stderr=stderr, text=True))
        self._processes.callback(demo.stop, process)
        return process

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
            rclpy.spin_once(self.node, timeout_sec=0.05)

    def call(self, name, kind=Trigger, request=None):
        client = self.node.create_client(kind, name)
        self.wait(client.service_is_ready)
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
        yield


@pytest.fixture
def graph():
    rclpy.init()
    with ExitStack() as processes:
        graph = Graph(processes)
        yield graph
        graph.node.destroy_node()
    rclpy.shutdown()

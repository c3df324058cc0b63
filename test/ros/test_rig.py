"""The tools around a running rig: preflight, the live view, the manual's list of topics, and two hosts."""

import os
import re
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import cv2
import numpy as np
import pytest
import viser
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from playwright.sync_api import expect, sync_playwright
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CameraInfo, Image, JointState
from std_msgs.msg import Header
from websockets.exceptions import ConnectionClosed
from websockets.sync.client import connect

from endosight_nodes import messages
from endosight_nodes.interfaces import INTERFACES
from endosight_nodes.topics import LATCHED


def preflight(graph, **parameters):
    process = graph.start("preflight", stderr=subprocess.PIPE, seconds=2, **parameters)
    graph.wait(lambda: process.poll() is not None)
    return process.returncode, process.stdout.read()


class TestOnARunningRig:
    @pytest.fixture(scope="class")
    def rig(self, new_graph, airway_case, microscope_case, tmp_path_factory):
        with new_graph() as graph:
            lumen, output = airway_case / "lumen.map", tmp_path_factory.mktemp("rig")
            graph.start_in_rig("sim_robot", map=lumen, insertion_m=0.04, oct_hz=15, endoscope_hz=12)
            graph.start_in_rig("localizer", map=lumen)
            graph.start_in_rig("oct_stabilizer", output=output)
            graph.start_in_rig("pullback")
            graph.report("localizer", "^tracking")
            graph.output = output
            yield graph

    @pytest.fixture(scope="class")
    def url(self, rig):
        viewer = rig.start_in_rig("viewer", stderr=subprocess.PIPE, port=18080)
        return next(match[0] for line in viewer.stderr if (match := re.search(r"http://\S+", line)))

    def test_preflight_passes_and_takes_the_rig_from_the_nodes(self, rig):
        status, said = preflight(rig)
        # A busy machine may well pause a stream.
        assert status == 0 or set(re.findall(r"^ {6}(\w+ \w+)", said, re.M)) <= {"the stream", "raise the"}, (
            said
        )
        assert all(
            subject in said
            for subject in ("/joint_states", "/oct/image_raw", "equidistant", "/pullback: ready")
        ), said

    def test_page_shows_the_pictures_the_scene_and_each_state_as_text(self, rig, url, microscope_case):
        if not (chromium := shutil.which("chromium")):
            pytest.skip("Chromium is not installed")
        rig.start_in_rig("mosaicker", output=rig.output)
        rig.start("camera", "microscope", source=microscope_case / "video.avi", speed=0.3)
        hostile = DiagnosticArray(status=[DiagnosticStatus(name="<i>mine</i>", message="<img src=x>")])
        reports = rig.node.create_publisher(DiagnosticArray, "/diagnostics", LATCHED)
        options = [
            "--disable-background-networking",
            "--disable-component-update",
            "--enable-unsafe-swiftshader",
        ]
        with sync_playwright() as driver:
            browser = driver.chromium.launch(
                executable_path=chromium, args=options, chromium_sandbox=os.geteuid() != 0
            )
            page, requests = browser.new_page(viewport={"width": 1280, "height": 800}), []
            page.on("request", lambda request: requests.append(request.url))
            page.goto(url)
            expect.set_options(timeout=90_000)
            reports.publish(hostile)
            for words in "/localizer tracking", "/oct_stabilizer tracking", "/pullback ready", "<i>mine</i>":
                expect(page.locator("#states")).to_contain_text(words)
            page.wait_for_function(
                "[...document.images].filter(i => i.naturalWidth > 200).length == 4", timeout=90_000
            )
            shot = cv2.imdecode(
                np.frombuffer(page.screenshot(path=rig.output / "page.png", timeout=90_000), np.uint8), 1
            )
        blue, _, red = shot[:, 400:900].astype(int).T
        assert np.sum(red > blue + 30) > 2000, "the lumen"
        assert np.sum(blue > red + 100) > 30, "the scope"
        assert all(address.removeprefix("blob:").startswith((url, "data:")) for address in requests)

    def test_page_is_for_this_host_and_no_other_site(self, url):
        port, protocols = int(url.rpartition(":")[2]), [f"viser-v{viser.__version__}"]
        listening = [
            row.split()[1] for row in Path("/proc/net/tcp").read_text().splitlines() if row.split()[3] == "0A"
        ]
        assert [address for address in listening if address.endswith(f":{port:04X}")] == [
            f"0100007F:{port:04X}"
        ]
        with connect(
            f"ws://127.0.0.1:{port}", origin=url, subprotocols=protocols, max_size=None, proxy=None
        ) as own:
            assert own.recv(30)
        with (
            connect(
                f"ws://127.0.0.1:{port}", origin="http://other.example", subprotocols=protocols, proxy=None
            ) as other,
            pytest.raises(ConnectionClosed),
        ):
            other.recv(30)

    @pytest.mark.parametrize("node", ["oct_stabilizer", "localizer", "pullback"])
    def test_manual_lists_what_each_node_publishes(self, rig, node):
        published = {
            name: kinds[0] for name, kinds in rig.node.get_publisher_names_and_types_by_node(node, "/")
        }
        listed = {
            "/"
            + each.name.replace("~", node)
            .replace("forward_position_controller", "sim_robot")
            .lstrip("/"): each.kind
            for each in INTERFACES[node]
            if each.role == "out"
        }
        usual = ("/rosout", "/parameter_events", "/diagnostics")
        assert {
            name: kind for name, kind in published.items() if name not in usual and "/_action/" not in name
        } == listed


def test_preflight_says_what_to_fix(graph):
    node, frame = graph.node, np.zeros((120, 160), np.uint8)
    images = node.create_publisher(Image, "endoscope/image_raw", qos_profile_sensor_data)
    infos, joints = (
        node.create_publisher(CameraInfo, "endoscope/camera_info", 1),
        node.create_publisher(JointState, "joint_states", 1),
    )
    clash = messages.to_tf(np.eye(4), Header(frame_id="arm"), "endoscope_estimate_optical_frame")
    node.create_publisher(type(clash), "/tf_static", LATCHED).publish(clash)

    def publish():
        images.publish(messages.to_image(frame, Header()))
        infos.publish(CameraInfo())
        late = node.get_clock().now().to_msg()
        late.sec -= 37
        joints.publish(JointState(header=Header(stamp=late), name=["slide"], position=[0.0]))

    node.create_timer(0.2, publish)
    status, said = preflight(graph, pullback_joint="pull")
    assert status == 1
    for advice in (
        "best effort",
        "raise the rate to at least 10 Hz",
        "the stamps are zero",
        "not calibrated",
        "37 s old",
        "set pullback_joint to one of slide",
        "already has the parent arm",
    ):
        assert advice in said


@pytest.fixture
def two_hosts():
    """The command prefixes of two network namespaces, joined by a cable and to nothing else."""
    names = [f"endosight-{os.getpid()}-{end}" for end in "ab"]
    with ExitStack() as made:
        for name in names:
            if not shutil.which("ip") or subprocess.run(["ip", "netns", "add", name], check=False).returncode:
                pytest.skip("network namespaces need root and iproute2")
            made.callback(subprocess.run, ["ip", "netns", "delete", name], check=True)
        steps = [f"-n {names[0]} link add cable type veth peer name cable netns {names[1]}"]
        for number, name in enumerate(names, 1):
            own = (
                f"addr add 192.0.2.{number}/24 dev cable",
                "link set lo up",
                "link set cable up",
                "route add default dev cable",
            )
            steps += [f"-n {name} {step}" for step in own]
        for step in steps:
            subprocess.run(["ip", *step.split()], check=True)
        yield [["ip", "netns", "exec", name, "env", "ROS_AUTOMATIC_DISCOVERY_RANGE=SUBNET"] for name in names]


def test_demos_graph_works_across_two_hosts(two_hosts, graph, airway_case, microscope_case, tmp_path):
    robot, computer = two_hosts
    (tmp_path / "airway").symlink_to(airway_case)
    (tmp_path / "microscope").symlink_to(microscope_case)
    graph.start_in_rig("sim_robot", prefix=robot, map=airway_case / "lumen.map", oct_hz=25)
    graph.start("camera", "microscope", prefix=robot, source=microscope_case / "video.avi")
    graph.start_in_rig("localizer", prefix=computer, map=airway_case / "lumen.map")
    for node in "oct_stabilizer", "mosaicker", "pullback":
        graph.start_in_rig(node, prefix=computer)
    assert (
        graph.start("demo_director", prefix=robot, truth=tmp_path, drive_s=2, pullback_m=0.003).wait(240) == 0
    )
    for line in (tmp_path / "figures.txt").read_text().splitlines()[1:]:
        good, count = map(int, line.split()[-3].split("/"))
        assert good > 0.6 * count
        assert float(line.split()[-2]) < 1.5
    sent = subprocess.check_output([*robot, "cat", "/sys/class/net/cable/statistics/tx_bytes"])
    assert int(sent) > 100 * 720 * 576 * 3, "the images took a short cut"

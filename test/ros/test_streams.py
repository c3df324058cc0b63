"""How the pipeline nodes bear overload, bad stamps, bad frames and cameras that stop."""

import socket
import subprocess
import sys
import time
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from rclpy.time import Time
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from endosight.io.frames import open_frames
from endosight.io.messages import seconds
from endosight_nodes import messages
from endosight_ros.msg import MosaicStatus, OctWarp


def at(stamp_s):
    return Header(stamp=Time(seconds=stamp_s).to_msg())


def connect(graph, kind, topic):
    publisher = graph.node.create_publisher(kind, topic, 500)
    graph.wait(publisher.get_subscription_count)
    graph.spin(0.5)
    return publisher


def test_overloaded_node_takes_the_newest_frame_and_counts_every_drop(graph, microscope_case):
    statuses = graph.listen(MosaicStatus, "microscope/status")
    graph.start("mosaicker", method="sift")
    frames = [frame for frame, _ in open_frames(microscope_case / "video.avi")]
    camera, sent_s = connect(graph, Image, "microscope/image_raw"), []
    for frame in frames + frames[::-1]:
        sent_s.append(time.time())
        camera.publish(messages.to_image(frame, at(sent_s[-1])))
        time.sleep(0.01)
    graph.wait(lambda: statuses and seconds(statuses[-1].header.stamp) > sent_s[-1] - 1e-3)
    _, values = graph.report("mosaicker")
    assert len(statuses) == int(values["frames"]) < 150
    assert int(values["dropped_frames"]) == 200 - len(statuses)


def test_bad_stamps_and_frames_change_no_result_and_are_named(graph, oct_case, oct_result):
    warps, scans = graph.listen(OctWarp, "oct/warp"), iter(tifffile.imread(oct_case / "scan.tif"))
    graph.start("oct_stabilizer")
    camera = connect(graph, CompressedImage, "oct/image_raw/compressed")

    def send(stamp_s, scan=None):
        data = cv2.imencode(".png", next(scans) if scan is None else scan)[1].tobytes()
        camera.publish(CompressedImage(header=at(stamp_s), format="png", data=data))

    send(1000)
    for stamp_s, words in (1000, "stamps repeat"), (999.9, "go backwards"), (0, "stamps are zero"):
        graph.report("oct_stabilizer")
        graph.spin(0.4)
        send(stamp_s)
        graph.report("oct_stabilizer", words)
    send(1001, np.zeros((256, 256), np.uint8))
    camera.publish(CompressedImage(header=at(1002), format="png", data=b"\x89PNG"))
    send(1003)
    graph.wait(lambda: len(warps) == 7)
    assert "frames changed" in warps[4].reason
    assert warps[5].reason == "not a readable picture"
    found_deg = np.degrees([warp.angles for warp in warps if warp.angles])
    np.testing.assert_allclose(found_deg, np.load(oct_result / "angles.npy")[:5], atol=1e-3)


def test_stream_that_stops_shows_in_diagnostics_and_resumes(graph, microscope_case):
    images = graph.listen(Image, "image_raw")
    jpeg = cv2.imencode(".jpg", cv2.imread(str(microscope_case / "mosaic.png"))[:240, :320])[1].tobytes()
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        camera = graph.start("camera", source=f"tcp://127.0.0.1:{server.getsockname()[1]}")
        for _ in range(2):
            with server.accept()[0] as stream:
                graph.report("camera", "publishing", lambda: stream.sendall(jpeg))
                status, _ = graph.report("camera", "no frame comes")
                assert status.level == status.WARN
        graph.stop(camera)
    assert (images[0].width, images[0].height, images[0].encoding, camera.returncode) == (320, 240, "bgr8", 0)


def test_example_engine_feeds_the_stabilizer(graph, oct_case, oct_result, tmp_path):
    np.save(tmp_path / "scan.npy", tifffile.imread(oct_case / "scan.tif")[:30])
    warps = graph.listen(OctWarp, "oct/warp")
    graph.start("oct_stabilizer")
    example = Path(__file__).parents[2] / "examples" / "oct_engine.py"
    subprocess.run([sys.executable, example, tmp_path / "scan.npy"], check=True, timeout=60)
    graph.wait(lambda: len(warps) == 30)
    np.testing.assert_allclose(
        np.degrees(warps[-1].angles), np.load(oct_result / "angles.npy")[29], atol=1e-3
    )


@pytest.mark.parametrize("node", ["mosaicker", "viewer"])
def test_ctrl_c_while_starting_ends_without_a_traceback(graph, node):
    process = graph.start(node, stderr=subprocess.PIPE)
    time.sleep(0.6)
    graph.stop(process)
    assert "Traceback" not in process.stderr.read()

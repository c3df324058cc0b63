"""Simulated recordings, the commands' results for them, and the folder of real data."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from endosight.threads import limit_threads

limit_threads(1)  # Threads that wait for each other crawl on a busy machine.

import cv2
import numpy as np
from rosbags.rosbag2 import StoragePlugin, Writer

from endosight.io.bags import COMPRESSED, IMAGE, typestore
from endosight.sim import cases

FRAMES = 100


@pytest.fixture(scope="session")
def endosight():
    """Runs the command, and checks its exit status."""

    def run(*words, status=0):
        command = [sys.executable, "-m", "endosight", *map(str, words)]
        done = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False)
        assert done.returncode == status, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def write_bag():
    """Writes frames by their topics at 25 a second, as another program would."""

    def write(folder, streams, storage="MCAP", start_s=1000):
        types = typestore().types
        with Writer(folder, version=9, storage_plugin=StoragePlugin[storage]) as bag:
            for topic, frames in streams.items():
                kind = COMPRESSED if topic.endswith("/compressed") else IMAGE
                connection = bag.add_connection(topic, kind, typestore=typestore())
                for index, frame in enumerate(frames):
                    time_ns = 10**9 * start_s + 40_000_000 * index
                    stamp = types["builtin_interfaces/msg/Time"](*divmod(time_ns, 10**9))
                    if kind == COMPRESSED:
                        fields = "png", cv2.imencode(".png", frame)[1].ravel()
                    else:
                        encoding = "mono8" if frame.ndim == 2 else "bgr8"
                        fields = *frame.shape[:2], encoding, 0, frame[0].nbytes, np.ravel(frame)
                    message = types[kind](types["std_msgs/msg/Header"](stamp, "camera"), *fields)
                    bag.write(connection, time_ns, typestore().serialize_cdr(message, kind))

    return write


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("ENDOSIGHT_DATA"):
        pytest.skip("set ENDOSIGHT_DATA to the folder of real data")
    return Path(os.environ["ENDOSIGHT_DATA"])


@pytest.fixture(scope="session")
def oct_case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("oct")
    cases.write_oct(folder, FRAMES, seed=3)
    return folder


@pytest.fixture(scope="session")
def pullback_case(tmp_path_factory, endosight):
    folder = tmp_path_factory.mktemp("pullback")
    cases.write_oct(folder, 160, seed=3, sliding_sheath=True)
    endosight("oct", "calibrate", folder / "ruler.tif", "-o", folder / "sheath.ref")
    return folder


@pytest.fixture(scope="session")
def airway_case(tmp_path_factory, endosight):
    folder = tmp_path_factory.mktemp("airway")
    # No patient of this seed is among the network's training data.
    cases.write_endoscopy(folder, "airway", 2 * FRAMES, seed=3)
    endosight("map", "build", folder / "lumen.nii.gz", "--organ", "airway", "-o", folder / "lumen.map")
    return folder


@pytest.fixture(scope="session")
def microscope_case(tmp_path_factory):
    folder = tmp_path_factory.mktemp("microscope")
    cases.write_microscope(folder, FRAMES, seed=3)
    return folder


@pytest.fixture(scope="session")
def oct_result(oct_case, endosight):
    endosight("oct", "stabilize", oct_case / "scan.tif", "-o", oct_case / "out")
    return oct_case / "out"


@pytest.fixture(scope="session")
def airway_result(airway_case, endosight):
    inputs = {"--map": "lumen.map", "--camera": "camera.yaml", "-o": "out"}
    endosight(
        "localize", airway_case / "video.avi", *(w for k, v in inputs.items() for w in (k, airway_case / v))
    )
    return airway_case / "out"


@pytest.fixture(scope="session")
def microscope_result(microscope_case, endosight):
    endosight("mosaic", microscope_case / "video.avi", "-o", microscope_case / "out")
    return microscope_case / "out"

"""Files as people really have them: each gives the clean file's result, or a message that names the cause."""

import json
import re
import signal
import subprocess
import sys
import time
from dataclasses import replace
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
import tifffile
import torch
from PIL import Image
from safetensors.torch import load_file, save_file

from endosight.errors import InputError
from endosight.io.calibration import read_camera
from endosight.io.frames import open_frames
from endosight.io.mosaics import read_transforms
from endosight.io.trajectories import read_trajectory
from endosight.io.volumes import Volume, write_volume
from endosight.layers import WEIGHTS
from endosight.localization.mapping.sources import build_map
from endosight.localization.settings import MapSettings
from endosight.mosaic.mosaicker import Mosaicker
from endosight.oct.nurd_net import NurdNet
from endosight.oct.views import cartesian
from endosight.oct.wall import wall_depths
from endosight.sim import oct
from endosight.sim.endoscopy import scope_camera

FRAMES = np.random.default_rng(0).integers(0, 256, (11, 32, 48, 3), np.uint8)


def read(path, **options):
    return np.array([frame for frame, _ in open_frames(path, **options)])


def save(folder, names, frames=FRAMES):
    for name, frame in zip(names, frames, strict=False):
        cv2.imwrite(str(folder / name), frame)


@pytest.mark.parametrize(
    "name", [lambda n: f"Bild é {n + 1}.PNG", lambda n: f"{n / 4}.png"], ids=["counted", "timed"]
)
def test_folder_gives_its_series_in_order_without_alpha_or_stray_pictures(tmp_path, name):
    save(tmp_path, map(name, range(11)), [cv2.cvtColor(frame, cv2.COLOR_BGR2BGRA) for frame in FRAMES])
    save(tmp_path, ["mask.png", "thumbnail.jpg"])
    (tmp_path / "old.png").mkdir()
    np.testing.assert_array_equal(read(tmp_path), FRAMES)
    assert open_frames(tmp_path).note.endswith("left out: 2.")


@pytest.mark.parametrize(
    "names", [["l1.png", "l2.png", "r1.png", "r2.png"], ["1.png", "2.png", "1.jpg", "2.jpg"]]
)
def test_folder_with_two_series_is_refused(tmp_path, names):
    save(tmp_path, names)
    with pytest.raises(InputError, match="several series"):
        read(tmp_path)


@pytest.mark.parametrize("suffix", ["jpg", "png", "bmp", "tif"])
def test_picture_that_is_cut_short_is_refused(tmp_path, suffix):
    save(tmp_path, [f"1.{suffix}"], [cv2.resize(FRAMES[0], (300, 200))])
    [path] = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[: 2 * path.stat().st_size // 3])
    with pytest.raises(InputError, match="not a readable picture"):
        read(tmp_path)


@pytest.mark.parametrize("name", ["a 100% é.mkv", "a:b.mp4"])
def test_variable_frame_rate_keeps_its_times_and_a_cut_file_is_refused(tmp_path, name):
    times_ms, path = np.cumsum([0, *[40, 120, 33] * 20]), tmp_path / name
    with av.open(str(path), "w", options={"movflags": "faststart"} if name.endswith("mp4") else {}) as file:
        stream = file.add_stream("mpeg4", 25, width=48, height=32, time_base=Fraction(1, 1000))
        for index, time_ms in enumerate(times_ms.tolist()):
            frame = av.VideoFrame.from_ndarray(FRAMES[index % 11], format="bgr24")
            frame.pts, frame.time_base = time_ms, Fraction(1, 1000)
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    assert [time_s for _, time_s in open_frames(path)] == pytest.approx(times_ms / 1000)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"cut short|not a readable"):
        read(path)


@pytest.mark.parametrize("bits", [10, 12, 16])
def test_frames_of_any_bit_depth_give_the_same_mosaic(microscope_case, bits):
    frames = read(microscope_case / "video.avi")[:8]
    deep = np.rint(frames * ((2**bits - 1) / 255)).astype(np.uint16)
    poses = [
        [mosaicker.process(frame, 0).mosaic_from_frame for frame in stack]
        for mosaicker, stack in ((Mosaicker(), frames), (Mosaicker(), deep))
    ]
    np.testing.assert_array_equal(*poses)


def test_frames_past_the_limit_are_refused_by_their_header(tmp_path):
    (tmp_path / "folder").mkdir()
    Image.new("1", (9000, 9000)).save(tmp_path / "folder" / "1.png")
    tifffile.imwrite(tmp_path / "stack.tif", shape=(40_000, 40_000), dtype=np.uint8)
    np.lib.format.open_memmap(tmp_path / "stack.npy", "w+", np.uint8, (1, 40_000, 40_000))
    for name in "folder", "stack.tif", "stack.npy":
        with pytest.raises(InputError, match=f"{name}.*limit of 8192"):
            read(tmp_path / name)


@pytest.mark.parametrize("storage", ["MCAP", "SQLITE3"])
def test_bag_gives_its_frames_and_stamps_and_asks_which_of_several_topics(write_bag, tmp_path, storage):
    write_bag(tmp_path / "bag", {"/left/image": FRAMES, "/right/image/compressed": FRAMES[::-1]}, storage)
    with pytest.raises(InputError, match="--topic: /left/image, /right/image/compressed"):
        read(tmp_path / "bag")
    np.testing.assert_array_equal(read(tmp_path / "bag", topic="/right/image"), FRAMES[::-1])
    [part] = (path for path in (tmp_path / "bag").iterdir() if path.suffix != ".yaml")
    stamps_s = [stamp_s for _, stamp_s in open_frames(part, topic="left/image")]
    assert stamps_s == pytest.approx(1000 + np.arange(11) / 25, abs=1e-6)
    part.write_bytes(part.read_bytes()[:3000])
    with pytest.raises(InputError, match="not a readable rosbag2"):
        read(tmp_path / "bag", topic="/left/image")


def test_bag_that_ends_anywhere_gives_its_first_frames(write_bag, tmp_path):
    frames = np.random.default_rng(0).integers(0, 256, (12, 600, 600), np.uint8)
    write_bag(tmp_path / "bag", {"/image": frames})
    whole, counts = (tmp_path / "bag" / "bag.mcap").read_bytes(), []
    for size in *np.random.default_rng(0).integers(1_200_000, len(whole), 6), len(whole) - 1, len(whole) - 40:
        (tmp_path / "cut.mcap").write_bytes(whole[:size])
        found = read(tmp_path / "cut.mcap")
        np.testing.assert_array_equal(found, frames[: len(found)])
        counts.append(size / 360_000 - len(found))
    assert max(counts) < 3.1


def write_opencv(path, camera, **more):
    storage = cv2.FileStorage(str(path), cv2.FILE_STORAGE_WRITE)
    entries = {"image_width": camera.width, "image_height": camera.height, "camera_matrix": camera.matrix}
    for key, value in (entries | {"distortion_coefficients": camera.distortion[:, None]} | more).items():
        storage.write(key, value)
    storage.release()


def test_opencv_calibration_gives_the_same_camera_or_asks_for_its_model(tmp_path):
    path, fisheye = tmp_path / "camera.yml", scope_camera()
    plain = replace(fisheye, model="plumb_bob", distortion=np.array([-0.3, 0.1, 1e-5, 0, 0]))
    for camera, more in (plain, {}), (fisheye, {"fisheye_model": 1}):
        write_opencv(path, camera, **more)
        np.testing.assert_equal(vars(read_camera(path)), vars(camera))
    path.write_text(re.sub(r"%YAML.*", "%YAML:1.0", path.read_text()), "utf-8-sig", newline="\r\n")
    np.testing.assert_equal(vars(read_camera(path)), vars(fisheye))
    for camera, cause in (
        (fisheye, "add distortion_model"),
        (replace(plain, matrix=plain.matrix.T.copy()), "row by row"),
    ):
        write_opencv(path, camera)
        with pytest.raises(InputError, match=cause):
            read_camera(path)


@pytest.mark.parametrize(
    "text",
    [
        "t,x,y,z,qx,qy,qz,qw\n1.5,0.25,0,0,0,0,0,1\n,,,,,,,\n",
        "1,5;0,25;0;0;0;0;0;1\n",
        "1,5\t2,5E-01\t0\t0\t0\t0\t0\t1\n",
        "1.5, 0.25, 0, 0, 0, 0, 0, 1\n",
    ],
)
def test_trajectory_survives_a_spreadsheet(tmp_path, text):
    (tmp_path / "start.csv").write_text(text)
    [(stamp_s, pose)] = read_trajectory(tmp_path / "start.csv")
    assert (stamp_s, *pose[:3, 3]) == (1.5, 0.25, 0, 0)


def test_mask_with_several_labels_that_touches_the_edge_needs_its_label(tmp_path):
    x, y, _ = np.indices((40, 40, 60))
    labels = (np.hypot(x - 14, y - 20) < 8) * 3 + (np.hypot(x - 32, y - 20) < 4) * 7
    write_volume(
        tmp_path / "mask.nrrd", Volume.upright(labels.astype(np.uint8), np.zeros(3), np.full(3, 1e-3))
    )
    with pytest.raises(InputError, match="labels 3, 7; choose one with --label"):
        build_map(tmp_path / "mask.nrrd", "airway")
    line = build_map(tmp_path / "mask.nrrd", "airway", MapSettings(label=3)).lumen.centre_line
    assert np.median(line.radius_m) == pytest.approx(0.008, abs=4e-4)
    assert np.median(line.points_m[:, :2], axis=0) == pytest.approx((0.014, 0.02), abs=5e-4)


def test_damaged_or_newer_weights_are_refused(tmp_path):
    tensors, path = load_file(WEIGHTS / "nurd.safetensors"), tmp_path / "weights"
    faults = {
        "newer Endosight": lambda: save_file(tensors, path, {"version": "2"}),
        "not finite": lambda: save_file(tensors | {"merge.weight": tensors["merge.weight"] / 0}, path),
        "not a readable": lambda: torch.save(tensors, path),
    }
    for cause, write in faults.items():
        write()
        with pytest.raises(InputError, match=cause):
            NurdNet.load(str(path))


@pytest.mark.parametrize("seam_deg", [0, 37])
def test_cross_section_has_no_wedge_at_the_seam(seam_deg):
    section = cartesian(np.full((500, 300), 200, np.uint8), 512, seam_deg)
    radius = np.hypot(*(np.indices(section.shape) - 255.5))
    assert (section[(radius > 2) & (radius < 254)] == 200).all()


def test_wall_is_found_where_it_lies_and_nowhere_else():
    angles = np.arange(512) * 2 * np.pi / 512
    wall = np.where(angles < 5, 0.45 + 0.2 * np.sin(angles), 2)
    scan = oct.Catheter(np.random.default_rng(0), 600).scan(angles, wall, 0)
    scan[412:440, 120:128] = 255  # A guide wire.
    found, true = wall_depths(scan, 0.15), wall.reshape(128, 4).mean(axis=1)
    assert np.isnan(found[true == 2]).all()
    np.testing.assert_allclose(found[:101], true[:101], atol=0.01)


def test_ctrl_c_saves_the_mosaic_so_far_and_leaves_a_whole_one_alone(microscope_case, tmp_path):
    frames, out = tmp_path / "frames", tmp_path / "out"
    frames.mkdir()
    out.mkdir()
    save(tmp_path, ["frame.png"], read(microscope_case / "video.avi"))
    for index in range(3000):
        (frames / f"{index}.png").symlink_to(tmp_path / "frame.png")
    (out / "mosaic.png").write_text("earlier")
    words = sys.executable, "-m", "endosight", "mosaic", frames, "-o", out, "--force"
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as process:
        while len(list(out.iterdir())) < 2 and process.poll() is None:
            time.sleep(0.1)
        time.sleep(0.5)
        process.send_signal(signal.SIGINT)
        [said] = process.communicate(timeout=120)[1].splitlines()
    [saved] = out.glob("interrupted-*")
    assert (process.returncode, said.startswith("Interrupted"), (out / "mosaic.png").read_text()) == (
        130,
        True,
        "earlier",
    )
    assert (
        0 < len(read_transforms(saved)) == json.loads((saved / "summary.json").read_text())["frames"] < 3000
    )

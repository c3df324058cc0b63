import cv2
import numpy as np
import pytest
import tifffile
from scipy.spatial.transform import Rotation

from endosight.errors import InputError
from endosight.io.calibration import read_camera, write_camera
from endosight.io.frames import open_frames
from endosight.io.output import staged
from endosight.io.trajectories import read_trajectory, write_trajectory
from endosight.io.video import write_video
from endosight.poses import make_pose
from endosight.sim.endoscopy import scope_camera

STACK = np.random.default_rng(0).integers(0, 60000, (12, 32, 48)).astype(np.uint16)


def read(path):
    return np.array([frame for frame, _ in open_frames(path)])


def test_every_container_gives_the_same_frames(tmp_path):
    folder = tmp_path / "scän 1"
    folder.mkdir()
    for index, frame in enumerate(STACK, 1):
        cv2.imwrite(str(folder / f"{index}.PNG"), frame)
    (folder / "notes.txt").write_text("stray")
    (folder / "._1.png").write_text("left by macOS")
    tifffile.imwrite(tmp_path / "stack.TIFF", STACK, byteorder=">", compression="zlib")
    np.save(tmp_path / "stack.npy", STACK.astype(">u2"))
    for path in folder, tmp_path / "stack.TIFF", tmp_path / "stack.npy":
        np.testing.assert_array_equal(read(path), STACK, strict=True)


def test_colour_is_bgr_from_video_and_tiff(tmp_path):
    bgr = np.full((5, 32, 48, 3), (30, 90, 200), np.uint8)
    write_video(tmp_path / "video.avi", bgr, 20)
    tifffile.imwrite(tmp_path / "stack.tif", bgr[..., ::-1])
    np.testing.assert_allclose(read(tmp_path / "video.avi"), bgr, atol=3)
    np.testing.assert_array_equal(read(tmp_path / "stack.tif"), bgr)
    assert [time_s for _, time_s in open_frames(tmp_path / "video.avi")] == pytest.approx(np.arange(5) / 20)


@pytest.mark.parametrize("name", ["stack.tif", "stack.npy", "video.avi"])
def test_truncated_recording_is_not_taken_for_a_short_one(tmp_path, name):
    writers = {
        "stack.tif": tifffile.imwrite,
        "stack.npy": np.save,
        "video.avi": lambda path, stack: write_video(path, np.uint8(stack[..., None].repeat(3, 3)), 25),
    }
    path = tmp_path / name
    writers[name](path, STACK.repeat(4, axis=0))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=name):
        read(path)


def test_trajectory_survives_windows(tmp_path):
    path, pose = tmp_path / "start.tum", make_pose([0.1, -0.2, 0.3], Rotation.from_rotvec([0.1, 2, -1]))
    write_trajectory(path, [(1.5, pose)])
    path.write_text("# t x y z\n\n" + path.read_text().replace(" ", "\t"), "utf-8-sig", newline="\r\n")
    [(stamp_s, found)] = read_trajectory(path)
    assert stamp_s == 1.5
    np.testing.assert_allclose(found, pose, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing\n", "no pose"),
        ("0 1 2 3\n", "line 1: expected eight"),
        ("\n0,0,1,0,0,0,0,0,1\n", "line 2: expected eight"),
        ("t x y z qw qx qy qz\n0 0 0 0 1 0 0 0", "line 1: expected eight"),
        ("0 0 0 0 0 0 0 0\n", "unit quaternion"),
    ],
)
def test_bad_trajectory_names_the_cause(tmp_path, text, cause):
    (tmp_path / "start.tum").write_text(text)
    with pytest.raises(InputError, match=cause):
        list(read_trajectory(tmp_path / "start.tum"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_calibration_survives_windows(tmp_path, encoding):
    path = tmp_path / "camera.yaml"
    write_camera(path, scope_camera())
    path.write_text(path.read_text(), encoding, newline="\r\n")
    np.testing.assert_equal(vars(read_camera(path)), vars(scope_camera()))


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("image_width", "width", "lacks 'image_width'"),
        ("133.12", "0", "not calibrated"),
        ("equidistant", "pinhole", "distortion model"),
        ("equidistant", "rational_polynomial", "takes 8 coefficients"),
    ],
)
def test_bad_calibration_names_the_cause(tmp_path, old, new, cause):
    path = tmp_path / "camera.yaml"
    write_camera(path, scope_camera())
    path.write_text(path.read_text().replace(old, new))
    with pytest.raises(InputError, match=f"camera.yaml: .*{cause}"):
        read_camera(path)


def test_failed_work_leaves_earlier_results_alone(tmp_path):
    (tmp_path / "result").write_text("earlier")

    def fail_midway():
        with staged(tmp_path, ["result"], force=True) as scratch:
            (scratch / "result").write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_midway()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"result": "earlier"}

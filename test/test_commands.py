import json
import re
import shutil

import cv2
import numpy as np
import pytest
import tifffile
from safetensors.torch import load_file

from endosight import evaluation
from endosight.io.mosaics import read_transforms
from endosight.io.trajectories import read_trajectory
from endosight.localization.depth_net import DepthNet
from endosight.localization.evaluation import paired, trajectory_figures
from endosight.localization.isd_net import IsdNet
from endosight.oct.resample import sample
from endosight.report.page import write_report


def summary(folder):
    return json.loads((folder / "summary.json").read_text())


def test_stabilize_writes_true_angles_and_the_stack_that_they_give(oct_case, oct_result):
    angles, truth = np.load(oct_result / "angles.npy"), np.load(oct_case / "truth.npy")
    assert angles.dtype == np.float32
    assert np.degrees(evaluation.angle_error_rad(*np.radians([angles[20:], truth[20:]]))) < 0.6

    raw, stabilized = tifffile.imread(oct_case / "scan.tif"), tifffile.imread(oct_result / "stabilized.tif")
    assert (stabilized.shape, stabilized.dtype) == (raw.shape, raw.dtype)
    retaken = sample(stabilized[70], angles[70].astype(float) * 512 / 360)
    assert np.corrcoef(retaken.ravel(), raw[70].ravel())[0, 1] > 0.98
    assert summary(oct_result)["frames"] == summary(oct_result)["anchored_frames"] == len(raw)


def test_localize_writes_the_true_trajectory(airway_case, airway_result):
    found, true = (
        dict(read_trajectory(p)) for p in (airway_result / "trajectory.tum", airway_case / "truth.tum")
    )
    assert min(found) < 2
    assert list(found) == list(true)[-len(found) :]
    figures = trajectory_figures(*paired(found.items(), true.items()))
    assert figures["ate_mm"] < 0.7


def test_evaluate_prints_the_errors_of_a_trajectory(endosight, airway_case, airway_result):
    files = airway_result / "trajectory.tum", airway_case / "truth.tum"
    lines = endosight(
        "evaluate", "trajectory", *files, "--map", airway_case / "lumen.map"
    ).stdout.splitlines()
    figures = {name: float(value) for name, value in map(str.split, lines[1:])}
    assert 0 < figures["aligned_ate_mm"] < figures["ate_mm"] < 0.7
    assert figures["first_segment_pct"] == 100


def test_mosaic_writes_a_picture_that_its_transforms_lead_into(microscope_case, microscope_result):
    found, true = read_transforms(microscope_result), read_transforms(microscope_case)
    assert list(found) == list(true)
    poses = (np.array([*transforms.values()]) for transforms in (found, true))
    assert evaluation.placement_error_px(*poses, (576, 720)) < 0.4

    ours, theirs = (
        cv2.warpPerspective(cv2.imread(str(folder / "mosaic.png")), np.linalg.inv(pose), (720, 576))[
            50:-50, 50:-50
        ]
        for folder, pose in ((microscope_result, found[50]), (microscope_case, true[50]))
    )
    lamp = ours.mean() / theirs.mean()
    assert lamp == pytest.approx(1, abs=0.08)
    assert np.abs(ours / lamp - theirs).mean() < 5


@pytest.mark.parametrize("command", [("oct", "stabilize"), ("mosaic",), ("map", "build", "--organ", "colon")])
@pytest.mark.parametrize(
    ("content", "cause"), [(None, "no such file"), (b"", "empty"), (b"words, words", "not a readable")]
)
def test_bad_input_gets_one_line_and_leaves_nothing(endosight, tmp_path, command, content, cause):
    path = tmp_path / {"oct": "[b]scan.tif", "mosaic": "video.mp4", "map": "mask.nii.gz"}[command[0]]
    if content is not None:
        path.write_bytes(content)
    [line] = endosight(*command, path, "-o", tmp_path / "new" / "out", status=1).stderr.splitlines()
    assert str(path) in line
    assert cause in line
    assert set(tmp_path.iterdir()) <= {path}


def test_bad_frame_midway_leaves_nothing(endosight, oct_case, tmp_path):
    (tmp_path / "frames").mkdir()
    for index in range(3):
        cv2.imwrite(
            str(tmp_path / "frames" / f"{index}.png"), tifffile.imread(oct_case / "scan.tif", key=index)
        )
    (tmp_path / "frames" / "3.png").write_bytes((tmp_path / "frames" / "2.png").read_bytes()[:5000])
    done = endosight("oct", "stabilize", tmp_path / "frames", "-o", tmp_path / "out", status=1)
    assert done.stderr == f"endosight: {tmp_path / 'frames' / '3.png'}: not a readable picture\n"
    assert [path.name for path in tmp_path.iterdir()] == ["frames"]


def test_result_is_replaced_only_by_force_and_other_files_stay(endosight, oct_case, oct_result, tmp_path):
    out = shutil.copytree(oct_result, tmp_path / "out")
    (out / "notes.txt").write_text("mine")
    words = "oct", "stabilize", oct_case / "scan.tif", "-o", out, "--mode", "pullback"
    assert "--force" in endosight(*words, status=1).stderr
    assert summary(out)["settings"]["mode"] == "robotic"
    endosight(*words, "--force")
    assert summary(out)["settings"]["mode"] == "pullback"
    assert (out / "notes.txt").read_text() == "mine"


def test_setting_out_of_range_is_named(endosight, tmp_path):
    done = endosight("mosaic", "video.avi", "-o", tmp_path, "--max-step", "7", status=1)
    assert done.stderr == "endosight: max_step: input should be less than or equal to 0.5\n"


@pytest.mark.parametrize("scene", ["oct", "colon", "microscope"])
def test_simulation_depends_on_its_seed_alone(endosight, tmp_path, scene):
    def simulate(name, seed):
        endosight("simulate", scene, "-o", tmp_path / name, "--frames", 3, "--seed", seed)
        return {path.name: path.read_bytes() for path in (tmp_path / name).iterdir()}

    assert simulate("a", 1) == simulate("b", 1) != simulate("c", 2)


def test_training_learns_and_writes_loadable_weights(endosight, tmp_path):
    done = endosight("train", "depth", "-o", tmp_path / "depth.safetensors", "--steps", 40)
    DepthNet().load_state_dict(load_file(tmp_path / "depth.safetensors"))
    assert float(done.stdout.split()[-1]) < 0.2  # A constant depth errs by about 0.35.


def test_isd_training_learns_and_writes_loadable_weights(endosight, tmp_path):
    done = endosight("train", "isd", "-o", tmp_path / "isd.safetensors", "--steps", 80, "--batch-size", 32)
    IsdNet().load_state_dict(load_file(tmp_path / "isd.safetensors"))
    assert float(re.search(r"([\d.]+)%", done.stdout)[1]) < 90  # Chance is 97 %, and runs give about 80 %.


def test_depth_adapted_to_a_video_still_localizes_it(endosight, airway_case, tmp_path):
    video, camera, weights = (
        airway_case / "video.avi",
        airway_case / "camera.yaml",
        tmp_path / "own.safetensors",
    )
    done = endosight("train", "depth", "--video", video, "--camera", camera, "-o", weights, "--steps", 40)
    assert float(done.stdout.split()[-1]) < 1
    options = "--map", airway_case / "lumen.map", "--camera", camera, "--depth-weights", weights
    endosight("localize", video, *options, "-o", tmp_path)
    poses = paired(read_trajectory(tmp_path / "trajectory.tum"), read_trajectory(airway_case / "truth.tum"))
    assert trajectory_figures(*poses)["ate_mm"] < 1


def test_fine_tuning_on_a_users_scan_gives_weights_that_the_paper_method_takes(endosight, oct_case, tmp_path):
    weights, scan = tmp_path / "nurd.safetensors", oct_case / "scan.tif"
    done = endosight("train", "nurd", "-o", weights, "--fine-tune", "--scan", scan, "--steps", 40)
    assert float(done.stdout.split()[-1]) < 1
    endosight("oct", "stabilize", scan, "-o", tmp_path / "out", "--method", "paper", "--weights", weights)
    assert summary(tmp_path / "out")["after"]["local_fluctuation_deg"] < 3


def test_networks_adapted_to_a_video_run_the_paper_method(
    endosight, microscope_case, microscope_result, tmp_path
):
    video, detector = microscope_case / "video.avi", tmp_path / "keypoints.safetensors"
    options = "--fine-tune", "--tissue", microscope_case / "mosaic.png", "--steps", 40
    endosight("train", "keypoints", "-o", detector, *options)
    endosight("train", "matcher", "-o", tmp_path / "matcher.safetensors", "--keypoints", detector, *options)
    endosight("mosaic", video, "-o", tmp_path, "--method", "paper", "--weights", tmp_path)
    said = endosight(
        "evaluate", "mosaic", video, microscope_result, tmp_path, "--truth", microscope_case
    ).stdout
    default, paper = map(float, re.findall(r"rms_px +(\S+)", said))
    assert default < paper < 3
    assert min(map(float, re.findall(r"ssim +(\S+)", said))) > 0.8


def test_text_in_a_report_stays_text(tmp_path):
    write_report(tmp_path, "Title", {"reasons": {"<script>": 1}, "settings": {"name": "<script>"}}, {})
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page
    assert page.count("&lt;script&gt;") == 2

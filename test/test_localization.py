import math
from dataclasses import astuple, replace

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from endosight.camera import Camera
from endosight.errors import InputError
from endosight.io.calibration import read_camera
from endosight.io.frames import open_frames
from endosight.io.trajectories import read_trajectory
from endosight.localization.alignment import Points, align
from endosight.localization.belief import Belief, spread
from endosight.localization.depth import Depth
from endosight.localization.evaluation import paired, trajectory_figures
from endosight.localization.localizer import Localizer
from endosight.localization.lumen_map import LumenMap
from endosight.localization.paper import PaperMethod
from endosight.localization.previews import WIDTH_PX, Previews
from endosight.localization.settings import LocalizationSettings
from endosight.localization.view import grid_rays
from endosight.localization.virtual import cast
from endosight.poses import make_pose, nudge
from endosight.sim import endoscopy
from endosight.sim.anatomy import make_anatomy

MATRIX = np.array([[190, 0, 162], [0, 188, 118], [0, 0, 1.0]])
LENSES = {
    "plumb_bob": [-0.2, 0.04, 0.001, -0.001, 0],
    "rational_polynomial": [0.1, 0.01, 0, 0, 0, 0.3, 0.02, 0],
    "equidistant": [0.03, -0.01, 0, 0],
}


@pytest.fixture(scope="module")
def lumen(airway_case):
    return LumenMap.load(airway_case / "lumen.map")


@pytest.fixture(scope="module")
def camera(airway_case):
    return read_camera(airway_case / "camera.yaml")


@pytest.fixture(scope="module")
def truth(airway_case):
    return np.array([pose for _, pose in read_trajectory(airway_case / "truth.tum")])


@pytest.fixture(scope="module")
def frames(airway_case):
    return [frame for frame, _ in open_frames(airway_case / "video.avi")]


def localize(lumen, camera, frames, start=None, insertion_m=None, **settings):
    localizer = Localizer(lumen, LocalizationSettings(**settings))
    if start is not None:
        localizer.start_at(start)
    localizer.calibrate(camera)  # After the hint, as in the node.
    return [
        localizer.process(frame, index / 25, np.nan if insertion_m is None else insertion_m[index])
        for index, frame in enumerate(frames)
    ]


def errors_mm(fixes, truth):
    """NaN where there is no pose."""
    found = [fix.track.ct_from_camera[:3, 3] if fix.track else [np.nan] * 3 for fix in fixes]
    return 1000 * np.linalg.norm(found - np.array(truth)[: len(fixes), :3, 3], axis=1)


def assert_found(fixes, truth, within_mm=1.2, by_frame=30):
    errors = errors_mm(fixes, truth)
    assert np.isfinite(errors[by_frame:]).all()
    assert np.nanmax(errors) < within_mm


@pytest.mark.parametrize("model", LENSES)
def test_every_lens_model_tracks(lumen, truth, model):
    camera, poses = Camera(320, 240, MATRIX, model, np.array(LENSES[model])), truth[140:190]
    pixels = np.random.default_rng(0).uniform((60, 20), (260, 220), (50, 2))
    np.testing.assert_allclose(camera.project(camera.rays(pixels)), pixels, atol=0.1)
    video = endoscopy.film(np.random.default_rng(0), lumen, camera, poses)
    assert_found(localize(lumen, camera, video), poses)


def test_octagonal_field_off_the_middle_of_a_wide_frame_tracks(lumen, truth):
    camera, poses = Camera(320, 240, MATRIX, "equidistant", np.zeros(4)), truth[140:190]
    y, x = map(np.abs, np.ogrid[-118:122, -162:158])
    octagon = (np.maximum(x, y) < 100) & (x + y < 150)
    video = (
        frame * octagon[..., None] for frame in endoscopy.film(np.random.default_rng(0), lumen, camera, poses)
    )
    assert_found(localize(lumen, camera, video), poses)


def test_light_that_comes_on_slowly_does_not_narrow_the_view_for_good(lumen, camera, truth, frames):
    spot = cv2.circle(np.zeros((256, 256, 1), np.uint8), (128, 128), 60, 1, -1)
    fixes = localize(lumen, camera, [frame * spot for frame in frames[120:125]] + frames[125:180])
    assert_found(fixes, truth[120:], by_frame=40)
    assert fixes[-1].track.depth.half_angle_rad > 0.8


def test_colon_is_found_and_tracked():
    rng, camera = np.random.default_rng(5), endoscopy.scope_camera(192)
    lumen = LumenMap.from_mask(make_anatomy(rng, "colon"), "colon")
    poses = endoscopy.flight(rng, lumen, 80, 25)
    assert_found(localize(lumen, camera, endoscopy.film(rng, lumen, camera, poses)), poses, 3)


def test_calibration_of_another_resolution_serves(lumen, camera, truth, frames):
    large = [cv2.resize(frame, (1024, 1024)) for frame in frames[100:140]]
    assert_found(localize(lumen, camera, large), truth[100:])
    with pytest.raises(InputError, match="calibration is for 256 x 256"):
        localize(lumen, camera, [large[0][:700]])


def test_alignment_to_exact_depth_finds_the_pose_and_the_dilation(lumen, truth):
    pose, rays = truth[-1], grid_rays(1.0, 64)
    log_range = np.log(cast(lumen, pose, rays.reshape(-1, 3) * np.exp([-0.08, -0.08, 0]))).reshape(64, 64)
    depth = Depth(1.0, rays[..., 2] > np.cos(1.0), log_range - log_range.mean(), np.full((64, 64), 0.01))
    belief = Belief(nudge(pose, np.array([1e-3, -1e-3, 1e-3, 0.05, -0.04, 0])), 0, spread(3e-3, 0.2, 0.1))
    for _ in range(4):
        [fit] = align(lumen, Points.of(depth), [belief], 5)
        belief = replace(fit.belief, covariance=belief.covariance)
    np.testing.assert_array_less(belief.apart(Belief(pose, 0, None)), (2e-4, 0.02))
    assert belief.dilation == pytest.approx(0.08, abs=0.015)
    assert fit.agreement > 0.95


def test_predicted_depth_is_metric_and_overlays_the_frame(lumen, camera, truth, frames):
    track = localize(lumen, camera, frames[:20], truth[0])[-1].track
    rays = camera.grid_rays(WIDTH_PX).reshape(-1, 3)
    true_m = cast(lumen, truth[19], rays) * rays[:, 2]
    assert np.nanmedian(np.abs(Previews(lumen, camera).depth_m(track).ravel() / true_m - 1)) < 0.1


def test_covariance_matches_the_error_and_the_place_is_the_true_one(lumen, camera, truth, frames):
    tracks = [fix.track for fix in localize(lumen, camera, frames, truth[0])]
    offsets_m = [(track.ct_from_camera - pose)[:3, 3] for track, pose in zip(tracks, truth, strict=True)]
    squares = [e @ np.linalg.solve(t.covariance[:3, :3], e) for e, t in zip(offsets_m, tracks, strict=True)]
    assert 0.3 < np.mean(squares) < 6  # 3 is ideal.
    true = lumen.centre_line.locate(truth[-1][:3, 3])
    assert astuple(tracks[-1].place) == pytest.approx(astuple(true), abs=1e-3)


def test_no_pose_without_a_calibration(lumen, frames):
    fix = Localizer(lumen).process(frames[0], 0)
    assert (fix.state, fix.track) == ("searching", None)


def test_start_outside_the_lumen_is_refused(lumen, camera, truth):
    in_millimetres = truth[0] * [1, 1, 1, 1000]
    with pytest.raises(InputError, match="outside the lumen"):
        localize(lumen, camera, [], in_millimetres)


@pytest.mark.parametrize("frames_off", [30, 120])
def test_wrong_hint_is_overruled(lumen, camera, truth, frames, frames_off):
    assert_found(localize(lumen, camera, frames[140:], truth[140 - frames_off]), truth[140:], by_frame=45)


def test_video_of_no_lumen_gives_no_pose(lumen, camera, truth, microscope_case):
    video = [frame[:512, :512] for frame, _ in open_frames(microscope_case / "video.avi")][:40]
    assert all(fix.track is None for fix in localize(lumen, camera, video, truth[0]))


def test_another_patients_map_gives_no_pose_and_is_reported(camera, frames):
    other = LumenMap.from_mask(make_anatomy(np.random.default_rng(4), "airway"), "airway")
    fixes = localize(other, camera, frames)
    assert all(fix.track is None for fix in fixes)
    assert "another patient" in fixes[-1].reason


@pytest.mark.parametrize("level", [0, 120])
def test_tracking_resumes_soon_after_a_blind_spell(lumen, camera, truth, frames, level):
    blind = [np.where(frames[0] > 8, level, 0).astype(np.uint8)] * 15
    fixes = localize(lumen, camera, frames[100:140] + blind + frames[155:180])
    assert {fix.state for fix in fixes[40:55]} == {"lost"}
    assert_found(fixes[55:], truth[155:], by_frame=10)


def test_insertion_carries_the_pose_through_a_long_blind_spell(lumen, camera, truth, frames):
    """The scope stands still until it is blind, and there is no search afterwards."""
    order = [100] * 30 + list(range(100, 190))
    video = [frames[k] * (not 100 < k < 160) for k in order]
    insertion_m = [0.3 + lumen.centre_line.locate(truth[k][:3, 3]).distance_m for k in order]
    fixes = localize(lumen, camera, video, truth[100], insertion_m, relocate=False)
    assert_found(fixes[90:], truth[160:], by_frame=20)


def test_jump_to_another_place_gives_no_wrong_pose(lumen, camera, truth, frames):
    order = [*range(40), *range(150, 200)]
    assert_found(localize(lumen, camera, [frames[k] for k in order]), truth[order], by_frame=75)


def test_paper_method_finds_its_first_frame_and_follows(lumen, camera, truth, frames):
    assert_found(localize(lumen, camera, frames[150:190], method="paper"), truth[150:], 3, by_frame=0)


def test_paper_method_relocates_once_it_leaves_the_inscribed_circle(lumen, camera, truth, frames):
    astray = nudge(truth[150], np.r_[0.03, 0, 0, 0, 0, 0])
    localizer, gaps_m = Localizer(lumen), []
    localizer.calibrate(camera)
    for relocate in True, False:
        method = PaperMethod(lumen, LocalizationSettings(relocate=relocate))
        method.restart(Belief(astray, 0, None))
        found = method.step(localizer.perceive(frames[150]), 0.04, np.nan)
        gaps_m.append(math.dist(found.belief.position_m, truth[150][:3, 3]))
    assert gaps_m[0] < 3e-3 < 0.02 < gaps_m[1]


def test_trajectory_errors_of_a_scaled_and_turned_copy():
    true = np.array(
        [
            make_pose([0.01 * np.cos(t), 0.01 * np.sin(t), 0], Rotation.identity())
            for t in np.arange(8) * np.pi / 4
        ]
    )
    found = make_pose(np.zeros(3), Rotation.from_euler("z", 180, degrees=True)) @ (true * [1, 1, 1, 2])
    found[:, 3, 3] = 1
    figures = trajectory_figures(*paired(enumerate(found), [*enumerate(true), (0.5, np.eye(4))]))
    expected = {
        "ate_mm": 30,
        "aligned_ate_mm": 0,
        "rotation_deg": 180,
        "rpe_mm": 20 * np.sin(np.pi / 8),
        "rpe_deg": 0,
        "worst_mm": 30,
    }
    assert figures == pytest.approx(expected, abs=1e-6)

import cv2
import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from endosight.camera import Camera
from endosight.errors import InputError
from endosight.evaluation import position_error_m
from endosight.io.calibration import read_camera
from endosight.io.frames import open_frames
from endosight.io.trajectories import read_trajectory
from endosight.localization.alignment import align
from endosight.localization.belief import Belief, spread
from endosight.localization.depth import Depth
from endosight.localization.localizer import Localizer
from endosight.localization.lumen_map import LumenMap
from endosight.localization.previews import WIDTH_PX, Previews
from endosight.localization.view import grid_rays
from endosight.localization.virtual import cast
from endosight.poses import nudge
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


def localize(lumen, camera, start, frames):
    localizer = Localizer(lumen)
    localizer.calibrate(camera)
    if start is not None:
        localizer.start_at(start)
    return [localizer.process(frame, index / 25) for index, frame in enumerate(frames)]


def error_mm(fixes, truth):
    return 1000 * position_error_m(np.array([fix.track.ct_from_camera for fix in fixes]), truth[: len(fixes)])


@pytest.mark.parametrize("model", LENSES)
def test_every_lens_model_tracks(lumen, truth, model):
    camera, poses = Camera(320, 240, MATRIX, model, np.array(LENSES[model])), truth[140:180]
    pixels = np.random.default_rng(0).uniform((60, 20), (260, 220), (50, 2))
    np.testing.assert_allclose(camera.project(camera.rays(pixels)), pixels, atol=0.1)
    video = endoscopy.film(np.random.default_rng(0), lumen, camera, poses)
    assert error_mm(localize(lumen, camera, poses[0], video), poses) < 1.5


def test_colon_is_tracked():
    rng = np.random.default_rng(5)
    anatomy, camera = make_anatomy(rng, "colon"), endoscopy.scope_camera(192)
    lumen = LumenMap.from_mask(anatomy.mask, "colon")
    poses = endoscopy.flight(rng, anatomy, lumen, 80, 25)
    assert error_mm(localize(lumen, camera, poses[0], endoscopy.film(rng, lumen, camera, poses)), poses) < 3


def test_calibration_of_another_resolution_serves(lumen, camera, truth, frames):
    large = [cv2.resize(frame, (1024, 1024)) for frame in frames[:40]]
    assert error_mm(localize(lumen, camera, truth[0], large), truth) < 1.5
    with pytest.raises(InputError, match="calibration is for 256 x 256"):
        localize(lumen, camera, truth[0], [large[0][:700]])


def test_alignment_to_exact_depth_corrects_the_pose(lumen, truth):
    pose, rays = truth[-1], grid_rays(1.0, 64)
    log_range = np.log(cast(lumen, pose, rays.reshape(-1, 3))[0]).reshape(64, 64)
    depth = Depth(1.0, rays, rays[..., 2] > np.cos(1.0), log_range + 3, np.full((64, 64), 0.01))
    belief = Belief(nudge(pose, np.array([1e-3, -1e-3, 1e-3, 0.05, -0.04, 0])), spread(3e-3, 0.2))
    for _ in range(3):
        fit = align(lumen, depth, Belief(belief.ct_from_camera, spread(3e-3, 0.2)))
        belief = fit.belief
    assert np.linalg.norm((belief.ct_from_camera - pose)[:3, 3]) < 2e-4
    assert Rotation.from_matrix(belief.ct_from_camera[:3, :3].T @ pose[:3, :3]).magnitude() < 0.02
    assert fit.agreement > 0.95


def test_predicted_depth_is_metric_and_overlays_the_frame(lumen, camera, truth, frames):
    track = localize(lumen, camera, truth[0], frames[:20])[-1].track
    rays = camera.grid_rays(WIDTH_PX).reshape(-1, 3)
    true_m = cast(lumen, truth[19], rays)[0] * rays[:, 2]
    assert np.nanmedian(np.abs(Previews(lumen, camera).depth_m(track).ravel() / true_m - 1)) < 0.1


def test_no_pose_without_a_start(lumen, camera, frames):
    assert {(fix.state, fix.track) for fix in localize(lumen, camera, None, frames[:3])} == {
        ("searching", None)
    }


def test_start_outside_the_lumen_is_refused(lumen, camera, truth):
    in_millimetres = truth[0] * [1, 1, 1, 1000]
    with pytest.raises(InputError, match="outside the lumen"):
        localize(lumen, camera, in_millimetres, [])


def test_start_that_faces_the_wall_never_gives_a_pose(lumen, camera, truth, frames):
    start = nudge(truth[0], np.r_[0, 0, 0, 1.5 * truth[0][:3, 0]])
    assert all(fix.track is None for fix in localize(lumen, camera, start, frames[:60]))


def test_video_of_no_lumen_gives_no_pose(lumen, camera, truth, microscope_case):
    video = [frame[:512, :512] for frame, _ in open_frames(microscope_case / "video.avi")][:20]
    assert all(fix.track is None for fix in localize(lumen, camera, truth[0], video))


@pytest.mark.parametrize("level", [0, 120])
def test_blind_spell_gives_no_pose_until_the_same_place_is_seen(lumen, camera, truth, frames, level):
    blind = [np.where(frames[0] > 0, level, 0).astype(np.uint8)] * 15
    fixes = localize(lumen, camera, truth[0], frames[:30] + blind + frames[120:130] + frames[30:50])
    assert {fix.state for fix in fixes[30:55]} == {"lost"}
    assert error_mm(fixes[-10:], truth[40:]) < 1.5

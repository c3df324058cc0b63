import cv2
import numpy as np
import pytest
import tifffile

from endosight.errors import InputError
from endosight.evaluation import angle_error_rad
from endosight.oct.correlation import best_rotation, correlation_map
from endosight.oct.path import smooth_path
from endosight.oct.resample import place, positions_of, sample
from endosight.oct.settings import OctSettings
from endosight.oct.sheath import find_sheath
from endosight.oct.stabilizer import Stabilizer
from endosight.oct.views import cartesian
from endosight.sim import oct


@pytest.fixture(scope="module")
def scans(oct_case):
    return tifffile.imread(oct_case / "scan.tif")


@pytest.fixture(scope="module")
def truth(oct_case):
    return np.radians(np.load(oct_case / "truth.npy"))


def stabilize(frames, **settings):
    stabilizer = Stabilizer(OctSettings(**settings))
    return [stabilizer.process(frame, index / 100) for index, frame in enumerate(frames)]


def error_deg(warps, truth):
    """After the first frames, in which the shape is still settling."""
    return np.degrees(angle_error_rad(np.array([warp.angles_rad for warp in warps])[20:], truth[20:]))


def test_robotic_scan_is_anchored_and_accurate(scans, truth):
    warps = stabilize(scans)
    uncorrected = np.degrees(angle_error_rad(np.linspace(0, 2 * np.pi, 512), truth))
    assert error_deg(warps, truth) < 0.6 < uncorrected / 10
    assert all(warp.state == "tracking" and warp.anchored for warp in warps)


def test_sliding_sheath_is_never_claimed_as_an_anchor():
    rng = np.random.default_rng(1)
    angles = oct.twisting_angles(rng, 80, 512, 0.5)
    frames = list(oct.scans(rng, angles, 384, sliding_sheath=True))
    as_pullback, as_robotic = stabilize(frames, mode="pullback"), stabilize(frames)
    assert not any(warp.anchored for warp in as_pullback + as_robotic[30:])
    assert "no longer matches" in as_robotic[-1].reason
    assert error_deg(as_pullback, angles) < 1.5


@pytest.mark.parametrize(("lines", "samples"), [(256, 200), (504, 968), (2000, 300)])
def test_any_frame_size_works(lines, samples):
    rng = np.random.default_rng(2)
    angles = oct.twisting_angles(rng, 50, lines, 0.4)
    assert error_deg(stabilize(oct.scans(rng, angles, samples, sliding_sheath=False)), angles) < 0.9


@pytest.mark.parametrize(
    "convert", [lambda s: s.astype(np.uint16) * 257, lambda s: s.astype(np.float32) / 255]
)
def test_bit_depth_changes_neither_the_angles_nor_the_type(scans, convert):
    plain, deep = stabilize(scans[:20])[-1], stabilize(convert(scans[:20]))[-1]
    assert deep.image.dtype == convert(scans[:1]).dtype
    np.testing.assert_allclose(deep.angles_rad, plain.angles_rad, atol=2e-3)


@pytest.mark.parametrize("noise", [0, 40])
def test_blank_frames_are_lost_and_tracking_resumes(scans, truth, noise):
    frames = scans.copy()
    frames[40:44] = np.random.default_rng(0).uniform(0, noise, frames[40:44].shape)
    warps = stabilize(frames)
    assert [(warp.state, warp.confidence.max()) for warp in warps[40:44]] == [("lost", 0)] * 4
    assert error_deg(warps[:40] + warps[44:], np.delete(truth, np.s_[40:44], axis=0)) < 0.7


def test_a_sudden_turn_is_found(scans):
    turned = np.concatenate([scans[:50], np.roll(scans[50:], 150, axis=1)])
    warp = stabilize(turned)[60]
    steady = stabilize(scans)[60]
    assert np.degrees(steady.rotation_rad - warp.rotation_rad) % 360 == pytest.approx(150 * 360 / 512, abs=2)


def test_featureless_rings_give_no_result(scans):
    speckle = np.random.default_rng(0).gamma(10, 0.1, (15, 512, 384))
    warps = stabilize(np.clip(scans.mean(axis=(0, 1)) * speckle, 0, 255).astype(np.uint8))
    assert {warp.state for warp in warps[1:]} == {"lost"}


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (np.zeros((10, 10), np.uint8), "A-lines"),
        (np.full((512, 384), np.nan), "finite"),
        (np.zeros((512, 384), np.int64), "int64"),
        (np.zeros((500, 384), np.uint8), "changed"),
    ],
)
def test_unusable_frames_are_refused(scans, frame, cause):
    with pytest.raises(InputError, match=cause):
        stabilize([scans[0], frame])


def test_sheath_is_found_between_its_outer_wall_and_the_tissue(scans):
    assert oct.SHEATH_WALLS[-1][0] < find_sheath(scans[0]) < 0.18


@pytest.mark.parametrize("seed", range(5))
def test_path_follows_a_known_shift(seed):
    rng = np.random.default_rng(seed)
    old = rng.standard_normal((256, 40)) / np.sqrt(40)
    shift = np.round(rng.uniform(-50, 50) + 5 * np.sin(np.arange(256) / 30)).astype(int)
    new = old[(np.arange(256) + shift) % 256]
    path = smooth_path(3 * correlation_map(new, old, shift[0], 12), 12)
    assert np.abs(path.column - 12 + shift[0] - shift).mean() < 0.1
    assert best_rotation(np.roll(old, -shift[0], axis=0), old) == (shift[0], pytest.approx(1))


@pytest.mark.parametrize("end_shift", [-9.0, 0.0, 9.0])
def test_placing_undoes_acquisition_across_the_seam(end_shift):
    scene = (100 + 90 * np.sin(np.arange(512) * 2 * np.pi / 128))[:, None].repeat(8, axis=1).astype("f4")
    positions = positions_of(70 + np.linspace(0, end_shift, 256), 512)
    np.testing.assert_allclose(place(sample(scene, positions), positions, scene), scene, atol=2.5)


def test_cartesian_picture_runs_clockwise_from_the_top_and_has_no_seam():
    scan = np.full((360, 100), 100, np.uint8)
    scan[80:100] = 250
    picture = cartesian(scan, 200)
    assert picture[100, 170] == 250
    assert picture[cv2.circle(np.zeros((200, 200), np.uint8), (100, 100), 90, 1, -1) > 0].min() == 100

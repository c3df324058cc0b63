import numpy as np
import pytest
import tifffile

from endosight.errors import InputError
from endosight.evaluation import angle_error_rad, angle_figures
from endosight.oct.settings import OctSettings
from endosight.oct.stabilizer import Stabilizer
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


def angles(warps):
    return np.array([warp.angles_rad for warp in warps])


def error_deg(warps, truth):
    """After the first frames, in which the shape is still settling."""
    tracked = np.array([warp.state == "tracking" for warp in warps[20:]])
    assert tracked.mean() > 0.9
    return np.degrees(angle_error_rad(angles(warps)[20:][tracked], truth[20:][tracked]))


def test_robotic_scan_is_anchored_and_accurate(scans, truth):
    warps = stabilize(scans)
    uncorrected = np.degrees(angle_error_rad(np.linspace(0, 2 * np.pi, 512), truth))
    assert error_deg(warps, truth) < 0.6 < uncorrected / 10
    assert all(warp.state == "tracking" and warp.anchored for warp in warps)


def test_empty_sectors_and_stick_slip_are_followed_with_honest_confidence():
    rng = np.random.default_rng(4)
    truth = oct.twisting_angles(rng, 120, 512, 0.4, sticks_per_turn=1)
    warps = stabilize(oct.scans(rng, truth, 384, sliding_sheath=False, scene="wide"))
    assert error_deg(warps, truth) < 0.9

    error = (angles(warps) - truth)[20:]
    near = np.abs(error - error.mean()) < np.radians(2)
    confidence = np.array([warp.confidence for warp in warps[20:]])
    assert near[confidence > 0.95].mean() > 0.98
    assert 1 - confidence.mean() == pytest.approx((~near).mean(), rel=0.6)
    assert (~near)[confidence < np.quantile(confidence, 0.1)].mean() > 2 * (~near).mean()


def test_long_scan_does_not_drift():
    rng = np.random.default_rng(5)
    truth = oct.twisting_angles(rng, 1500, 384, 3.0)
    warps = stabilize(oct.scans(rng, truth, 256, sliding_sheath=False))
    early, late = ((angles(warps) - truth)[part].mean() for part in (np.s_[100:200], np.s_[-100:]))
    assert abs(np.degrees(late - early)) < 0.2
    assert error_deg(warps[-200:], truth[-200:]) < 0.7


def test_wrong_mode_is_noticed_and_bends_nothing(scans):
    rng = np.random.default_rng(1)
    truth = oct.twisting_angles(rng, 80, 512, 0.5)
    frames = list(oct.scans(rng, truth, 384, sliding_sheath=True))
    as_pullback, as_robotic = stabilize(frames, mode="pullback"), stabilize(frames)
    assert not any(warp.anchored for warp in as_pullback + as_robotic[30:])
    assert "use mode pullback" in as_robotic[-1].reason
    assert error_deg(as_robotic, truth) < error_deg(as_pullback, truth) + 0.2 < 1.5
    assert "robotic" not in as_pullback[-1].reason
    assert "mode robotic may suit" in stabilize(scans, mode="pullback")[-1].reason


@pytest.mark.parametrize(("lines", "samples"), [(256, 200), (504, 968), (8192, 128)])
def test_any_frame_size_works(lines, samples):
    rng = np.random.default_rng(2)
    truth = oct.twisting_angles(rng, 50, lines, 0.4)
    assert error_deg(stabilize(oct.scans(rng, truth, samples, sliding_sheath=False)), truth) < 1


@pytest.mark.parametrize(
    "convert",
    [
        lambda s: s.astype(np.uint16) * 257,
        lambda s: s.astype(np.int16) * 16 - 2000,
        lambda s: s / np.float32(255),
    ],
)
def test_bit_depth_changes_neither_the_angles_nor_the_type(scans, convert):
    plain, deep = stabilize(scans[:20])[-1], stabilize(convert(scans[:20]))[-1]
    assert deep.image.dtype == convert(scans[:1]).dtype
    np.testing.assert_allclose(deep.angles_rad, plain.angles_rad, atol=2e-3)


@pytest.mark.parametrize("noise", [0, 40])
def test_blank_frames_have_no_result_and_tracking_resumes(scans, truth, noise):
    frames, blank = scans.copy(), [0, 1, *range(40, 55)]
    frames[blank] = np.random.default_rng(0).uniform(0, noise, frames[blank].shape)
    warps = stabilize(frames)
    assert [warps[index].state for index in blank] == ["searching"] * 2 + ["lost"] * 15
    assert not any(warps[index].confidence.any() for index in blank)
    assert error_deg(np.delete(warps, blank), np.delete(truth, blank, axis=0)) < 0.7


def test_dropped_frames_and_a_sudden_turn_are_recovered_from(scans, truth):
    frames = np.concatenate([scans[:65], np.roll(scans[80:], 150, axis=1)])
    turned = np.concatenate([truth[:65], np.roll(truth[80:], 150, axis=1)])
    warps = stabilize(frames)
    assert all(warp.anchored for warp in warps[-5:])
    assert error_deg(warps, turned) < 0.9


def test_sheath_carries_the_result_while_the_tissue_is_gone(scans, truth):
    frames = scans.copy()
    frames[50:80, :, 60:] = np.random.default_rng(0).permuted(
        frames[50:80, :, 80:90].repeat(33, 2)[..., :324], axis=1
    )
    warps = stabilize(frames)
    assert all(warp.anchored for warp in warps)
    assert error_deg(warps, truth) < 0.8


def test_featureless_rings_give_no_result(scans):
    speckle = np.random.default_rng(0).gamma(10, 0.1, (25, 512, 384))
    warps = stabilize(np.clip(scans.mean(axis=(0, 1)) * speckle, 0, 255).astype(np.uint8))
    assert {warp.state for warp in warps[1:]} == {"lost"}


def test_each_part_of_the_papers_method_earns_its_place(scans, truth):
    def figures(method):
        return angle_figures(np.degrees(angles(stabilize(scans, method=method))[20:]), np.degrees(truth[20:]))

    whole, no_nurd, graph_search = map(figures, ("paper", "paper_no_nurd", "graph_search"))
    assert (
        whole["true_step_mse_deg2"]
        < min(graph_search["true_step_mse_deg2"], no_nurd["true_step_mse_deg2"]) / 2
    )
    assert whole["true_precession_deg"] < 8
    assert not stabilize(scans[:3], method="paper_no_rotation")[-1].anchored


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (np.zeros((10, 10), np.uint8), "A-lines"),
        (np.zeros((9000, 100), np.uint8), "A-lines"),
        (np.full((512, 384), np.nan), "finite"),
        (np.zeros((512, 384), np.int64), "int64"),
        (np.zeros((500, 384), np.uint8), "changed"),
    ],
)
def test_unusable_frames_are_refused(scans, frame, cause):
    with pytest.raises(InputError, match=cause):
        stabilize([scans[0], frame])

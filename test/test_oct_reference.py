import json

import numpy as np
import pytest
import tifffile

from endosight.errors import InputError
from endosight.evaluation import angle_figures
from endosight.oct.calibration import calibrate
from endosight.oct.reference import SheathReference
from endosight.oct.resample import sample
from endosight.oct.settings import OctSettings, ScanSettings
from endosight.oct.stabilizer import Stabilizer
from endosight.sim import oct


@pytest.fixture(scope="module")
def reference(pullback_case):
    return SheathReference.load(pullback_case / "sheath.ref")


@pytest.fixture(scope="module")
def scans(pullback_case):
    return tifffile.imread(pullback_case / "scan.tif")


@pytest.fixture(scope="module")
def truth(pullback_case):
    return np.load(pullback_case / "truth.npy")


def stabilize(frames, reference, positions_m=None):
    stabilizer = Stabilizer(OctSettings(mode="pullback"), reference)
    positions_m = np.full(len(frames), np.nan) if positions_m is None else positions_m
    warps = [
        stabilizer.process(frame, 0, position_m)
        for frame, position_m in zip(frames, positions_m, strict=True)
    ]
    return warps, np.degrees([warp.angles_rad for warp in warps])


def test_command_anchors_an_internal_pullback(endosight, pullback_case, truth, tmp_path):
    words = "--mode", "pullback", "--reference", pullback_case / "sheath.ref", "-o", tmp_path
    endosight("oct", "stabilize", pullback_case / "scan.tif", *words)
    figures = angle_figures(np.load(tmp_path / "angles.npy")[20:], truth[20:])
    assert figures["true_mse_deg2"] < 1.3
    assert figures["true_precession_deg"] < 3
    assert json.loads((tmp_path / "summary.json").read_text())["anchored_frames"] > len(truth) - 20


def test_anatomy_that_winds_stays_wound(scans, truth, reference):
    wound = scans.copy()
    for index, frame in enumerate(wound):
        frame[:, 60:] = sample(frame[:, 60:], np.arange(512) + 0.15 * index)  # 17 degrees in all.
    assert angle_figures(stabilize(wound, reference)[1][20:], truth[20:])["true_precession_deg"] < 3


@pytest.mark.parametrize(
    "order",
    [np.r_[[0] * 40, 0:100], np.r_[50:160], np.r_[0:50, 90:160]],
    ids=["waits", "starts late", "drops"],
)
def test_place_in_the_reference_is_followed_without_positions(order, reference):
    rng, even = np.random.default_rng(0), np.tile(np.linspace(0, 2 * np.pi, 512, endpoint=False), (160, 1))
    still = np.array(list(oct.scans(rng, even, 384, sliding_sheath=True, catheter=3)))
    noisy = still[order] + rng.normal(0, 10, (len(order), 512, 384)).astype(np.float32)
    warps, found = stabilize(noisy, reference)
    assert all(warp.anchored for warp in warps[-25:])
    assert np.abs((found - np.degrees(even[0]))[-25:].mean(axis=1)).max() < 2


def test_positions_index_the_reference_at_another_speed_and_direction(pullback_case, scans):
    positions_m = 0.2 + 5e-5 * np.arange(len(scans))
    ruler = tifffile.imread(pullback_case / "ruler.tif")
    reference = calibrate(zip(ruler, positions_m, strict=True), ScanSettings())
    warps, _ = stabilize(scans[::-3], reference, positions_m[::-3])
    assert all(warp.anchored for warp in warps[15:])


@pytest.mark.parametrize("catheter", range(4, 7))
def test_another_catheters_reference_is_noticed_and_changes_nothing(catheter, reference):
    rng = np.random.default_rng(catheter)
    frames = list(oct.scans(rng, oct.twisting_angles(rng, 80, 512, 0.5), 384, True, catheter=catheter))
    warps, found = stabilize(frames, reference)
    assert not any(warp.anchored for warp in warps)
    assert "another catheter" in warps[-1].reason
    stabilizer = Stabilizer(OctSettings(mode="pullback", sheath_share=reference.sheath_share))
    np.testing.assert_array_equal(found, np.degrees([stabilizer.process(f, 0).angles_rad for f in frames]))


def test_scan_of_no_ruler_gives_no_reference(scans):
    with pytest.raises(InputError, match="0 of 40 frames show a flat ruler"):
        calibrate(((frame, np.nan) for frame in scans[:40]), ScanSettings())


def test_reference_is_refused_in_robotic_mode_and_when_it_is_a_map(reference, airway_case):
    with pytest.raises(InputError, match="mode pullback only"):
        Stabilizer(OctSettings(), reference)
    with pytest.raises(InputError, match="not an Endosight sheath reference"):
        SheathReference.load(airway_case / "lumen.map")

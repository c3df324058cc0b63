import cv2
import numpy as np
import pytest
import tifffile

from endosight.oct.correlation import best_rotation, correlation_map, pearson_map
from endosight.oct.features import BIN_EDGES, bin_scan
from endosight.oct.graph_search import best_shift
from endosight.oct.path import Shaft
from endosight.oct.resample import place, positions_of, sample
from endosight.oct.rows import blur_lines
from endosight.oct.sheath import find_sheath
from endosight.oct.stability import Stability
from endosight.oct.views import cartesian, polar
from endosight.sim import oct


def test_sheath_is_found_between_its_outer_wall_and_the_tissue(oct_case):
    assert oct.SHEATH_WALLS[-1][0] < find_sheath(tifffile.imread(oct_case / "scan.tif", key=0)) < 0.18


@pytest.mark.parametrize("seed", range(5))
def test_paths_follow_a_known_shift(seed):
    rng = np.random.default_rng(seed)
    old = rng.standard_normal((256, 40), np.float32) / np.float32(np.sqrt(40))
    shift = np.round(rng.uniform(-50, 50) + 5 * np.sin(np.arange(256) / 30)).astype(int)
    correlation = correlation_map(old[(np.arange(256) + shift) % 256], old, shift[0], 25)
    relative = 3 * (correlation - correlation.max(axis=1, keepdims=True))
    assert np.abs(Shaft().path(relative, shift[0] - 12, shift[0]).shift - shift).mean() < 0.1
    np.testing.assert_array_equal(best_shift(correlation) + shift[0], shift)
    assert best_rotation(np.roll(old, -shift[0], axis=0), old) == (shift[0], pytest.approx(1))


def test_pearson_map_holds_pearsons_coefficient():
    new, old = np.random.default_rng(0).random((2, 256, 30), np.float32)
    expected = np.corrcoef(new[99:102].ravel(), old[109:112].ravel())[0, 1]
    assert pearson_map(new, old, 7)[100, 32 + 3] == pytest.approx(expected, abs=1e-4)


def test_blur_and_binning_agree_with_opencv():
    scan = np.random.default_rng(0).random((504, 768), np.float32)
    np.testing.assert_allclose(blur_lines(scan, 11), cv2.blur(scan, (1, 11)), atol=1e-5)
    near = cv2.resize(scan[:, : int(768 * BIN_EDGES[48])], (48, 256), interpolation=cv2.INTER_AREA)
    np.testing.assert_allclose(bin_scan(scan)[:, :48], near, atol=1e-3)


@pytest.mark.parametrize("end_shift", [-9.0, 0.0, 9.0])
def test_placing_undoes_acquisition_across_the_seam(end_shift):
    scene = (100 + 90 * np.sin(np.arange(512) * 2 * np.pi / 128))[:, None].repeat(8, axis=1).astype("f4")
    positions = positions_of(70 + np.linspace(0, end_shift, 256), 512)
    np.testing.assert_allclose(place(sample(scene, positions), positions, scene), scene, atol=2.5)


@pytest.mark.parametrize(("seam_deg", "clockwise", "lit"), [(0, True, (100, 170)), (270, False, (170, 100))])
def test_cross_section_follows_the_beam_and_has_no_seam(seam_deg, clockwise, lit):
    scan = np.full((512, 100), 100, np.uint8)
    scan[118:139] = 250
    picture = cartesian(scan, 200, seam_deg, clockwise)
    assert picture[lit] == 250
    assert picture[cv2.circle(np.zeros((200, 200), np.uint8), (100, 100), 90, 1, -1) > 0].min() == 100
    assert np.average(
        np.arange(512), weights=polar(picture, seam_deg, clockwise)[:, 80] - 100
    ) == pytest.approx(128, abs=0.2)


def test_stability_figures_measure_known_motion():
    scene = next(oct.scans(np.random.default_rng(0), np.linspace(0, 2 * np.pi, 720, False)[None], 300, False))

    def figures(rolls):
        stability = Stability(0.15)
        for roll in rolls:
            stability.add(np.roll(scene, roll, axis=0))
        return stability.figures()

    still, turning = figures([0] * 11), figures(range(0, 66, 6))
    assert still == dict.fromkeys(turning, pytest.approx(0, abs=0.3))
    assert turning["precession_deg"] == pytest.approx(30, abs=1)
    assert turning["local_fluctuation_deg"] == pytest.approx(3, abs=0.3)
    assert min(turning["normalized_std"], turning["sheath_std"], turning["unstable_pixels"] / 100) > 3

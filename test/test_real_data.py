"""Real scans and pictures, moved in known ways. The folder's layout is in docs/development.md."""

import cv2
import numpy as np
import pytest

from endosight.errors import InputError
from endosight.evaluation import angle_error_rad, placement_error_px
from endosight.io.dicom_series import read_series
from endosight.io.frames import open_frames
from endosight.io.meshes import read_mesh
from endosight.io.volumes import read_volume
from endosight.localization.lumen_map import LumenMap
from endosight.localization.mapping.sources import build_map
from endosight.localization.virtual import probe
from endosight.mosaic.mosaicker import Mosaicker
from endosight.oct.resample import sample
from endosight.oct.settings import OctSettings, ScanSettings
from endosight.oct.stabilizer import Stabilizer
from endosight.runs.oct_input import Scan
from endosight.sim import cortex, oct


def test_distortion_added_to_a_coronary_pullback_is_removed(data):
    def angles_rad(frames):
        stabilizer = Stabilizer(OctSettings(mode="pullback"))
        return np.array([stabilizer.process(frame, 0).angles_rad for frame in frames])

    clean = [frame for frame, _ in open_frames(data / "oct" / "coronary_polar")]
    added = oct.twisting_angles(np.random.default_rng(0), len(clean), 504, 0.5)
    shaken = [sample(frame, angles * 504 / (2 * np.pi)) for frame, angles in zip(clean, added, strict=True)]

    even = np.arange(504) * 2 * np.pi / 504
    own = angles_rad(clean) - even
    expected = np.array(
        [a + np.interp(a, even, o, period=2 * np.pi) for a, o in zip(added, own, strict=True)]
    )
    assert np.degrees(angle_error_rad(angles_rad(shaken)[10:], expected[10:])) < 1.5
    assert np.degrees(own.std(axis=1)).mean() < 2


def test_console_exports_unwrap_to_their_polar_frames_without_the_marks(data):
    settings = ScanSettings(seam_deg=90)
    exports = Scan(data / "oct" / "coronary_cartesian").polar(settings)
    polar = next(iter(open_frames(data / "oct" / "coronary_polar")))[0]
    resized = np.array([cv2.resize(export[:, :368], polar.shape[::-1]) for export in exports])
    assert max(np.corrcoef(export.ravel(), polar.ravel())[0, 1] for export in resized) > 0.85
    assert resized[..., :8].max() < 100  # The console's dot in the middle has 240.


def test_map_of_a_patients_airway_keeps_its_volume_and_place(data):
    mask = read_volume(data / "lumen" / "airway_305.nii.gz")
    lumen = LumenMap.from_mask(mask, "airway")
    inside, true = np.argwhere(lumen.clearance_m > 0), np.argwhere(mask.values)
    assert len(inside) * lumen.voxel_m**3 == pytest.approx(len(true) * mask.spacing_m.prod(), rel=0.1)
    top_m = (mask.ct_from_index @ np.c_[true, np.ones(len(true))].T)[2].max()
    assert lumen.origin_m[2] + lumen.voxel_m * inside[:, 2].max() == pytest.approx(top_m, abs=1e-3)


def test_sweep_over_real_cortex_is_placed(data):
    rng, mosaicker = np.random.default_rng(0), Mosaicker()
    scene = cv2.resize(cv2.imread(str(data / "microscope" / "cortex_209.png")), cortex.SCENE_PX)
    poses = cortex.sweep(rng, 400)
    found = [mosaicker.process(frame, 0).mosaic_from_frame for frame in cortex.film(rng, scene, poses)]
    assert placement_error_px(np.array(found), poses, cortex.FRAME_PX[::-1]) < 1


def test_laparoscopy_grows_a_mosaic_beyond_its_field(data):
    mosaicker = Mosaicker()
    frames = list(open_frames(data / "microscope" / "laparoscopy.mp4"))
    placed = [mosaicker.process(*stamped).state == "tracking" for stamped in frames]
    field_px, mosaic_px = (
        (i.max(axis=2) > 20).sum() for i in (frames[0][0], mosaicker.live_sheet().picture())
    )
    assert np.mean(placed) > 0.95
    assert 1.2 < mosaic_px / field_px < 4


def test_chest_ct_gives_the_trachea_and_both_bronchi_without_lung(data):
    lumen = build_map(data / "ct" / "chest.nii.gz", "airway").lumen
    label = read_volume(data / "ct" / "chest_trachea_label.nii.gz")
    trachea_m = np.argwhere(label.values) @ label.ct_from_index[:3, :3].T + label.ct_from_index[:3, 3]
    assert np.mean(probe(lumen, trachea_m)[0] > -1e-3) > 0.9
    assert 25e-6 < (lumen.clearance_m > 0).sum() * lumen.voxel_m**3 < 45e-6
    assert np.ptp(lumen.centre_line.points_m[:, 0]) > 0.09


def test_coarse_series_reads_as_its_nrrd_and_is_refused(data):
    series, single = read_series(data / "ct" / "coarse_dicom"), read_volume(data / "ct" / "coarse.nrrd")
    np.testing.assert_array_equal(series.values, single.values)
    np.testing.assert_allclose(series.ct_from_index, single.ct_from_index, atol=2e-6)
    with pytest.raises(InputError, match="too coarse"):
        build_map(data / "ct" / "coarse_dicom", "airway")


def test_open_mesh_of_a_colon_gives_the_lumen_of_its_mask(data):
    mesh, mask = (
        build_map(data / "lumen" / name, "colon").lumen
        for name in ("colon_00020_open.ply", "colon_00020.nii.gz")
    )
    vertices_m = read_mesh(data / "lumen" / "colon_00020_open.ply", None, 1e-3).vertices_m
    assert np.median(np.abs(probe(mesh, vertices_m)[0])) < 4e-4
    assert (mesh.clearance_m > 0).sum() == pytest.approx((mask.clearance_m > 0).sum(), rel=0.01)

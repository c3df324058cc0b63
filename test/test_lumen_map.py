from dataclasses import asdict

import numpy as np
import pytest
import SimpleITK as sitk
from scipy.spatial.transform import Rotation

from endosight.errors import InputError
from endosight.io.archives import write_archive
from endosight.io.volumes import Volume, read_volume, write_volume
from endosight.localization.lumen_map import LumenMap
from endosight.localization.virtual import cast, hit_points, probe
from endosight.poses import make_pose

CENTRE_M, RADIUS_M = np.array([0.03, -0.12, 0.4]), 0.012
UPRIGHT = np.diag([0.7, 0.7, 1.0])


def ball(axes_mm=UPRIGHT):
    """A spherical lumen, on a grid whose columns are `axes_mm`."""
    ct_from_index = np.eye(4)
    ct_from_index[:3, :3], ct_from_index[:3, 3] = axes_mm / 1000, CENTRE_M - axes_mm.sum(axis=1) * 0.0223
    points = np.moveaxis(np.indices((46, 46, 46)), 0, -1) @ ct_from_index[:3, :3].T + ct_from_index[:3, 3]
    return Volume((np.linalg.norm(points - CENTRE_M, axis=-1) < RADIUS_M).astype(np.uint8), ct_from_index)


@pytest.mark.parametrize(
    "axes_mm",
    [UPRIGHT, UPRIGHT * [-1, 1, 1], Rotation.from_rotvec([0.3, 0.5, -0.2]).as_matrix() @ UPRIGHT],
    ids=["upright", "left-handed", "oblique"],
)
def test_rays_meet_a_known_wall_whatever_the_files_axes(tmp_path, axes_mm):
    write_volume(tmp_path / "ball.nii.gz", ball(axes_mm))
    lumen = LumenMap.from_mask(read_volume(tmp_path / "ball.nii.gz"), "airway")
    rays = Rotation.random(200, random_state=0).apply([0, 0, 1])
    pose = make_pose(CENTRE_M + 0.004, Rotation.from_rotvec([1, 2, 3]))
    points_m = hit_points(pose, rays, cast(lumen, pose, rays))

    np.testing.assert_allclose(np.linalg.norm(points_m - CENTRE_M, axis=1), RADIUS_M, atol=3e-4)
    assert (np.sum(probe(lumen, points_m)[1] * (CENTRE_M - points_m), axis=1) > 0.93 * RADIUS_M).all()
    assert probe(lumen, CENTRE_M[None] + [0.005, 0, 0])[0] == pytest.approx(0.007, abs=3e-4)


def test_saved_map_is_identical_and_holds_no_patient_data(tmp_path):
    write_volume(tmp_path / "ball.nrrd", ball())
    image = sitk.ReadImage(tmp_path / "ball.nrrd")
    image.SetMetaData("PatientName", "Private^Name")
    sitk.WriteImage(image, tmp_path / "ball.nrrd")
    built = LumenMap.from_mask(read_volume(tmp_path / "ball.nrrd"), "airway")
    built.save(tmp_path / "ball.map")

    np.testing.assert_equal(asdict(LumenMap.load(tmp_path / "ball.map")), asdict(built))
    with np.load(tmp_path / "ball.map") as stored:
        assert {str(stored[name]) for name in stored if stored[name].dtype.kind not in "if"} == {
            "endosight map",
            "airway",
        }


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda v: Volume(v.values * 0, v.ct_from_index), "empty"),
        (lambda v: Volume(np.where(v.values, -1000, 40), v.ct_from_index), "nor a mask"),
        (lambda v: Volume(v.values, np.diag([1e3, 1e3, 1e3, 1]) @ v.ct_from_index), "units"),
        (lambda v: Volume(v.values, np.diag([1e-3, 1e-3, 1e-3, 1]) @ v.ct_from_index), "units"),
    ],
)
def test_what_is_not_a_lumen_mask_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        LumenMap.from_mask(change(ball()), "airway")


@pytest.mark.parametrize("name", ["ball.nii", "ball.nii.gz", "ball.nrrd", "ball.mha"])
def test_volume_that_is_cut_short_is_refused(tmp_path, name):
    path = tmp_path / name
    write_volume(path, ball())
    np.testing.assert_array_equal(read_volume(path).values, ball().values)
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match=r"cut short|not a readable"):
        read_volume(path)


def test_map_of_version_1_gains_its_centre_line(tmp_path):
    built = LumenMap.from_mask(fork(), "airway")
    field = {name: value for name, value in vars(built).items() if name != "centre_line"}
    write_archive(tmp_path / "old.map", "map", 1, **field)
    np.testing.assert_equal(asdict(LumenMap.load(tmp_path / "old.map")), asdict(built))


def fork():
    """A trunk of 6 mm radius down from the origin, which parts at -60 mm into branches of 4 mm radius."""
    origin_m = np.array([-0.04, -0.01, -0.11])
    points_m = origin_m + np.moveaxis(np.indices((114, 29, 170)), 0, -1) * 0.7e-3
    inside = np.zeros(points_m.shape[:3], np.uint8)
    for end_m, radius_m in ([0, 0, 0.06], 0.006), ([0.03, 0, -0.04], 0.004), ([-0.03, 0, -0.04], 0.004):
        offsets_m = points_m - [0, 0, -0.06]
        along = np.clip(offsets_m @ end_m / np.dot(end_m, end_m), 0, 1)
        inside |= np.linalg.norm(offsets_m - along[..., None] * end_m, axis=-1) < radius_m
    return Volume.upright(inside, origin_m, np.full(3, 0.7e-3))


def test_centre_line_of_a_fork_has_its_segments_radii_and_lengths():
    line = LumenMap.from_mask(fork(), "airway").centre_line
    trunk, left, right = (
        line.locate(np.array(p)) for p in ([0.002, 0, -0.03], [0.018, 0, -0.084], [-0.018, 0, -0.084])
    )
    assert (trunk.segment, {left.segment, right.segment}, line.segment.max()) == (0, {1, 2}, 2)
    assert (trunk.distance_m, trunk.radius_m, trunk.offset_m) == pytest.approx((0.03, 0.006, 0.002), abs=1e-3)
    assert (left.distance_m, right.distance_m) == pytest.approx((0.09, 0.09), abs=2.5e-3)
    assert (left.radius_m, left.offset_m) == pytest.approx((0.004, 0), abs=6e-4)


def test_newer_and_damaged_maps_are_refused(tmp_path):
    path = tmp_path / "lumen.map"
    write_archive(path, "map", 99)
    with pytest.raises(InputError, match="needs a newer Endosight"):
        LumenMap.load(path)
    LumenMap.from_mask(ball(), "airway").save(path)
    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match="not a readable Endosight map"):
        LumenMap.load(path)

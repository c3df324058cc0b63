"""Maps from CTs, DICOM series and meshes, against the masks that those were made from."""

import cv2
import numpy as np
import pydicom
import pytest
import trimesh
from pydicom.uid import CTImageStorage, generate_uid
from scipy import ndimage
from vtkmodules.vtkIOLegacy import vtkPolyDataWriter
from vtkmodules.vtkIOPLY import vtkPLYReader

from endosight.errors import InputError
from endosight.io.dicom_series import read_series
from endosight.io.volumes import Volume, write_volume
from endosight.localization.lumen_map import LumenMap
from endosight.localization.mapping.sources import build_map
from endosight.localization.settings import MapSettings
from endosight.localization.virtual import probe

MIDDLE_MM = np.array([30.0, -20, 200])


def tube_ct(leak=False, spacing_mm=(0.7, 0.7, 1.25), radius_mm=7, around_hu=-860):
    """An upright tube, 80 mm long and with a 2 mm wall, around `MIDDLE_MM`."""
    shape = (np.array([2 * radius_mm + 50] * 2 + [110]) / spacing_mm).astype(int)
    offsets_mm = (np.moveaxis(np.indices(shape), 0, -1) - shape / 2) * spacing_mm
    outside_mm = np.maximum(np.hypot(*offsets_mm.T[:2]).T - radius_mm, np.abs(offsets_mm[..., 2]) - 40)
    units = np.select([outside_mm < 0, outside_mm < 2], [-1000, 40], around_hu)
    if leak:
        units[np.linalg.norm(offsets_mm - [radius_mm + 1, 0, -20], axis=-1) < 2.5] = -900
    units = ndimage.gaussian_filter(units, 0.6) + np.random.default_rng(0).normal(0, 25, shape)
    origin_mm = MIDDLE_MM - shape / 2 * spacing_mm
    return Volume.upright(units.astype(np.int16), origin_mm / 1000, np.array(spacing_mm) / 1000)


def assert_is_tube(lumen, radius_mm=7, middle_mm=MIDDLE_MM):
    turn = np.linspace(0, 6.28, 50)
    wall_mm = middle_mm + np.c_[radius_mm * np.cos(turn), radius_mm * np.sin(turn), np.linspace(-10, 30, 50)]
    assert np.abs(probe(lumen, wall_mm / 1000)[0]).max() < 0.75 * lumen.voxel_m
    volume_mm3 = (1000 * lumen.voxel_m) ** 3 * (lumen.clearance_m > 0).sum()
    assert volume_mm3 == pytest.approx(np.pi * radius_mm**2 * 80, rel=0.06)


@pytest.mark.parametrize("leak", [False, True])
def test_airway_is_found_in_a_ct_and_stops_at_a_leak(tmp_path, leak):
    write_volume(tmp_path / "ct.nii.gz", tube_ct(leak))
    assert_is_tube(build_map(tmp_path / "ct.nii.gz", "airway").lumen)


def test_colon_is_told_from_the_air_around_the_patient(tmp_path):
    ct = tube_ct(spacing_mm=(1, 1, 2), radius_mm=18, around_hu=40)
    ct.values[:18] = -1000
    write_volume(tmp_path / "ct.nrrd", ct)
    assert_is_tube(build_map(tmp_path / "ct.nrrd", "colon").lumen, 18)


@pytest.mark.parametrize(
    ("ct", "organ", "cause"),
    [
        (lambda: tube_ct(spacing_mm=(0.7, 0.7, 5)), "airway", r"too coarse .* 0.7 x 0.7 x 5 mm"),
        (lambda: tube_ct(radius_mm=1), "airway", "no trachea"),
        (tube_ct, "colon", "no gas-filled colon"),
    ],
)
def test_ct_that_cannot_be_mapped_says_why(tmp_path, ct, organ, cause):
    write_volume(tmp_path / "ct.nii", ct())
    with pytest.raises(InputError, match=cause):
        build_map(tmp_path / "ct.nii", organ)


def write_series(folder, ct, number=3, moved_mm=lambda index: 0, skip=()):
    """Slices under shuffled names, with positions rounded as scanners round them."""
    folder.mkdir(exist_ok=True)
    uid, names = generate_uid(), np.random.default_rng(0).permutation(ct.values.shape[2])
    for index in set(range(len(names))) - set(skip):
        header = pydicom.Dataset()
        header.update({"SOPClassUID": CTImageStorage, "Modality": "CT", "PatientName": "Private^Name"})
        header.update(
            {"SeriesInstanceUID": uid, "SeriesNumber": number, "RescaleIntercept": -2000, "RescaleSlope": 1}
        )
        position_mm = 1000 * (ct.ct_from_index @ [0, 0, index, 1])[:3] + moved_mm(index)
        header.ImagePositionPatient = position_mm.round(3).tolist()
        header.ImageOrientationPatient, header.PixelSpacing = (
            [1, 0, 0, 0, 1, 0],
            (1000 * ct.spacing_m[1::-1]).round(4).tolist(),
        )
        header.set_pixel_data((ct.values[..., index].T + 2000).astype(np.uint16), "MONOCHROME2", 12)
        header.save_as(folder / f"{number}-{names[index]}", enforce_file_format=True)


def test_dicom_series_gives_the_map_and_a_picture_without_the_patients_name(tmp_path, endosight):
    write_series(tmp_path / "ct", tube_ct(spacing_mm=(0.6, 0.8, 4 / 3)))
    (tmp_path / "ct" / "notes.txt").write_text("stray")
    done = endosight("map", "build", tmp_path / "ct", "--organ", "airway", "-o", tmp_path / "a.map")
    assert_is_tube(LumenMap.load(tmp_path / "a.map"))
    assert "Private" not in done.stdout + done.stderr
    assert cv2.imread(str(tmp_path / "a.map.png")).std() > 20


def test_tilted_gantry_gives_a_sheared_grid(tmp_path):
    ct = tube_ct(spacing_mm=(2, 2, 2))
    write_series(tmp_path, ct, moved_mm=lambda index: np.array([0, 0.5 * index, 0]))
    read = read_series(tmp_path)
    np.testing.assert_array_equal(read.values, ct.values)
    np.testing.assert_allclose(read.ct_from_index[:3, 2], [0, 0.5e-3, 2e-3], atol=1e-7)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ({"skip": [20]}, "a slice is missing: the step after slice 20 is 4 mm"),
        ({"moved_mm": lambda index: np.array([0, 0, 0.6 * max(index - 40, 0)])}, "uneven"),
        ({"moved_mm": lambda index: np.array([0, 0, -2 * (index > 9)])}, "one position"),
    ],
)
def test_broken_series_is_refused(tmp_path, fault, cause):
    write_series(tmp_path, tube_ct(spacing_mm=(2, 2, 2)), **fault)
    with pytest.raises(InputError, match=cause):
        read_series(tmp_path)


def test_one_of_several_series_must_be_chosen(tmp_path):
    write_series(tmp_path, tube_ct(spacing_mm=(2, 2, 2)), 3)
    write_series(tmp_path / "thick", tube_ct(spacing_mm=(2, 2, 5)), 4)
    with pytest.raises(InputError, match=r"3 \(55 slices\), 4 \(22 slices\); choose one with --series"):
        read_series(tmp_path)
    assert read_series(tmp_path, 4).values.shape[2] == 22


def tube_mesh():
    return trimesh.creation.cylinder(7, 80, 48).apply_translation(MIDDLE_MM)


@pytest.mark.parametrize("suffix", [".stl", ".PLY", ".obj", ".vtk"])
def test_open_inside_out_mesh_gives_its_lumen(tmp_path, suffix):
    mesh, path = tube_mesh(), tmp_path / f"tube{suffix}"
    mesh.update_faces(np.abs(mesh.face_normals[:, 2]) < 0.5)
    mesh.invert()
    if suffix == ".vtk":
        mesh.export(tmp_path / "tube.ply")
        reader, writer = vtkPLYReader(), vtkPolyDataWriter()
        reader.SetFileName(str(tmp_path / "tube.ply"))
        writer.SetFileName(str(path))
        writer.SetInputConnection(reader.GetOutputPort())
        writer.Write()
    else:
        mesh.export(path)
    built = build_map(path, "airway")
    assert_is_tube(built.lumen)
    assert "taken as LPS" in built.note
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(InputError, match=r"not a readable|no surface|cut short"):
        build_map(path, "airway")


def test_ras_mesh_is_turned_by_its_header_or_the_option(tmp_path):
    plain, marked = tmp_path / "plain.stl", tmp_path / "marked.stl"
    tube_mesh().apply_scale([-1, -1, 1]).export(plain)
    marked.write_bytes(b"3D Slicer output. SPACE=RAS".ljust(80) + plain.read_bytes()[80:])
    assert_is_tube(build_map(marked, "airway").lumen)
    assert_is_tube(build_map(plain, "airway", MapSettings(space="ras")).lumen)
    with pytest.raises(InputError, match="header says RAS"):
        build_map(marked, "airway", MapSettings(space="lps"))


def test_mesh_in_metres_needs_its_unit(tmp_path):
    tube_mesh().apply_scale(1e-3).export(tmp_path / "tube.ply")
    with pytest.raises(InputError, match=r"spans 0.08 mm.*other units"):
        build_map(tmp_path / "tube.ply", "airway")
    assert_is_tube(build_map(tmp_path / "tube.ply", "airway", MapSettings(unit="m")).lumen)

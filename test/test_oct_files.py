import json
from contextlib import closing

import cv2
import numpy as np
import pytest
import SimpleITK as sitk
import tifffile
from pydicom import Dataset, uid

from endosight.errors import InputError
from endosight.evaluation import angle_figures
from endosight.io.actuators import read_positions
from endosight.oct.settings import ScanSettings, VolumeSettings
from endosight.oct.stabilizer import Stabilizer
from endosight.oct.views import cartesian
from endosight.oct.volume import VolumeWriter
from endosight.runs.oct import Scan, stabilize

NAME = "Private^Name"


@pytest.fixture(scope="module")
def scans(oct_case):
    return tifffile.imread(oct_case / "scan.tif")[:40]


def item(**values):
    dataset = Dataset()
    dataset.update(values)
    return dataset


def write_dicom(path, frames, colours="MONOCHROME2", **values):
    dataset = item(
        PatientName=NAME, SOPInstanceUID=uid.generate_uid(), SOPClassUID="1.2.840.10008.5.1.4.1.1.14.2"
    )
    dataset.update(values)
    dataset.set_pixel_data(frames, colours, 8 * frames.itemsize)
    dataset.save_as(path, enforce_file_format=True)


def polar_frames(path, raw=""):
    return np.array(list(Scan(path, raw).polar(ScanSettings())))


def test_raw_files_and_either_axis_order_give_the_same_scans(scans, tmp_path):
    deep = scans[:5].astype(np.uint16) * 200
    deep.astype(">u2").tofile(tmp_path / "scan.raw")
    np.save(tmp_path / "columns.npy", np.asfortranarray(deep.swapaxes(1, 2)))
    np.testing.assert_array_equal(polar_frames(tmp_path / "scan.raw", "512x384:uint16be"), deep, strict=True)
    np.testing.assert_array_equal(polar_frames(tmp_path / "columns.npy"), deep, strict=True)
    for raw, cause in (
        ("", "needs the format"),
        ("500x384:uint16", "no whole number"),
        ("512x384", "ROWSxCOLUMNS"),
    ):
        with pytest.raises(InputError, match=cause):
            polar_frames(tmp_path / "scan.raw", raw)


def test_dicom_for_processing_is_corrected_and_gives_a_volume_to_scale(endosight, scans, tmp_path):
    stored, groups = np.full((40, 520, 384), 9999, np.uint16), []
    for index, scan in enumerate(scans):
        seam, outward = 7 * index, index % 5 - 2
        stored[index, :512] = np.roll(scan, (seam, -outward), axis=(0, 1))
        content = item(SeamLineIndex=seam, OCTZOffsetCorrection=outward, NumberOfPaddedALines=8)
        groups.append(item(IntravascularOCTFrameContentSequence=[content]))
    optics = {"ALinePixelSpacing": 0.012, "RefractiveIndexApplied": "NO", "EffectiveRefractiveIndex": 1.5}
    motion = {"IVUSAcquisition": "MOTORIZED", "IVUSPullbackRate": 20, "CatheterRotationalRate": 100}
    write_dicom(
        tmp_path / "IM0001",
        stored,
        Modality="IVOCT",
        PresentationIntentType="FOR PROCESSING",
        OCTZOffsetApplied="NO",
        PerFrameFunctionalGroupsSequence=groups,
        IVUSPullbackStartFrameNumber=11,
        **optics | motion,
    )
    np.testing.assert_array_equal(polar_frames(tmp_path / "IM0001")[..., 2:-2], scans[..., 2:-2])

    done = endosight("oct", "stabilize", tmp_path / "IM0001", "-o", tmp_path / "out")
    volume = sitk.ReadImage(tmp_path / "out" / "volume.nrrd")
    assert volume.GetSize() == (512, 512, 30)
    assert volume.GetSpacing() == pytest.approx((0.012, 0.012, 0.2))
    written = [path.read_bytes() for path in (tmp_path / "out").iterdir()]
    assert not any(b"Private" in text for text in [*written, (done.stdout + done.stderr).encode()])


def test_dicom_for_presentation_is_unwrapped_from_its_seam(scans, tmp_path):
    sections = np.array([cartesian(scan, 768, 130, clockwise=False) for scan in scans[:2]])
    shared = item(
        PixelMeasuresSequence=[item(PixelSpacing=[0.01, 0.01])],
        IntravascularFrameContentSequence=[item(SeamLineLocation=130)],
    )
    values = {"PresentationIntentType": "FOR PRESENTATION", "CatheterDirectionOfRotation": "CC"}
    write_dicom(
        tmp_path / "a.dcm", sections, Modality="IVOCT", SharedFunctionalGroupsSequence=[shared], **values
    )
    assert np.corrcoef(polar_frames(tmp_path / "a.dcm").ravel(), scans[:2].ravel())[0, 1] > 0.97
    assert Scan(tmp_path / "a.dcm").complete(VolumeSettings()).sample_m == pytest.approx(1e-5)
    assert Scan(tmp_path / "a.dcm").complete(VolumeSettings(sample_m=2e-5)).sample_m == 2e-5


def test_colour_dicom_reads_as_grey_and_a_cut_one_is_refused(scans, tmp_path):
    path, luma = tmp_path / "a.dcm", scans[:3]
    write_dicom(
        path,
        np.stack([luma, np.full_like(luma, 128), np.full_like(luma, 128)], axis=-1),
        "YBR_FULL",
        FrameTime=0,
    )
    np.testing.assert_array_equal(polar_frames(path), luma)
    path.write_bytes(path.read_bytes()[:-70_000])
    with pytest.raises(InputError, match=r"a\.dcm"):
        polar_frames(path)


@pytest.mark.parametrize(("tint", "ink"), [((0.1, 0.6, 1), (255, 255, 0)), ((1, 1, 1), (255, 255, 255))])
def test_console_export_with_marks_is_stabilized(oct_case, tint, ink):
    stabilizer, warps = Stabilizer(), []
    for scan in tifffile.imread(oct_case / "scan.tif")[:60]:
        picture = (cartesian(scan, 750)[..., None] * np.float32(0.9) * np.float32(tint)).astype(np.uint8)
        cv2.line(picture, (210, 40), (540, 710), ink, 2)
        cv2.putText(picture, "12.5 mm", (420, 200), cv2.FONT_HERSHEY_SIMPLEX, 1, ink, 2)
        warps.append(stabilizer.process(np.pad(picture, ((0, 0), (80, 80), (0, 0))), 0))
    found = np.degrees([warp.angles_rad for warp in warps])
    assert angle_figures(found[20:], np.load(oct_case / "truth.npy")[20:60])["true_mse_deg2"] < 0.8
    assert warps[-1].image.max() < 240


def test_frame_with_no_catheter_where_one_belongs_is_refused(scans):
    for frame in np.pad(cartesian(scans[0], 500), ((0, 90), (230, 0))), scans[0, :, ::-1]:
        with pytest.raises(InputError, match="crop or flip the frames, or give layout"):
            Stabilizer().process(frame, 0)


def test_volume_puts_a_reflector_where_it_lies_despite_uneven_speed(tmp_path):
    scans, positions_m = np.zeros((21, 360, 200), np.uint8), 0.3 + 0.002 * np.linspace(0, 1, 21) ** 2
    scans[15, 88:93, 98:102] = scans[20] = 255
    settings = VolumeSettings(sample_m=2e-5, refractive_index=1.25, zero_offset_m=5e-4, volume_px=256)
    with closing(VolumeWriter(tmp_path / "volume.nrrd", settings)) as writer:
        for scan, position_m in zip([*scans[:20], None], positions_m, strict=True):
            writer.append(scan, position_m)
    volume = sitk.ReadImage(tmp_path / "volume.nrrd")
    index = np.argwhere(sitk.GetArrayFromImage(volume) > 100).mean(axis=0)[::-1]
    assert volume.TransformContinuousIndexToPhysicalPoint(index) == pytest.approx((2, 0, -301.125), abs=0.04)


def test_no_volume_is_made_up_or_left_stale_without_a_scale(oct_case, tmp_path):
    scan = Scan(oct_case / "scan.tif")
    stabilize(scan, tmp_path, VolumeSettings(sample_m=1e-5, frame_step_m=1e-4, volume_px=64))
    assert sitk.ReadImage(tmp_path / "volume.nrrd").GetSpacing() == pytest.approx((0.12, 0.12, 0.1))
    assert "sample_m" in stabilize(scan, tmp_path, VolumeSettings(), force=True)["note"]
    assert not (tmp_path / "volume.nrrd").exists()


def test_evaluate_agrees_with_the_run_and_adds_the_true_error(endosight, oct_case, oct_result, tmp_path):
    words = oct_case / "scan.tif", oct_result, "--truth", oct_case / "truth.npy", "-o", tmp_path
    assert "true_mse_deg2" in endosight("evaluate", "oct", *words).stdout
    own, run = (json.loads((folder / "summary.json").read_text()) for folder in (tmp_path, oct_result))
    assert run["after"].items() < own["after"].items()
    assert all(own["after"][name] < before for name, before in own["before"].items())
    assert own["before"]["precession_deg"] == pytest.approx(own["before"]["true_precession_deg"], rel=0.2)
    assert own["after"]["precession_deg"] < own["before"]["precession_deg"] / 3


@pytest.mark.parametrize(
    "text",
    [
        'time, "Position",\n0,0.1,\n\n1,1.5E-01,\n,,\n',
        "Log of the stage\n\ntime;position\n0;0,1\n1;0,15\n",
        "position\ttime\n0.1\t0\n0.15\t1\n",
        "position\n0,1\n0,15\n",
    ],
)
def test_positions_survive_a_spreadsheet(tmp_path, text):
    (tmp_path / "log.csv").write_text(text, "utf-8-sig", newline="\r\n")
    assert read_positions(tmp_path / "log.csv").tolist() == [0.1, 0.15]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("time,z\n0,1\n", "named position"),
        ("time,position\n0,0,1\n", "line 2"),
        ("position\n0\n54\n", "span"),
    ],
)
def test_bad_positions_name_the_cause(tmp_path, text, cause):
    (tmp_path / "log.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_positions(tmp_path / "log.csv")

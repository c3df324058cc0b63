"""Stabilize a recorded scan, or make a sheath reference of one."""

from contextlib import closing
from pathlib import Path

import numpy as np

from endosight.arrays import Array
from endosight.errors import blaming
from endosight.io.output import staged, staged_file
from endosight.io.stacks import NpyWriter, TiffWriter
from endosight.oct import calibration
from endosight.oct.reference import SheathReference
from endosight.oct.settings import ScanSettings, VolumeSettings
from endosight.oct.stabilizer import Stabilizer, Warp
from endosight.oct.volume import write_volume
from endosight.progress import progress
from endosight.report import pictures
from endosight.runs.oct_evaluation import REPORT_FILES, compare, write_report
from endosight.runs.oct_input import Scan
from endosight.runs.tally import Summary, Tally

STACK, VOLUME = "stabilized.tif", "volume.nrrd"
FILES = (STACK, VOLUME, "angles.npy", "confidence.npy", *REPORT_FILES)


def stabilize(
    scan: Scan, out: Path, settings: VolumeSettings, reference: Path | None = None, force: bool = False
) -> Summary:
    """Write `FILES` to `out`; the volume only if the scan's scale is known."""
    settings, frames, positions = scan.complete(settings), scan.open(), scan.each_position_m()
    stabilizer = Stabilizer(settings, SheathReference.load(reference) if reference else None)
    tally, rotations_deg, confidence, anchored = Tally(scan.path, frames), [], [], 0

    def process(frame: Array, stamp_s: float) -> Warp:
        return stabilizer.process(frame, stamp_s, next(positions))

    with staged(out, FILES, force) as scratch:
        with (
            closing(TiffWriter(scratch / STACK, frames.count)) as stack,
            closing(NpyWriter(scratch / "angles.npy")) as angles,
            closing(NpyWriter(scratch / "confidence.npy")) as confidences,
        ):
            for _, warp in tally.run("Stabilizing", process):
                stack.append(warp.image)
                angles.append(np.degrees(warp.angles_rad))
                confidences.append(warp.confidence)
                rotations_deg.append(np.degrees(warp.rotation_rad) if warp.state == "tracking" else np.nan)
                confidence.append(float(warp.confidence.mean()))
                anchored += warp.anchored

        share = stabilizer.sheath_share
        summary = tally.summary(
            settings, anchored_frames=anchored, mean_confidence=float(np.mean(confidence)), sheath_share=share
        )
        summary["note"] = _make_volume(scratch, scan.positions_m, np.isfinite(rotations_deg), settings)
        figures, shown = compare(scan, scratch / STACK, settings, share)
        shown["The overall rotation that was removed."] = pictures.chart("rotation (°)", rotations_deg)
        shown["The A-lines' mean confidence."] = pictures.chart("confidence", confidence)
        write_report(scratch, "OCT stabilization", summary | figures, shown)
    return summary | figures


def _make_volume(folder: Path, positions_m: Array | None, tracked: Array, settings: VolumeSettings) -> str:
    """Why there is no volume, or an empty string."""
    if positions_m is None:
        positions_m = settings.frame_step_m * np.arange(len(tracked))
    if not settings.sample_m or not np.ptp(positions_m):
        return f"No {VOLUME}: its scale needs sample_m, and frame_step_m or positions."
    scans = progress(
        Scan(folder / STACK).polar(ScanSettings(layout="rows")), "Writing the volume", len(tracked)
    )
    write_volume(folder / VOLUME, scans, positions_m[: len(tracked)], tracked, settings)
    return ""


def calibrate(scan: Scan, out: Path, settings: ScanSettings, force: bool = False) -> SheathReference:
    """Write the reference to `out`."""
    settings, frames = scan.complete(settings), scan.open()
    placed = zip((frame for frame, _ in frames), scan.each_position_m(), strict=False)
    with staged_file(out, force) as scratch:
        with blaming(scan.path):
            reference = calibration.calibrate(progress(placed, "Calibrating", frames.count), settings)
        reference.save(scratch)
    return reference

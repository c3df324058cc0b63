"""Stabilize a recorded scan, or make a sheath reference of one."""

from contextlib import closing
from pathlib import Path

from endosight.arrays import Array
from endosight.errors import blaming
from endosight.io.output import staged_file
from endosight.oct import calibration
from endosight.oct.reference import SheathReference
from endosight.oct.settings import ScanSettings, VolumeSettings
from endosight.oct.stabilizer import Stabilizer, Warp
from endosight.progress import progress
from endosight.runs import oct_record
from endosight.runs.oct_evaluation import REPORT_FILES, compare, write_report
from endosight.runs.oct_input import Scan
from endosight.runs.tally import Run, Summary

FILES = (*oct_record.FILES, *REPORT_FILES)


def stabilize(
    scan: Scan, out: Path, settings: VolumeSettings, reference: Path | None = None, force: bool = False
) -> Summary:
    """Write `FILES` to `out`; the volume only if the scan's scale is known."""
    settings, frames, positions = scan.complete(settings), scan.open(), scan.each_position_m()
    stabilizer = Stabilizer(settings, SheathReference.load(reference) if reference else None)
    run = Run(scan.path, frames)

    def process(frame: Array, stamp_s: float) -> Warp:
        return stabilizer.process(frame, stamp_s, next(positions))

    with run.writing(out, FILES, force) as scratch:
        with closing(oct_record.Record(scratch, settings, frames.count)) as record:
            for index, (_, warp) in enumerate(run.results("Stabilizing", frames, process)):
                record.append(
                    warp, index * settings.frame_step_m if scan.positions_m is None else warp.position_m
                )

        share = stabilizer.sheath_share
        figures, shown = compare(scan, scratch / oct_record.STACK, settings, share, run.interrupted)
        summary = run.summary(settings, record.note, **record.figures(), sheath_share=share) | figures
        write_report(scratch, "OCT stabilization", summary, shown | record.charts())
    return summary


def calibrate(scan: Scan, out: Path, settings: ScanSettings, force: bool = False) -> SheathReference:
    """Write the reference to `out`."""
    settings, frames = scan.complete(settings), scan.open()
    placed = zip((frame for frame, _ in frames), scan.each_position_m(), strict=False)
    with staged_file(out, force) as scratch:
        with blaming(scan.path):
            reference = calibration.calibrate(progress(placed, "Calibrating", frames.count), settings)
        reference.save(scratch)
    return reference

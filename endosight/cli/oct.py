"""The commands for catheter OCT."""

from pathlib import Path
from typing import Annotated

import typer

from endosight.cli.options import Force, Out, OutFile, Topic, with_settings
from endosight.cli.outcome import announce
from endosight.oct.settings import ScanSettings, VolumeSettings

ScanPath = Annotated[
    Path, typer.Argument(help="A TIFF, NumPy, DICOM or raw file, a video, a folder of frames, or a bag.")
]
Raw = Annotated[str, typer.Option(help="The frames of a raw file, such as 504x968:uint16.")]
Positions = Annotated[
    Path | None, typer.Option(help="A CSV file with a row per frame, and metres in the column `position`.")
]


@with_settings
def stabilize(
    scan: ScanPath,
    out: Out,
    settings: VolumeSettings,
    reference: Annotated[Path | None, typer.Option(help="The result of `endosight oct calibrate`.")] = None,
    positions: Positions = None,
    raw: Raw = "",
    topic: Topic = "",
    force: Force = False,
) -> None:
    """Remove rotational distortion from a pullback's B-scans."""
    from endosight.runs import oct

    announce(oct.stabilize(oct.Scan(scan, raw, positions, topic), out, settings, reference, force), out)


@with_settings
def calibrate(
    scan: ScanPath,
    out: OutFile,
    settings: ScanSettings,
    positions: Positions = None,
    raw: Raw = "",
    topic: Topic = "",
    force: Force = False,
) -> None:
    """Make a catheter's sheath reference from an internal pullback beside a flat ruler."""
    from endosight.runs import oct

    reference = oct.calibrate(oct.Scan(scan, raw, positions, topic), out, settings, force)
    index = "position" if reference.has_positions else "frame"
    typer.echo(f"Wrote {len(reference.patterns)} frames of sheath to {out}, indexed by {index}")


@with_settings
def evaluate(
    scan: ScanPath,
    result: Annotated[Path, typer.Argument(help="The result folder, or any stabilized polar stack.")],
    settings: ScanSettings,
    truth: Annotated[Path | None, typer.Option(help="The true angles, in the form of angles.npy.")] = None,
    out: Annotated[Path | None, typer.Option("--output", "-o", help="A folder to write a report to.")] = None,
    raw: Raw = "",
    topic: Topic = "",
    force: Force = False,
) -> None:
    """Measure how steady a scan is, before and after stabilization."""
    from endosight.runs import oct_evaluation

    summary = oct_evaluation.evaluate(
        oct_evaluation.Scan(scan, raw, topic=topic), result, truth, out, settings, force
    )
    typer.echo(f"{'':24}{'before':>12}{'after':>12}")
    for name, before in summary["before"].items():
        typer.echo(f"{name:24}{before:12.2f}{summary['after'][name]:12.2f}")

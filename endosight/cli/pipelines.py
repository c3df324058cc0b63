"""The commands that run a pipeline or prepare its input."""

from pathlib import Path
from typing import Annotated, Any

import typer

from endosight.cli.options import Force, Out, OutFile, Recording, with_settings
from endosight.errors import blaming
from endosight.localization.settings import LocalizationSettings, Organ
from endosight.mosaic.settings import MosaicSettings
from endosight.oct.settings import OctSettings


@with_settings
def stabilize(scan: Recording, out: Out, settings: OctSettings, force: Force = False) -> None:
    """Remove rotational distortion from polar B-scans (one A-line per row, catheter on the left)."""
    from endosight.runs import oct

    _announce(oct.stabilize(scan, out, settings, force), out)


def build_map(
    mask: Annotated[Path, typer.Argument(help="The lumen's mask, as NIfTI, NRRD or MetaImage.")],
    organ: Annotated[Organ, typer.Option(help="What the mask shows.")],
    out: OutFile,
    force: Force = False,
) -> None:
    """Build the map that localization needs."""
    from endosight.io.output import staged_file
    from endosight.io.volumes import read_volume
    from endosight.localization.lumen_map import LumenMap
    from endosight.progress import working

    with staged_file(out, force) as scratch, working("Building the map"), blaming(mask):
        lumen = LumenMap.from_mask(read_volume(mask), organ)
        lumen.save(scratch)
    typer.echo(f"Mapped {1e6 * lumen.voxel_m**3 * (lumen.clearance_m > 0).sum():.0f} mL of {organ} to {out}")


@with_settings
def localize(
    video: Recording,
    map_file: Annotated[Path, typer.Option("--map", help="The result of `endosight map build`.")],
    camera: Annotated[Path, typer.Option(help="The scope's calibration, as ROS camera YAML.")],
    start: Annotated[Path, typer.Option(help="A TUM file whose first line is the first frame's pose.")],
    out: Out,
    settings: LocalizationSettings,
    rate_hz: Annotated[
        float, typer.Option(min=1, max=1000, help="The frame rate of a stack or folder.")
    ] = 25,
    force: Force = False,
) -> None:
    """Track an endoscope through the patient's map."""
    from endosight.runs import localization

    summary = localization.localize(
        video,
        out,
        settings,
        map_file=map_file,
        camera_file=camera,
        start_file=start,
        rate_hz=rate_hz,
        force=force,
    )
    _announce(summary, out)


@with_settings
def mosaic(video: Recording, out: Out, settings: MosaicSettings, force: Force = False) -> None:
    """Join a microscope's video into one picture."""
    from endosight.runs.mosaic import build_mosaic

    _announce(build_mosaic(video, out, settings, force), out)


def _announce(summary: dict[str, Any], out: Path) -> None:
    rate = summary["frames"] / summary["seconds"]
    typer.echo(f"Tracked {summary['tracked_frames']} of {summary['frames']} frames at {rate:.0f} frames/s.")
    for reason, count in summary["reasons"].items():
        typer.echo(f"  {count} x {reason}")
    typer.echo(f"See {out / 'report.html'}")

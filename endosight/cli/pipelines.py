"""The commands for localization and mosaics."""

from pathlib import Path
from typing import Annotated

import typer

from endosight.cli.options import Force, Out, OutFile, Recording, with_settings
from endosight.cli.outcome import announce
from endosight.errors import blaming
from endosight.localization.settings import LocalizationSettings, Organ
from endosight.mosaic.settings import MosaicSettings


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
    announce(summary, out)


@with_settings
def mosaic(video: Recording, out: Out, settings: MosaicSettings, force: Force = False) -> None:
    """Join a microscope's video into one picture."""
    from endosight.runs.mosaic import build_mosaic

    announce(build_mosaic(video, out, settings, force), out)

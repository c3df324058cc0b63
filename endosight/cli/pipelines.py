"""The commands for localization and mosaics."""

from pathlib import Path
from typing import Annotated

import typer

from endosight.cli.options import Force, Out, OutFile, Recording, Topic, with_settings
from endosight.cli.outcome import announce
from endosight.errors import blaming
from endosight.localization.settings import LocalizationSettings, MapSettings, Organ
from endosight.mosaic.settings import MosaicSettings


@with_settings
def build_map(
    source: Annotated[
        Path,
        typer.Argument(
            help="A CT or a mask (DICOM folder, NIfTI, NRRD, MetaImage), or a mesh (STL, PLY, OBJ, VTK)."
        ),
    ],
    organ: Annotated[Organ, typer.Option(help="Which lumen to map.")],
    out: OutFile,
    settings: MapSettings,
    force: Force = False,
) -> None:
    """Build the map that localization needs, and a picture to check it by."""
    from endosight.progress import working
    from endosight.runs.mapping import write_map

    with working("Building the map"):
        outcome = write_map(source, out, organ, settings, force)
    typer.echo(outcome)


@with_settings
def localize(
    video: Recording,
    map_file: Annotated[Path, typer.Option("--map", help="The result of `endosight map build`.")],
    out: Out,
    settings: LocalizationSettings,
    camera: Annotated[
        Path | None, typer.Option(help="The scope's calibration, as YAML. A bag has its own.")
    ] = None,
    start: Annotated[
        Path | None, typer.Option(help="A TUM file whose first line hints at the first frame's pose.")
    ] = None,
    insertion: Annotated[
        Path | None, typer.Option(help="The robot's log: a CSV file with time (s) and insertion (m).")
    ] = None,
    rate_hz: Annotated[
        float, typer.Option(min=1, max=1000, help="The frame rate of a stack or folder.")
    ] = 25,
    topic: Topic = "",
    force: Force = False,
) -> None:
    """Find and track an endoscope in the patient's map."""
    from endosight.runs import localization

    summary = localization.localize(
        video,
        out,
        settings,
        map_file=map_file,
        camera_file=camera,
        start_file=start,
        insertion_file=insertion,
        rate_hz=rate_hz,
        topic=topic,
        force=force,
    )
    announce(summary, out)


def evaluate_trajectory(
    found: Annotated[Path, typer.Argument(help="The estimated poses, as a TUM file.")],
    truth: Annotated[Path, typer.Argument(help="The true poses, as a TUM file.")],
    map_file: Annotated[Path | None, typer.Option("--map", help="The map, to compare segments too.")] = None,
) -> None:
    """Measure a trajectory's absolute and relative errors."""
    from endosight.io.trajectories import read_trajectory
    from endosight.localization.evaluation import paired, trajectory_figures
    from endosight.localization.lumen_map import LumenMap

    ours, theirs = list(read_trajectory(found)), list(read_trajectory(truth))
    with blaming(found):
        poses = paired(ours, theirs)
    figures = trajectory_figures(*poses, LumenMap.load(map_file).centre_line if map_file else None)
    typer.echo(f"Compared {len(poses[0])} of {len(ours)} poses with {len(theirs)} true ones.")
    for name, value in figures.items():
        typer.echo(f"{name:20}{value:12.4f}")


@with_settings
def mosaic(
    video: Recording, out: Out, settings: MosaicSettings, topic: Topic = "", force: Force = False
) -> None:
    """Join a microscope's video into one picture."""
    from endosight.runs.mosaic import build_mosaic

    announce(build_mosaic(video, out, settings, force, topic), out)


def evaluate_mosaic(
    video: Recording,
    results: Annotated[list[Path], typer.Argument(help="Result folders. Each is tested against the first.")],
    truth: Annotated[Path | None, typer.Option(help="A folder with the true transforms.csv.")] = None,
    topic: Topic = "",
) -> None:
    """Measure the 5-frame SSIM of mosaics, and their placement error if the truth is known."""
    from endosight.runs.mosaic_evaluation import evaluate

    for result, figures in zip(results, evaluate(video, results, truth, topic), strict=True):
        typer.echo(
            "\n".join([str(result), *(f"  {name:22}{value:12.4g}" for name, value in figures.items())])
        )

"""The commands that make data and weights."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from endosight.cli.options import Force, Out, OutFile, Seed
from endosight.settings import Device

TrainingDevice = Annotated[Device, typer.Option(help="Where to train; auto takes CUDA when there is one.")]


def simulate(
    scene: Annotated[Literal["oct", "airway", "colon", "microscope"], typer.Argument(help="What to record.")],
    out: Out,
    frames: Annotated[int, typer.Option(min=2, max=100_000, help="The recording's length.")] = 500,
    seed: Seed = 0,
    mode: Annotated[Literal["robotic", "pullback"], typer.Option(help="The kind of OCT scan.")] = "robotic",
    lumen: Annotated[
        Literal["vessel", "wide", "still"],
        typer.Option(help="For OCT. Wide is partly out of reach, with stick-slip; still does not advance."),
    ] = "vessel",
    force: Force = False,
) -> None:
    """Make a procedural recording with its ground truth."""
    from endosight.sim import cases

    if scene == "oct":
        cases.write_oct(out, frames, seed, mode == "pullback" and lumen != "still", lumen, force)
    elif scene == "microscope":
        cases.write_microscope(out, frames, seed, force)
    else:
        cases.write_endoscopy(out, scene, frames, seed, force)
    typer.echo(f"Wrote {frames} frames and their truth to {out}")


def train_depth(
    out: OutFile,
    views: Annotated[int, typer.Option(min=1, help="How many pictures to simulate.")] = 40_000,
    steps: Annotated[int, typer.Option(min=40, help="How many batches to train on.")] = 20_000,
    seed: Seed = 0,
    device: TrainingDevice = "auto",
    force: Force = False,
) -> None:
    """Train the depth network on the simulator. The defaults are the recipe of the shipped weights."""
    from endosight.io.output import staged_file
    from endosight.training.depth import train_depth

    with staged_file(out, force) as scratch:
        error = train_depth(scratch, views, steps, seed, device)
    typer.echo(f"Wrote {out}; the mean error in log range over the last batches was {error:.3f}")


def train_nurd(
    out: OutFile,
    scan: Annotated[
        list[Path] | None, typer.Option(help="A scan of your own to learn from; repeatable.")
    ] = None,
    fine_tune: Annotated[bool, typer.Option("--fine-tune", help="Start from the shipped weights.")] = False,
    steps: Annotated[int, typer.Option(min=40, help="How many batches to train on.")] = 15_000,
    seed: Seed = 0,
    device: TrainingDevice = "auto",
    force: Force = False,
) -> None:
    """Train the network of the OCT method `paper`, on synthetic distortion. It needs no labels."""
    from endosight.io.output import staged_file
    from endosight.oct.settings import ScanSettings
    from endosight.runs.oct_input import Scan
    from endosight.training.nurd import train_nurd

    with staged_file(out, force) as scratch:
        recordings = [Scan(path).polar(ScanSettings()) for path in scan or []]
        error = train_nurd(scratch, recordings, steps, seed, device, fine_tune)
    typer.echo(f"Wrote {out}; the median error in degrees over the last batches was {error:.2f}")

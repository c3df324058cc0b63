"""The commands that make data and weights."""

from typing import Annotated, Literal

import typer

from endosight.cli.options import Force, Out, OutFile, Seed
from endosight.localization.settings import Device


def simulate(
    scene: Annotated[Literal["oct", "airway", "colon", "microscope"], typer.Argument(help="What to record.")],
    out: Out,
    frames: Annotated[int, typer.Option(min=2, max=100_000, help="The recording's length.")] = 500,
    seed: Seed = 0,
    mode: Annotated[Literal["robotic", "pullback"], typer.Option(help="The kind of OCT scan.")] = "robotic",
    force: Force = False,
) -> None:
    """Make a procedural recording with its ground truth."""
    from endosight.sim import cases

    if scene == "oct":
        cases.write_oct(out, frames, seed, sliding_sheath=mode == "pullback", force=force)
    elif scene == "microscope":
        cases.write_microscope(out, frames, seed, force)
    else:
        cases.write_endoscopy(out, scene, frames, seed, force)
    typer.echo(f"Wrote {frames} frames and their truth to {out}")


def train_depth(
    out: OutFile,
    views: Annotated[int, typer.Option(min=1, help="How many pictures to simulate.")] = 48_000,
    steps: Annotated[int, typer.Option(min=40, help="How many batches to train on.")] = 30_000,
    seed: Seed = 0,
    device: Annotated[
        Device, typer.Option(help="Where to train; auto takes CUDA when there is one.")
    ] = "auto",
    force: Force = False,
) -> None:
    """Train the depth network on the simulator. The defaults are the recipe of the shipped weights."""
    from endosight.io.output import staged_file
    from endosight.training.depth import train_from_scratch

    with staged_file(out, force) as scratch:
        error = train_from_scratch(scratch, views, steps, seed, device)
    typer.echo(f"Wrote {out}; the mean error in log range over the last batches was {error:.3f}")

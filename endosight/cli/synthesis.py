"""The command that makes data."""

from typing import Annotated, Literal

import typer

from endosight.cli.options import Force, Out, Seed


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

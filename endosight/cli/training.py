"""The commands that train networks."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from endosight.cli.options import Force, OutFile, Seed
from endosight.errors import InputError, blaming
from endosight.settings import Device

if TYPE_CHECKING:
    from endosight.localization.lumen_map import LumenMap

TrainingDevice = Annotated[Device, typer.Option(help="Where to train; auto takes CUDA when there is one.")]
Steps = Annotated[int, typer.Option(min=40, help="How many batches to train on.")]
BatchSize = Annotated[int, typer.Option(min=16, max=1024, help="How many views make a batch.")]
Maps = Annotated[
    list[Path] | None,
    typer.Option("--map", help="A map to simulate views in, beside procedural ones; repeatable."),
]
Tissue = Annotated[
    list[Path] | None, typer.Option(help="A picture, video or folder of your own to learn from; repeatable.")
]
Generic = Annotated[bool, typer.Option("--generic", help="Learn from everyday shapes instead of tissue.")]
FineTune = Annotated[bool, typer.Option("--fine-tune", help="Start from the shipped weights.")]
DEPTH_STEPS, ADAPTATION_STEPS = 19_000, 300


def train_depth(
    out: OutFile,
    maps: Maps = None,
    video: Annotated[
        Path | None, typer.Option(help="Adapt the shipped weights to this video instead. It needs no labels.")
    ] = None,
    camera: Annotated[Path | None, typer.Option(help="The calibration of --video.")] = None,
    steps: Annotated[
        int | None,
        typer.Option(min=40, help=f"How many batches: {DEPTH_STEPS}, or {ADAPTATION_STEPS} with --video."),
    ] = None,
    batch_size: BatchSize = 32,
    seed: Seed = 0,
    device: TrainingDevice = "auto",
    force: Force = False,
) -> None:
    """Train the depth network on the simulator, or adapt it to your own video."""
    from endosight.io.calibration import read_camera
    from endosight.io.frames import open_frames
    from endosight.io.output import staged_file
    from endosight.localization.framing import Framing
    from endosight.training.adaptation import adapt_depth
    from endosight.training.depth import RECIPE

    if (video is None) != (camera is None):
        raise InputError("--video and --camera go together")
    with staged_file(out, force) as scratch:
        if video and camera:
            framing = Framing(read_camera(camera))
            sights = filter(None, (framing.sight(frame) for frame, _ in open_frames(video)))
            with blaming(video):
                error = adapt_depth(scratch, sights, steps or ADAPTATION_STEPS, seed, device)
        else:
            error = RECIPE.train(scratch, _load(maps), steps or DEPTH_STEPS, batch_size, seed, device)
    unit = "degrees of flow" if video else "log range"
    typer.echo(f"Wrote {out}; the mean error in {unit} over the last batches was {error:.3f}")


def train_isd(
    out: OutFile,
    maps: Maps = None,
    steps: Steps = 9500,
    batch_size: BatchSize = 64,
    seed: Seed = 0,
    device: TrainingDevice = "auto",
    force: Force = False,
) -> None:
    """Train the network with which the localization method `paper` finds its first frame."""
    from endosight.io.output import staged_file
    from endosight.training.isd import RECIPE

    with staged_file(out, force) as scratch:
        error = RECIPE.train(scratch, _load(maps), steps, batch_size, seed, device)
    typer.echo(f"Wrote {out}; in the last batches, {error:.1%} of the views were closest to a wrong place")


def _load(maps: list[Path] | None) -> "list[LumenMap]":
    from endosight.localization.lumen_map import LumenMap

    return [LumenMap.load(path) for path in maps or []]


def train_nurd(
    out: OutFile,
    scan: Annotated[
        list[Path] | None, typer.Option(help="A scan of your own to learn from; repeatable.")
    ] = None,
    fine_tune: FineTune = False,
    steps: Steps = 15_000,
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


def train_keypoints(
    out: OutFile,
    tissue: Tissue = None,
    generic: Generic = False,
    fine_tune: FineTune = False,
    steps: Steps = 6000,
    seed: Seed = 0,
    device: TrainingDevice = "auto",
    force: Force = False,
) -> None:
    """Train the mosaic's keypoint detector and descriptor, by homographic adaptation. It needs no labels."""
    from endosight.io.output import staged_file
    from endosight.training.keypoints import train_keypoints
    from endosight.training.tissue import read_pictures

    with staged_file(out, force) as scratch:
        error = train_keypoints(scratch, read_pictures(tissue or []), steps, seed, device, generic, fine_tune)
    typer.echo(
        f"Wrote {out}; in the last batches, {error:.1%} of the descriptors were closest to a wrong one"
    )


def train_matcher(
    out: OutFile,
    keypoints: Annotated[
        Path | None, typer.Option(help="The detector to train for, if not the shipped one.")
    ] = None,
    tissue: Tissue = None,
    generic: Generic = False,
    fine_tune: FineTune = False,
    steps: Steps = 3000,
    seed: Seed = 0,
    device: TrainingDevice = "auto",
    force: Force = False,
) -> None:
    """Train the mosaic's attentional matcher, on warped patches. It needs no labels."""
    from endosight.io.output import staged_file
    from endosight.layers import WEIGHTS
    from endosight.training.matcher import train_matcher
    from endosight.training.tissue import read_pictures

    with staged_file(out, force) as scratch:
        detector, pictures = keypoints or WEIGHTS / "keypoints.safetensors", read_pictures(tissue or [])
        error = train_matcher(scratch, detector, pictures, steps, seed, device, generic, fine_tune)
    typer.echo(f"Wrote {out}; in the last batches, {error:.1%} of the true matches were missed")

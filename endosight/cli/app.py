"""The tree of commands, and how they end."""

import gc
import os
import signal
import sys

import typer

from endosight.cli import oct, pipelines, synthesis, training
from endosight.cli.options import Command
from endosight.errors import InputError
from endosight.threads import limit_threads

app = typer.Typer(
    help="Image pipelines for robot-assisted endoscopy and microsurgery. Not a medical device.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def _group(name: str, summary: str, **commands: Command) -> None:
    group = typer.Typer(help=summary, no_args_is_help=True)
    app.add_typer(group, name=name)
    for verb, command in commands.items():
        group.command(verb)(command)


_group("oct", "Stabilize catheter OCT.", stabilize=oct.stabilize, calibrate=oct.calibrate)
_group("map", "Prepare a patient's lumen for localization.", build=pipelines.build_map)
app.command("localize")(pipelines.localize)
app.command("mosaic")(pipelines.mosaic)
app.command("simulate")(synthesis.simulate)
_group(
    "evaluate",
    "Measure a result.",
    oct=oct.evaluate,
    trajectory=pipelines.evaluate_trajectory,
    mosaic=pipelines.evaluate_mosaic,
)
_group(
    "train",
    "Train a network.",
    depth=training.train_depth,
    isd=training.train_isd,
    keypoints=training.train_keypoints,
    matcher=training.train_matcher,
    nurd=training.train_nurd,
)


def main() -> None:
    """Run the command line. Bad input ends it with one line and the status 1."""
    if sys.argv[1:2] in (["oct"], ["evaluate"], ["localize"], ["mosaic"]):
        limit_threads(1)  # A frame's steps are too small to share out, and decoding takes the other core.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Unwind, so that scratch files go.
    try:
        app(prog_name="endosight")
    except InputError as error:
        sys.exit(f"endosight: {error}")
    except OSError as error:
        sys.exit(f"endosight: {error.filename or 'the system'}: {error.strerror or error}")
    except MemoryError:
        sys.exit("endosight: there is not enough memory for this input")
    finally:
        gc.freeze()  # Python would spend half a second on PyTorch's objects as it exits.

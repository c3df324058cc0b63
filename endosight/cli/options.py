"""Options that commands share, and those that come from a settings model."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from endosight.settings import Settings, help_text

Out = Annotated[Path, typer.Option("--output", "-o", help="The folder to write to.")]
OutFile = Annotated[Path, typer.Option("--output", "-o", help="The file to write.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an existing result.")]
Seed = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]
Recording = Annotated[
    Path, typer.Argument(help="A video, a TIFF or NumPy stack, a folder of frames, or a bag.")
]
Topic = Annotated[str, typer.Option(help="The images to take from a bag that has several.")]

Command = Callable[..., None]


def with_settings(command: Command) -> Command:
    """Turn a command's `settings` parameter into one option per field of its model."""
    own = dict(inspect.signature(command).parameters)
    model: type[Settings] = own.pop("settings").annotation

    @functools.wraps(command)
    def run(**values: Any) -> None:
        settings = model.parse({name: values.pop(name) for name in model.model_fields})
        command(settings=settings, **values)

    options = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=typer.Option(field.default, help=help_text(field), rich_help_panel="Settings"),
            annotation=field.annotation,
        )
        for name, field in model.model_fields.items()
    ]
    run.__signature__ = inspect.Signature([*own.values(), *options])  # type: ignore[attr-defined]
    return run

"""Writes the parameter files in `config/` and the reference pages: `make reference`."""

import json
import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from endosight.settings import help_text

from .interfaces import INTERFACES
from .rig import RigParameters
from .settings import PARAMETERS

CONFIG_FILES = {
    "rig": ["rig", "pullback", "oct_stabilizer", "localizer", "mosaicker"],
    "oct": ["oct_stabilizer"],
    "localization": ["localizer"],
    "mosaic": ["mosaicker"],
    "camera": ["camera"],
}
PARAMETERS_PAGE = """\
# Parameters

Made by `make reference` from the settings models. Parameters are read at start; an unknown one is an error.
A pipeline's own settings are also options of its command: `max_shift_deg` is `--max-shift-deg`.
Every node accepts those of `rig`, so a file gives them once, under `/**`.
`config/rig.yaml` has all the defaults.
"""
TOPICS_PAGE = """\
# Topics, services and actions

Made by `make reference`. `msg/` and `action/` describe the fields. Every node but `preflight` and `viewer`
also reports on `/diagnostics` once a second. Pictures are made only while someone subscribes.
"""


def generated_files() -> dict[str, str]:
    """Each file's text, by its path in the repository."""
    pages = {f"config/{stem}.yaml": _config(nodes) for stem, nodes in CONFIG_FILES.items()}
    pages |= {"docs/parameters.md": _parameters_page(), "docs/topics.md": _topics_page()}
    return {path: "\n".join(lines) + "\n" for path, lines in pages.items()}


def _described(node: str) -> Iterator[tuple[str, FieldInfo, str]]:
    """A node's own parameters, or those of the rig, each with its meaning."""
    shared = RigParameters.model_fields
    own = (
        shared
        if node == "rig"
        else {n: f for n, f in PARAMETERS[node].model_fields.items() if n not in shared}
    )
    for name, field in own.items():
        is_choice = get_origin(field.annotation) is Literal
        yield (
            name,
            field,
            help_text(field) + (f" One of: {', '.join(get_args(field.annotation))}." if is_choice else ""),
        )


def _config(nodes: list[str]) -> Iterator[str]:
    yield "# The defaults, made by `make reference`. Edit a copy."
    for node in nodes:
        yield from ("/**:" if node == "rig" else f"/**/{node}:", "  ros__parameters:")
        for name, field, meaning in _described(node):
            yield from textwrap.wrap(meaning, 108, initial_indent="    # ", subsequent_indent="    # ")
            # ROS cannot tell the type of an empty list.
            yield f"    {'# ' * (field.default == [])}{name}: {json.dumps(field.default)}"


def _parameters_page() -> Iterator[str]:
    yield PARAMETERS_PAGE.strip()
    for node in "rig", *(name for name in PARAMETERS if name != "demo_director"):
        yield from (f"\n## `{node}`\n", "| Parameter | Default | Meaning |", "|---|---|---|")
        for name, field, meaning in _described(node):
            yield f"| `{name}` | `{json.dumps(field.default)}` | {meaning} |"


def _topics_page() -> Iterator[str]:
    yield TOPICS_PAGE.strip()
    for node, interfaces in INTERFACES.items():
        yield from (f"\n## `{node}`\n", "| | Name | Type | Meaning |", "|---|---|---|---|")
        for role, name, kind, meaning, _ in interfaces:
            yield f"| {role} | `{name}` | `{kind.rpartition('/')[2]}` | {meaning} |"


if __name__ == "__main__":
    for path, text in generated_files().items():
        Path(path).write_text(text)

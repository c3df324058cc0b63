"""Finds the mistakes in a parameter file that ROS would pass over in silence. Imports no ROS."""

from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from endosight.errors import InputError, blaming, reading
from endosight.io.yaml_files import read_yaml

from .settings import PARAMETERS


def parameters_in(path: Path, node: str) -> dict[str, Any]:
    """What a file gives a node, in any namespace. Refuses one that misspells any of our nodes."""
    found: dict[str, Any] = {}
    with reading(path, "parameter file", TypeError, ValueError), blaming(path):
        for section, parameters in _sections(read_yaml(path), ""):
            name = section.rpartition("/")[2]
            if name not in PARAMETERS and (near := get_close_matches(name, PARAMETERS, 1, cutoff=0.85)):
                raise InputError(f"there is no node {name}; did you mean {near[0]}?")
            found |= parameters if name in (node, "*", "**") else {}
    return found


def _sections(entries: Any, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    if not isinstance(entries, dict):
        raise InputError(
            f"{name.lstrip('/') or 'the file'}: parameters go under a node's name and ros__parameters"
        )
    for key, value in entries.items():
        yield from [(name, value)] if key == "ros__parameters" else _sections(value, f"{name}/{key}")

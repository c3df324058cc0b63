"""A node's parameters as the JSON text that it publishes on `~/settings`, and that bags keep."""

import json
from collections.abc import Mapping
from typing import Any

from endosight import __version__
from endosight.errors import InputError

FORMAT_VERSION = 1


def to_text(parameters: Mapping[str, Any]) -> str:
    """With the versions of the format and of Endosight."""
    return json.dumps({"format": FORMAT_VERSION, "version": __version__, "parameters": parameters})


def from_text(text: str) -> dict[str, Any]:
    """The parameters."""
    stored = json.loads(text)
    if stored["format"] > FORMAT_VERSION:
        raise InputError(f"settings of format {stored['format']} need a newer Endosight")
    return dict(stored["parameters"])

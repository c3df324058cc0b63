"""Writes the parameter files in `config/` and their reference page, from the settings: `make reference`."""

import json
import textwrap
from pathlib import Path
from typing import get_args

from endosight.settings import help_text

from .settings import PARAMETERS

CONFIG_FILES = {
    "oct_stabilizer": "oct",
    "localizer": "localization",
    "mosaicker": "mosaic",
    "camera": "camera",
}
INTRODUCTION = """\
# Parameters

Made by `make reference` from the settings models. Parameters are read at start; an unknown one is an error.
A pipeline's own settings are also options of its command: `max_shift_deg` is `--max-shift-deg`.
"""


def generated_files() -> dict[str, str]:
    """Each file's text, by its path in the repository."""
    files, page = {}, [INTRODUCTION]
    for node, stem in CONFIG_FILES.items():
        config = [
            "# The defaults, made by `make reference`. Edit a copy.",
            f"/**/{node}:",
            "  ros__parameters:",
        ]
        page += [f"## `{node}`\n", "| Parameter | Default | Meaning |", "|---|---|---|"]
        for name, field in PARAMETERS[node].model_fields.items():
            choices = get_args(field.annotation)
            meaning = help_text(field) + (f" One of: {', '.join(choices)}." if choices else "")
            config += textwrap.wrap(meaning, 108, initial_indent="    # ", subsequent_indent="    # ")
            config.append(f"    {name}: {json.dumps(field.default)}")
            page.append(f"| `{name}` | `{json.dumps(field.default)}` | {meaning} |")
        files[f"config/{stem}.yaml"] = "\n".join(config) + "\n"
        page.append("")
    return files | {"docs/parameters.md": "\n".join(page)}


if __name__ == "__main__":
    for path, text in generated_files().items():
        Path(path).write_text(text)

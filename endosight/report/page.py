"""`summary.json` and `report.html`."""

import base64
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import jinja2

from endosight.arrays import Array
from endosight.images import shrink

FILES = ("summary.json", "report.html")
PICTURE_PX = 1600


def write_report(folder: Path, title: str, summary: Mapping[str, Any], pictures: Mapping[str, Array]) -> None:
    """Write `FILES`. `summary` comes from a `Tally`, and `pictures` go by their captions."""
    (folder / "summary.json").write_text(json.dumps(summary, indent=2) + "\n")
    template = jinja2.Template(
        Path(__file__).with_suffix(".html").read_text(), autoescape=True, trim_blocks=True
    )
    figures = {name: value for name, value in summary.items() if isinstance(value, int | float)}
    encoded = {
        caption: base64.b64encode(cv2.imencode(".jpg", shrink(picture, PICTURE_PX))[1].data).decode()
        for caption, picture in pictures.items()
    }
    page = template.render(summary, title=title, figures=figures, pictures=encoded)
    (folder / "report.html").write_text(page, "utf-8")

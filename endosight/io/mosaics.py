"""A mosaic's picture, and the transform of each frame into it."""

import csv
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from endosight.arrays import Array
from endosight.errors import reading
from endosight.io.output import write_picture

FILES = ("mosaic.png", "transforms.csv")
CELLS = [f"h{row}{column}" for row in range(3) for column in range(3)]


def write_mosaic(folder: Path, picture: Array, picture_from_frames: Iterable[Array | None]) -> None:
    """Write `FILES`. A rejected frame has no transform, and its cells are left empty."""
    write_picture(folder / "mosaic.png", picture)
    with (folder / "transforms.csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["frame", "status", *CELLS])
        for index, homography in enumerate(picture_from_frames):
            cells = (
                ["rejected", *[""] * 9] if homography is None else ["placed", *homography.ravel().tolist()]
            )
            table.writerow([index, *cells])


def read_transforms(folder: Path) -> dict[int, Array]:
    """The homography of each placed frame, by its index."""
    path = folder / "transforms.csv"
    with (
        reading(path, "table of transforms", ValueError, KeyError, TypeError, csv.Error),
        path.open(newline="", encoding="utf-8-sig") as file,
    ):
        placed = [row for row in csv.DictReader(file) if row["status"] == "placed"]
        return {
            int(row["frame"]): np.array([row[cell] for cell in CELLS], float).reshape(3, 3) for row in placed
        }

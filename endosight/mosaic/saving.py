"""Storing a mosaic."""

from pathlib import Path

import numpy as np

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.io import mosaics
from endosight.io.output import write_picture
from endosight.mosaic.mosaicker import Mosaicker
from endosight.mosaic.sheet import Sheet

FILES = (*mosaics.FILES, "other_pieces.png", "mosaic.state")


def paint_all(mosaicker: Mosaicker) -> list[tuple[Sheet, Array]]:
    """Each piece with its picture, the largest first."""
    if not (sheets := mosaicker.sheets()):
        raise InputError(f"no frame was placed: {mosaicker.last_rejection}")
    return [(sheet, sheet.picture()) for sheet in sheets]


def save_mosaic(folder: Path, mosaicker: Mosaicker, painted: list[tuple[Sheet, Array]]) -> None:
    """Write `FILES`. Nothing tells where the other pieces lie, so their frames count as rejected."""
    (main, picture), *others = painted
    mosaics.write_mosaic(
        folder,
        picture,
        (None if pose is None else main.picture_from_mosaic @ pose for pose in mosaicker.poses_on(main)),
    )
    if others:
        width = max(other.shape[1] for _, other in others)
        stack = [np.pad(other, ((0, 16), (0, width - other.shape[1]), (0, 0))) for _, other in others]
        write_picture(folder / "other_pieces.png", np.vstack(stack))
    if state := mosaicker.state():
        state.save(folder / "mosaic.state")

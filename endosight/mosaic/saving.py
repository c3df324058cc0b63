"""Storing a mosaic."""

from pathlib import Path

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.io.mosaics import write_mosaic
from endosight.mosaic.mosaicker import Mosaicker, Placement


def save_mosaic(folder: Path, mosaicker: Mosaicker, picture: Array, placements: list[Placement]) -> None:
    """Write the mosaicker's picture, and each frame's final transform into it."""
    if not any(placement.place for placement in placements):
        raise InputError(
            f"no frame was placed: {placements[-1].reason if placements else 'none has arrived'}"
        )
    shift = mosaicker.painter.picture_from_mosaic
    write_mosaic(
        folder, picture, (shift @ mosaicker.pose_of(p.place) if p.place else None for p in placements)
    )

"""Storing a mosaic."""

from pathlib import Path

from endosight.errors import InputError
from endosight.io.mosaics import write_mosaic
from endosight.mosaic.canvas import Canvas
from endosight.mosaic.mosaicker import Placement


def save_mosaic(folder: Path, canvas: Canvas, placements: list[Placement]) -> None:
    """Write the picture, and each frame's transform into it."""
    poses = [placement.mosaic_from_frame for placement in placements]
    if all(pose is None for pose in poses):
        raise InputError(
            f"no frame was placed: {placements[-1].reason if placements else 'none has arrived'}"
        )
    write_mosaic(
        folder, canvas.picture(), (None if p is None else canvas.picture_from_mosaic @ p for p in poses)
    )

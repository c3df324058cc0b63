"""Storing a mosaic."""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

import numpy as np

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.io import mosaics
from endosight.io.output import write_picture
from endosight.mosaic.mosaicker import Mosaicker

FILES = (*mosaics.FILES, "other_pieces.png", "mosaic.state")


class Snapshot:
    """A mosaic as it stands. Another thread may paint and save it while the mosaicker goes on."""

    def __init__(self, mosaicker: Mosaicker) -> None:
        self.sheets = mosaicker.sheets()
        """The pieces, the largest first."""
        if not self.sheets:
            raise InputError(f"no frame was placed: {mosaicker.last_rejection}")
        self._poses, self._state = mosaicker.poses_on(self.sheets[0]), mosaicker.state(self.sheets[0].layout)

    @cached_property
    def pictures(self) -> list[Array]:
        """Of each piece."""
        return [sheet.picture() for sheet in self.sheets]

    def save(self, folder: Path) -> None:
        """Write `FILES`, once. Nothing tells where other pieces lie, so their frames count as rejected."""
        with ThreadPoolExecutor(1) as pool:
            state = self._state and pool.submit(self._state.save, folder / "mosaic.state")
            self._save_pictures(folder)
            if state:
                state.result()

    def _save_pictures(self, folder: Path) -> None:
        picture_from_mosaic, (picture, *others) = self.sheets[0].picture_from_mosaic, self.pictures
        poses = (None if pose is None else picture_from_mosaic @ pose for pose in self._poses)
        mosaics.write_mosaic(folder, picture, poses)
        if others:
            width = max(other.shape[1] for other in others)
            stack = [np.pad(other, ((0, 16), (0, width - other.shape[1]), (0, 0))) for other in others]
            write_picture(folder / "other_pieces.png", np.vstack(stack))

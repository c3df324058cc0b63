"""The mosaic's picture, as sparse tiles that grow in any direction."""

import itertools
from collections.abc import Iterator

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.mosaic.homography import outline, project, translation

TILE_PX = 256
WEIGHTS = np.arange(256, dtype=np.float32) ** 4
"""By merit. So steep that the best views prevail, and the picture stays sharp where views disagree."""
RETENTION = 1 - 0.8 * np.linspace(0, 1, 256, dtype=np.float32) ** 3
"""By merit, how much weight older views keep: a good new view replaces them, since tissue changes."""


class Canvas:
    """A weighted mean of the views of each place, which favours the better and the newer."""

    def __init__(self) -> None:
        self._tiles: dict[tuple[int, int], tuple[Array, Array]] = {}
        """Per tile, its BGR colour and the weight of the views behind each pixel."""

    def paint(self, frame: Array, merit: Array, mosaic_from_frame: Array) -> None:
        """Blend in a BGR frame. `merit` rates each of its pixels from 0 (unusable) to 255."""
        low, high = footprint(mosaic_from_frame, frame.shape)
        layer = cv2.warpPerspective(
            cv2.merge([frame, merit]), translation(*-low) @ mosaic_from_frame, (high - low).tolist()
        )
        for key, in_tile, in_layer in _pieces(low, high):
            merit_of_layer = cv2.extractChannel(layer[in_layer], 3)
            if not cv2.countNonZero(merit_of_layer):
                continue
            if key not in self._tiles:
                self._tiles[key] = np.zeros((TILE_PX, TILE_PX, 3), "u1"), np.zeros((TILE_PX, TILE_PX), "f4")
            colour, weight = (array[in_tile] for array in self._tiles[key])
            above = cv2.LUT(merit_of_layer, WEIGHTS)
            weight *= cv2.LUT(merit_of_layer, RETENTION)
            colour[:] = cv2.blendLinear(
                cv2.cvtColor(layer[in_layer], cv2.COLOR_BGRA2BGR), colour, above, weight
            )
            weight += above

    def picture(self, bounds: Array, longest_px: int | None = None) -> Array:
        """The BGR picture of `bounds`, black where nothing was seen. Reducing it takes little memory."""
        low, high = bounds
        scale = min(1, longest_px / (high - low).max()) if longest_px else 1
        picture = np.zeros((*np.maximum(np.round(scale * (high - low)[::-1]), 1).astype(int), 3), np.uint8)
        for key, in_tile, in_bounds in _pieces(low, high):
            target = picture[tuple(slice(round(scale * s.start), round(scale * s.stop)) for s in in_bounds)]
            if key in self._tiles and target.size:
                target[:] = cv2.resize(
                    self._tiles[key][0][in_tile], target.shape[1::-1], interpolation=cv2.INTER_AREA
                )
        return picture


def footprint(mosaic_from_frames: Array, shape: tuple[int, ...]) -> Array:
    """The first pixel (x, y) that one or many frames cover, and the one past the last."""
    corners = project(mosaic_from_frames, outline(shape)).reshape(-1, 2)
    return np.array([np.floor(corners.min(axis=0)), np.ceil(corners.max(axis=0)) + 1], int)


def _pieces(
    low: Array, high: Array
) -> Iterator[tuple[tuple[int, int], tuple[slice, ...], tuple[slice, ...]]]:
    """Each tile under a rectangle: its key, and their intersection as an index into either."""
    for key in itertools.product(*map(range, low // TILE_PX, (high - 1) // TILE_PX + 1)):
        corner = np.multiply(key, TILE_PX)
        start, stop = np.maximum(low, corner), np.minimum(high, corner + TILE_PX)
        in_tile, in_rectangle = (
            tuple(map(slice, (start - o)[::-1], (stop - o)[::-1])) for o in (corner, low)
        )
        yield (key[0], key[1]), in_tile, in_rectangle

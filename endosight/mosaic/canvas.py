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
RETENTION = (1 - np.linspace(0, 1, 256, dtype=np.float32) ** 4) ** 3
"""By merit, how much weight older views keep where a new one differs from them, since tissue changes."""
DIFFERENCE = np.interp(np.arange(256), (5, 11, 25, 40), (15, 128, 128, 255)).astype(np.uint8)
"""By the difference in level, how far merit counts, in 128ths. Views that agree are better averaged."""


class Canvas:
    """A weighted mean of the views of each place, which favours the better and the newer."""

    def __init__(self) -> None:
        self._tiles: dict[tuple[int, int], tuple[Array, Array]] = {}
        """Per tile, its BGR colour and the weight of the views behind each pixel."""

    def paint(self, layer: Array, corner: Array) -> None:
        """Blend in a result of `lay`."""
        for key, in_tile, in_layer in _pieces(corner, corner + layer.shape[1::-1]):
            merit = cv2.extractChannel(layer[in_layer], 3)
            if not cv2.countNonZero(merit):
                continue
            if key not in self._tiles:
                self._tiles[key] = np.zeros((TILE_PX, TILE_PX, 3), "u1"), np.zeros((TILE_PX, TILE_PX), "f4")
            colour, weight = (array[in_tile] for array in self._tiles[key])
            new, above = cv2.cvtColor(layer[in_layer], cv2.COLOR_BGRA2BGR), cv2.LUT(merit, WEIGHTS)
            difference = cv2.blur(cv2.cvtColor(cv2.absdiff(new, colour), cv2.COLOR_BGR2GRAY), (9, 9))
            weight *= cv2.LUT(cv2.multiply(merit, cv2.LUT(difference, DIFFERENCE), scale=1 / 128), RETENTION)
            colour[:] = cv2.blendLinear(new, colour, above, weight)
            weight += above

    def picture(self, size: Array) -> Array:
        """The BGR picture from the origin to (width, height), black where nothing was seen."""
        picture = np.zeros((size[1], size[0], 3), np.uint8)
        for key, in_tile, in_picture in _pieces(np.zeros(2, int), size):
            if key in self._tiles:
                picture[in_picture] = self._tiles[key][0][in_tile]
        return picture


def lay(stack: Array, picture_from_frame: Array) -> tuple[Array, Array]:
    """Warp a frame's BGR and merit, from 0 (unusable) to 255. Returns them with their first pixel (x, y)."""
    low, high = footprint(picture_from_frame, stack.shape)
    return cv2.warpPerspective(stack, translation(*-low) @ picture_from_frame, (high - low).tolist()), low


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

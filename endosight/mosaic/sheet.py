"""One piece of the mosaic at one moment, which any thread may paint."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.mosaic.album import View
from endosight.mosaic.canvas import Canvas, footprint, lay
from endosight.mosaic.homography import scaling, translation
from endosight.mosaic.layout import Anchored, Layout
from endosight.mosaic.lighting import gains

VIEWS_AHEAD = 8


@dataclass(frozen=True)
class Sheet:
    """A piece's views, the oldest first. Pixels are of full size."""

    piece: int
    views: list[View]
    layout: Layout
    small_from_full: Array

    def pose(self, place: Anchored) -> Array:
        """The homography from a frame to the first frame of the piece."""
        return full_size(self.layout.pose(place), self.small_from_full)

    @cached_property
    def bounds(self) -> Array:
        """The first pixel (x, y), and the one past the last."""
        return footprint(full_size(self._small_poses, self.small_from_full), self.views[0].frame.shape)

    @property
    def picture_from_mosaic(self) -> Array:
        """The homography to the pixels of the full picture."""
        return translation(*-self.bounds[0])

    def scale_for(self, longest_px: int | None) -> float:
        """The size of a picture with no longer side, against that of the full one."""
        return min(1.0, longest_px / np.ptp(self.bounds, axis=0).max()) if longest_px else 1.0

    def picture(self, longest_px: int | None = None) -> Array:
        """The BGR picture of `bounds`, black where nothing was seen. A reduced one is quick."""
        scale, canvas = self.scale_for(longest_px), Canvas()
        size = np.maximum(np.rint(scale * np.array(self.views[0].frame.shape[1::-1])), 2).astype(int)
        lens = replace(self.layout.lens, shape=tuple(size[::-1]))
        remapping = lens.remapping() if lens.barrel else None

        def layer(view: View, gain: Array) -> tuple[Array, Array]:
            source = view.small if size[0] <= view.small.shape[1] else view.frame
            colour = cv2.resize(source, size.tolist(), interpolation=cv2.INTER_AREA)
            colour = cv2.multiply(colour, cv2.resize(cv2.merge([gain] * 3), size.tolist()), dtype=cv2.CV_8U)
            stack = cv2.merge([colour, cv2.resize(view.merit, size.tolist())])
            stack = cv2.remap(stack, *remapping, cv2.INTER_LINEAR) if remapping else stack
            pose = scaling(scale) @ self.picture_from_mosaic @ self.pose(view.place)
            return lay(stack, pose @ scaling(view.frame.shape[1] / size[0]))

        factors = gains(self.views, self._small_poses)
        with ThreadPoolExecutor(1) as pool:
            for first in range(0, len(factors), VIEWS_AHEAD):
                for laid in pool.map(layer, self.views[first : first + VIEWS_AHEAD], factors[first:]):
                    canvas.paint(*laid)
        return canvas.picture(np.maximum(np.rint(scale * np.ptp(self.bounds, axis=0)), 1).astype(int))

    @cached_property
    def _small_poses(self) -> Array:
        return self.layout.poses_of([view.place for view in self.views])


def full_size(poses: Array, small_from_full: Array) -> Array:
    """Homographies of the tracking size, for frames of full size."""
    homographies = np.linalg.inv(small_from_full) @ poses @ small_from_full
    return homographies / homographies[..., 2:, 2:]

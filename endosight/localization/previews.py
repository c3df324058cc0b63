"""What the localizer sees, in the geometry of the camera's own picture."""

import numpy as np

from endosight.arrays import Array
from endosight.camera import Camera
from endosight.localization.localizer import Track
from endosight.localization.lumen_map import LumenMap
from endosight.localization.view import look_up
from endosight.localization.virtual import virtual_view

WIDTH_PX = 192


class Previews:
    """Pictures that overlay the camera's frame once that is resized to `WIDTH_PX`."""

    def __init__(self, lumen: LumenMap, camera: Camera) -> None:
        self._lumen, self._rays = lumen, camera.grid_rays(WIDTH_PX)

    def depth_m(self, track: Track) -> Array:
        """The predicted distance along the optical axis, as float32; NaN outside the field."""
        range_m = look_up(
            np.where(track.depth.valid, track.scale_m * np.exp(track.depth.log_range), np.nan),
            track.depth.half_angle_rad,
            self._rays,
        )
        return (range_m * self._rays[..., 2]).astype(np.float32)

    def virtual(self, track: Track) -> Array:
        """The map, seen from the estimated pose."""
        return virtual_view(self._lumen, track.ct_from_camera, self._rays)

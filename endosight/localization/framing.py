"""From a camera's frames to standard views, inside the field that its optics light."""

from endosight.arrays import Array
from endosight.camera import Camera
from endosight.errors import InputError
from endosight.field_stop import FieldStop
from endosight.images import EightBits
from endosight.localization.view import Sight, View

MIN_FIELD_SHARE = 0.1
ASPECT_TOLERANCE = 0.01
REFIT_SHARE = 0.2


class Framing:
    """Learns one camera's field from its frames."""

    def __init__(self, camera: Camera) -> None:
        self.camera, self._field_stop, self._eight_bits = camera, FieldStop(), EightBits()
        self._view: View | None = None
        self._fitted_level = 1.0

    def sight(self, frame: Array) -> Sight | None:
        """The standard view of a grey or BGR frame. None if too little of it is lit."""
        frame, camera = self._eight_bits(frame), self.camera
        require_same_aspect(frame, camera)
        field = self._field_stop.update(frame)
        if field.mean() < 255 * MIN_FIELD_SHARE:
            return None
        # The first frames may show only part of the field, as when the light comes on.
        if self._view is None or abs(field.mean() / self._fitted_level - 1) > REFIT_SHARE:
            self._view, self._fitted_level = View(camera, field), field.mean()
        mask = self._view.valid(field)
        if mask.mean() < 255 * MIN_FIELD_SHARE:
            return None
        return Sight(self._view.resample(frame), mask, self._view.half_angle_rad)


def require_same_aspect(frame: Array, camera: Camera) -> None:
    """A calibration serves frames of any size, but not cropped ones."""
    height, width = frame.shape[:2]
    if abs(width * camera.height / (height * camera.width) - 1) > ASPECT_TOLERANCE:
        raise InputError(
            f"the frame is {width} x {height}, but the calibration is for {camera.width} x {camera.height}"
        )

"""Which pixels show tissue, and not the field's rim, a glint or a burnt-in caption."""

from dataclasses import dataclass

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.field_stop import FieldStop
from endosight.images import local_contrast, off_glints

CONTRAST_WINDOW_PX = 21
FIELD_EVERY_FRAMES = 8
OVERLAY_BASELINE_PX = 8
OVERLAY_EDGE = 25
OVERLAY_MEMORY = 12
"""In baselines. A vessel that runs along the motion looks fixed too, but not for so long."""
OVERLAY_LESSONS = 2


@dataclass(frozen=True)
class Glance:
    """A frame at tracking size."""

    detail: Array
    """8-bit local contrast, blind to the lamp's spot and the exposure; mid-grey where masked."""
    field: Array
    """255 inside the field and off the overlays."""
    tissue: Array
    """`field`, less the glints."""

    def merit(self) -> Array:
        """How much each pixel deserves to be in the mosaic, from 0 to 255. The middle is best lit."""
        inset_px = cv2.distanceTransform(np.pad(self.field, 1), cv2.DIST_L2, 3)[1:-1, 1:-1] - 2
        central = np.clip(inset_px / (0.4 * min(inset_px.shape)), 0, 1)
        # A glint counts for little, so that another view of its place shows instead.
        return np.ceil(central * np.maximum(cv2.blur(self.tissue, (5, 5)), 100)).astype(np.uint8)


class Masker:
    """Turns small frames into glances, and learns the overlays from what stays put while tissue moves."""

    def __init__(self) -> None:
        self._field_stop, self._overlays = FieldStop(), Overlays()
        self._field: Array = np.zeros(0, np.uint8)
        self._green: Array = np.zeros(0, np.uint8)
        self._count = 0

    def glance(self, small: Array) -> Glance:
        """Prepare a BGR frame of tracking size."""
        if self._count % FIELD_EVERY_FRAMES == 0 or not self._field.any():
            square = self._field_stop.update(small)
            self._field = cv2.resize(square, small.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        self._count += 1
        self._green = cv2.extractChannel(small, 1)  # Vessels stand out most in green.
        field = self._field & self._overlays.clear
        tissue = field & off_glints(small)
        detail = local_contrast(self._green, tissue, CONTRAST_WINDOW_PX)
        return Glance(detail, field, tissue)

    @property
    def knows_overlays(self) -> bool:
        """Whether the tissue has moved far enough to tell them from it."""
        return self._overlays.lessons >= OVERLAY_LESSONS

    def revise(self, earlier: Glance) -> Glance:
        """An earlier glance, less the overlays that have been learnt since."""
        clear = self._overlays.clear
        return Glance(earlier.detail, earlier.field & clear, earlier.tissue & clear)

    def moved(self, step_px: Array) -> None:
        """Take the tissue's motion up to the latest glance."""
        self._overlays.update(self._green, step_px)


class Overlays:
    """Sharp edges that keep their place in the frame while the tissue moves."""

    def __init__(self) -> None:
        self.clear: Array = np.array(255, np.uint8)
        """255 away from them."""
        self.lessons = 0
        self._earlier: Array | None = None
        self._fixedness: Array = np.array(0, np.float32)
        self._travel_px = np.zeros(2)

    def update(self, grey: Array, step_px: Array) -> None:
        """Take a frame, and how far the tissue has moved since the one before."""
        self._travel_px += step_px
        if self._earlier is not None and np.linalg.norm(self._travel_px) < OVERLAY_BASELINE_PX:
            return
        edges = cv2.Laplacian(grey, cv2.CV_32F)
        if self._earlier is not None:
            shared = cv2.blur(edges * self._earlier, (5, 5))
            energy = cv2.blur(edges**2 + self._earlier**2, (5, 5)) / 2
            self.lessons += 1
            fixed = (shared > 0.8 * energy) & (energy > OVERLAY_EDGE**2)
            self._fixedness = self._fixedness + (fixed - self._fixedness) / min(
                self.lessons + 1, OVERLAY_MEMORY
            )
            self.clear = cv2.erode(cv2.compare(self._fixedness, 0.5, cv2.CMP_LT), np.ones((7, 15), np.uint8))
        self._earlier, self._travel_px = edges, np.zeros(2)

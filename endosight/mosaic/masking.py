"""Which pixels show tissue, and not the field's rim, a glint, an instrument or a burnt-in caption."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.field_stop import FieldStop
from endosight.images import GLINT_LEVEL, halved, local_contrast
from endosight.mosaic.homography import middle_shift, scaling
from endosight.mosaic.instruments import Instruments

CONTRAST_WINDOW_PX = 21
FIELD_EVERY_FRAMES = 8
GLINT_RISE = 50
FEATHER = 0.15
LAST_RESORT = 3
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
    """255 inside the field, and off overlays and instruments."""
    tissue: Array
    """`field`, less the glints."""
    uncovered: Array
    """`field`, and the margins of instruments. It is painted only where no view has better."""

    def without(self, sure: Array, around: Array) -> "Glance":
        """With masks that are cut to where these are 255."""
        return Glance(self.detail, self.field & around, self.tissue & around, self.uncovered & sure)

    def blanked(self) -> "Glance":
        """With no detail left outside the field."""
        return replace(self, detail=cv2.copyTo(self.detail, self.field, np.full_like(self.detail, 128)))

    def merit(self) -> Array:
        """How much each pixel deserves to be in the mosaic, from 0 to 255. It fades towards every edge."""
        inset_px = cv2.distanceTransform(np.pad(self.field, 1), cv2.DIST_L2, 3)[1:-1, 1:-1]
        fading = cv2.convertScaleAbs(cv2.max(inset_px - 2, 0), alpha=255 / (FEATHER * min(inset_px.shape)))
        # A glint counts for little, so that another view of its place shows instead.
        merit = cv2.multiply(fading, cv2.max(cv2.blur(self.tissue, (3, 3)), 40), scale=1 / 255)
        return cv2.max(
            merit, cv2.erode(self.uncovered, np.ones((5, 5), np.uint8), borderValue=0) & LAST_RESORT
        )


class Masker:
    """Turns small frames into glances. It tells overlays and instruments from tissue by their motion."""

    def __init__(self) -> None:
        self._field_stop, self._overlays, self._instruments = FieldStop(), Overlays(), Instruments()
        self._field: Array = np.zeros(0, np.uint8)
        self._off_instruments: list[Array] = [np.array(255, np.uint8)] * 2
        self._latest: tuple[Array, Array, Glance]
        self._count = 0

    def glance(self, small: Array) -> Glance:
        """Prepare a BGR frame of tracking size. Instruments are masked where they last were."""
        if self._count % FIELD_EVERY_FRAMES == 0 or not self._field.any():
            square = self._field_stop.update(small)
            self._field = cv2.resize(square, small.shape[1::-1], interpolation=cv2.INTER_NEAREST)
        self._count += 1
        blue, green, _ = cv2.split(small)  # Vessels stand out most in green.
        field = self._field & self._overlays.clear
        tissue = field & _off_glints(cv2.min(blue, green))
        self._latest = (
            small,
            green,
            Glance(local_contrast(green, tissue, CONTRAST_WINDOW_PX), field, tissue, field),
        )
        return self._latest[2].without(*self._off_instruments)

    def moved(self, previous_from_frame: Array | None) -> Glance:
        """Take the tissue's motion up to the latest glance, if it is known. Returns that glance, improved."""
        small, green, glance = self._latest
        step = None
        if previous_from_frame is not None:
            self._overlays.update(green, middle_shift(previous_from_frame, green.shape))
            step = scaling(0.5) @ previous_from_frame @ scaling(2)
        found = self._instruments.find(
            halved(small), cv2.compare(halved(glance.tissue), 255, cv2.CMP_EQ), step
        )
        self._off_instruments = [
            ~cv2.resize(mask, green.shape[::-1], interpolation=cv2.INTER_NEAREST) for mask in found
        ]
        return glance.without(*self._off_instruments)

    @property
    def knows_overlays(self) -> bool:
        """Whether the tissue has moved far enough to tell them from it."""
        return self._overlays.lessons >= OVERLAY_LESSONS

    def revise(self, earlier: Glance) -> Glance:
        """An earlier glance, less the overlays that have been learnt since."""
        return earlier.without(self._overlays.clear, self._overlays.clear)


def _off_glints(white: Array) -> Array:
    """255 away from highlights: those that saturate, and those too small to do so at this size."""
    broad = cv2.erode(white, np.ones((7, 7), np.uint8))
    spots = cv2.subtract(white, cv2.dilate(broad, np.ones((25, 25), np.uint8)))
    glints = cv2.compare(white, GLINT_LEVEL, cv2.CMP_GT) | cv2.compare(spots, GLINT_RISE, cv2.CMP_GT)
    return ~cv2.dilate(glints, np.ones((5, 5), np.uint8))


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

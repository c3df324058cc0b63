"""Any console's frames as grey polar scans, with one A-line per row and the catheter on the left."""

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.oct.marks import MarkRemover
from endosight.oct.scans import check_shape, check_type, grey
from endosight.oct.settings import Layout, ScanSettings
from endosight.oct.views import polar

MIN_RINGS = 0.08
"""Of the fine detail. Catheters reach 0.25 to 0.95, and the wrong layout stays under 0.05."""
LEAD = 2.0
BLIND_RADIUS_PX = 30
"""Nearer the middle of a cross-section, the pattern along a ring is the pixel grid's, and never turns."""


class Unwrapper:
    """Settles the layout on the first frame that shows it."""

    def __init__(self, settings: ScanSettings) -> None:
        self.layout, self._settings = settings.layout, settings
        self._marks = MarkRemover()

    def scan(self, frame: Array) -> Array:
        """The frame's polar scan, in its type."""
        frame = check_type(frame)
        if self.layout == "auto":
            self.layout = self._recognize(grey(frame))
        if self.layout == "cartesian":
            frame = self._marks.remove(frame)
        return check_shape(self._read(grey(frame), self.layout))

    def blind_share(self, scan: Array) -> float:
        """The share of an A-line, from its start, that says nothing of the rotation."""
        return BLIND_RADIUS_PX / scan.shape[1] if self.layout == "cartesian" else 0.0

    def _read(self, frame: Array, layout: Layout) -> Array:
        if layout == "cartesian":
            return polar(frame, self._settings.seam_deg, self._settings.clockwise)
        return cv2.transpose(frame) if layout == "columns" else frame

    def _recognize(self, frame: Array) -> Layout:
        """Auto if the frame is blank."""
        layouts: tuple[Layout, ...] = ("rows", "columns", "cartesian")
        broad, fine = np.transpose([_shared(self._read(frame, layout)) for layout in layouts])
        if fine.max() >= max(MIN_RINGS, LEAD * np.median(fine)):
            return layouts[fine.argmax()]
        coarse = cv2.resize(frame.astype(np.float32), (16, 16), interpolation=cv2.INTER_AREA)
        if coarse.var() <= 0.05 * frame.var():
            return "auto"
        # With the catheter blanked out, only a cross-section has four corners alike and empty.
        height, width = np.array(frame.shape) // 10
        corners = frame[np.ix_(np.r_[:height, -height:0], np.r_[:width, -width:0])]
        mirrored = max(_shared(scan[:, ::-1])[1] for scan in (frame, frame.T)) >= 2 * MIN_RINGS
        if mirrored or (corners == np.median(corners)).mean() > 0.9:
            raise InputError(
                "no catheter shows at the left, at the top or in the very middle; "
                "crop or flip the frames, or give layout"
            )
        return "columns" if broad[1] > LEAD * broad[0] else "rows"


def _shared(scan: Array) -> list[float]:
    """The share of the picture that all A-lines have in common, and of the fine detail near their start."""
    small = cv2.resize(scan.astype(np.float32), (256, 128), interpolation=cv2.INTER_AREA)
    fine = (small - cv2.blur(small, (9, 1)))[:, 4:80]
    return [float(np.median(part, axis=0).var() / (part.var() + 1e-12)) for part in (small, fine)]

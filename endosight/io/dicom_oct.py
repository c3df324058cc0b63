"""Multi-frame DICOM, with the corrections that the Intravascular OCT modules call for (PS3.3, C.8.27).

Only pixels and geometry are read, never patient metadata.
"""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pydicom import Dataset, dcmread
from pydicom.pixels import apply_color_lut, iter_pixels

from endosight.arrays import Array
from endosight.errors import InputError, blaming, reading
from endosight.images import require_frame_size

# Its warnings quote the values that it finds odd, and those may name the patient.
warnings.filterwarnings("ignore", module="pydicom")


class DicomFrames:
    """A file's frames. Those meant for processing come as polar scans that start at the seam line."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with reading(path, "DICOM image", Exception):
            self._header = header = dcmread(path, stop_before_pixels=True)
            if "Rows" not in header:
                raise InputError(f"{path}: the DICOM file holds no image")
            with blaming(path):
                require_frame_size(header.Rows, header.Columns)
            self.count = int(header.get("NumberOfFrames") or 1)
            self._is_oct = header.get("Modality") == "IVOCT"
            self._is_polar = self._is_oct and header.get("PresentationIntentType") == "FOR PROCESSING"
            self.facts = {name: value for name, value in self._facts().items() if value is not None}
            self.positions_m = self._positions_m()

    def __iter__(self) -> Iterator[Array]:
        with reading(self._path, "DICOM image, or not one whose compression is known", Exception):
            colours, index = self._header.PhotometricInterpretation, -1
            for index, frame in enumerate(iter_pixels(self._path)):
                if colours == "PALETTE COLOR":
                    frame = apply_color_lut(frame, self._header)
                    frame = frame if frame.itemsize == 1 else (frame >> 8).astype(np.uint8)
                elif colours == "MONOCHROME1":
                    frame = 2**self._header.BitsStored - 1 - frame
                frame = cv2.cvtColor(frame, cv2.COLOR_RGB2BGR) if frame.ndim == 3 else frame
                yield self._corrected(frame, index) if self._is_polar else frame
            if index + 1 < self.count:
                raise InputError(f"{self._path}: the DICOM file is cut short")

    def _corrected(self, frame: Array, index: int) -> Array:
        content = self._group("IntravascularOCTFrameContentSequence", index)
        lines = np.roll(frame[: self._lines(index)], -(content.get("SeamLineIndex") or 0), axis=0)
        outward = content.get("OCTZOffsetCorrection") if self._header.get("OCTZOffsetApplied") == "NO" else 0
        if outward:
            lines = np.roll(lines, outward, axis=1)
            lines[:, slice(outward) if outward > 0 else slice(outward, None)] = 0
        # However many lines a frame has, they make one turn.
        return cv2.resize(lines, (lines.shape[1], self._lines(0)))

    def _lines(self, index: int) -> int:
        content = self._group("IntravascularOCTFrameContentSequence", index)
        return self._header.Rows - (content.get("NumberOfPaddedALines") or 0)

    def _facts(self) -> dict[str, Any]:
        """The settings that the file states. A file of another modality may be a capture of any screen."""
        header = self._header
        if not self._is_oct:
            return {}
        facts = {"clockwise": header.get("CatheterDirectionOfRotation") != "CC"}
        if self._is_polar:
            in_air = header.get("RefractiveIndexApplied") == "NO"
            return facts | {
                "layout": "rows",
                "seam_deg": header.get("FirstALineLocation"),
                "sample_m": (header.get("ALinePixelSpacing") or 0) / 1000,
                "refractive_index": header.get("EffectiveRefractiveIndex") if in_air else None,
            }
        spacing_mm = self._group("PixelMeasuresSequence", 0).get("PixelSpacing") or [0]
        return facts | {
            "layout": "cartesian",
            "seam_deg": self._group("IntravascularFrameContentSequence", 0).get("SeamLineLocation"),
            "sample_m": float(spacing_mm[0]) / 1000,
        }

    def _positions_m(self) -> Array | None:
        header = self._header
        if header.get("IVUSAcquisition") == "MEASURED":
            contents = (self._group("IntravascularFrameContentSequence", i) for i in range(1, self.count))
            return np.cumsum([0, *(content.IntravascularLongitudinalDistance for content in contents)]) / 1000
        if header.get("IVUSPullbackRate") and header.get("CatheterRotationalRate"):
            first = header.get("IVUSPullbackStartFrameNumber") or 1
            last = header.get("IVUSPullbackStopFrameNumber") or self.count
            moved = np.clip(np.arange(1, self.count + 1), first, last) - first
            return moved * float(header.IVUSPullbackRate) / header.CatheterRotationalRate / 1000
        return None

    def _group(self, sequence: str, index: int) -> Dataset:
        """A functional group, which is either the frame's own or shared by all."""
        own = self._header.get("PerFrameFunctionalGroupsSequence", [])[index : index + 1]
        for groups in *own, *self._header.get("SharedFunctionalGroupsSequence", []):
            if groups.get(sequence):
                return groups.get(sequence)[0]
        return Dataset()

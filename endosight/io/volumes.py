"""Volumes in the CT's LPS frame. Only voxels and geometry are read, never patient metadata."""

import gzip
import math
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import SimpleITK as sitk

from endosight.arrays import Array
from endosight.errors import InputError, reading

MAX_VOXELS = 1_000_000_000
CROP_MARGIN = 4

sitk.ProcessObject.SetGlobalWarningDisplay(False)  # Its warnings may quote metadata.


@dataclass(frozen=True)
class Volume:
    """`values[i, j, k]` lies at `ct_from_index @ (i, j, k, 1)`, in metres."""

    values: Array
    ct_from_index: Array

    @classmethod
    def upright(cls, values: Array, origin_m: Array, spacing_m: Array) -> Self:
        """A volume whose axes are the CT's."""
        ct_from_index = np.diag([*spacing_m, 1])
        ct_from_index[:3, 3] = origin_m
        return cls(values, ct_from_index)

    @property
    def voxel_m3(self) -> float:
        """The volume of a voxel."""
        return abs(float(np.linalg.det(self.ct_from_index)))

    @property
    def spacing_m(self) -> Array:
        """The length of a voxel along each of its axes."""
        return np.linalg.norm(self.ct_from_index[:3, :3], axis=0)

    @property
    def axial_axis(self) -> int:
        """The one of its axes that runs most nearly from foot to head."""
        return int(np.abs(self.ct_from_index[2, :3] / self.spacing_m).argmax())

    def cropped(self, inside: Array) -> "Volume":
        """The bounding box of a mask that is not empty. It has a margin, of zeros past the volume's edge."""
        spans = [np.flatnonzero(inside.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
        low, high = np.array([(span[0] - CROP_MARGIN, span[-1] + 1 + CROP_MARGIN) for span in spans]).T
        box = self.values[tuple(map(slice, low.clip(0), high))]
        index_from_box = np.eye(4)
        index_from_box[:3, 3] = low
        padding = np.c_[-low, high - inside.shape].clip(0)
        return Volume(np.pad(box, padding), self.ct_from_index @ index_from_box)


def require_within_limit(path: Path, voxels: int) -> None:
    """Refuse a volume before it fills the memory."""
    if voxels > MAX_VOXELS:
        raise InputError(f"{path}: more than the limit of {MAX_VOXELS:,} voxels")


def read_volume(path: Path) -> Volume:
    """Read NIfTI, NRRD or MetaImage."""
    with reading(path, "volume (NIfTI, NRRD or MetaImage)", RuntimeError, zlib.error):
        reader = sitk.ImageFileReader()
        reader.SetFileName(str(path))
        reader.ReadImageInformation()
        if reader.GetDimension() != 3 or reader.GetNumberOfComponents() != 1:
            raise InputError(f"{path}: not a 3D volume with one value per voxel")
        if min(reader.GetSize()) == 1:
            raise InputError(f"{path}: holds a single slice; for a DICOM series, give its folder")
        require_within_limit(path, math.prod(reader.GetSize()))
        if path.name.lower().endswith((".nii", ".nii.gz")):
            _require_whole_nifti(path, reader)
        image = reader.Execute()
    ct_from_index = np.eye(4)
    ct_from_index[:3, :3] = np.reshape(image.GetDirection(), (3, 3)) * image.GetSpacing() / 1000
    ct_from_index[:3, 3] = np.array(image.GetOrigin()) / 1000
    return Volume(sitk.GetArrayFromImage(image).T, ct_from_index)


def _require_whole_nifti(path: Path, reader: sitk.ImageFileReader) -> None:
    """ITK would take the missing part of a file for zeros."""
    offset, bits = (int(float(reader.GetMetaData(key))) for key in ("vox_offset", "bitpix"))
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file, suppress(EOFError):
        file.seek(offset + math.prod(reader.GetSize()) * bits // 8 - 1)
        if file.read(1):
            return
    raise InputError(f"{path}: the file is cut short")


def write_volume(path: Path, volume: Volume) -> None:
    """Write in the format that the file's extension names."""
    image = sitk.GetImageFromArray(volume.values.T)
    image.SetSpacing((1000 * volume.spacing_m).tolist())
    image.SetOrigin((1000 * volume.ct_from_index[:3, 3]).tolist())
    image.SetDirection((volume.ct_from_index[:3, :3] / volume.spacing_m).ravel().tolist())
    sitk.WriteImage(image, str(path), useCompression=True)

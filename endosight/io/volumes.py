"""Volumes in the CT's LPS frame. Only voxels and geometry are read, never patient metadata."""

import gzip
import math
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import SimpleITK as sitk

from endosight.arrays import Array
from endosight.errors import InputError, reading

MAX_VOXELS = 1_000_000_000


@dataclass(frozen=True)
class Volume:
    """`values[i, j, k]` lies at `ct_from_index @ (i, j, k, 1)`, in metres."""

    values: Array
    ct_from_index: Array

    @property
    def spacing_m(self) -> Array:
        """The length of a voxel along each of its axes."""
        return np.linalg.norm(self.ct_from_index[:3, :3], axis=0)


def read_volume(path: Path) -> Volume:
    """Read NIfTI, NRRD or MetaImage."""
    with reading(path, "volume (NIfTI, NRRD or MetaImage)", RuntimeError, zlib.error):
        reader = sitk.ImageFileReader()
        reader.SetFileName(str(path))
        reader.ReadImageInformation()
        if reader.GetDimension() != 3 or reader.GetNumberOfComponents() != 1:
            raise InputError(f"{path}: not a 3D volume with one value per voxel")
        if np.prod(reader.GetSize(), dtype=float) > MAX_VOXELS:
            raise InputError(f"{path}: more than the limit of {MAX_VOXELS:,} voxels")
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

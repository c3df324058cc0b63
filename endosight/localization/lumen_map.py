"""The map of a patient's lumen: a signed distance field and a centre line, in the CT frame."""

import itertools
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, Self

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.io.archives import read_archive, write_archive
from endosight.io.volumes import Volume
from endosight.localization.centre_line import CentreLine
from endosight.localization.settings import Organ

FORMAT_VERSION = 2
VOXEL_M = {"airway": 0.6e-3, "colon": 1.2e-3}
MARGIN_VOXELS = 10
"""How far into the tissue the field reaches."""
MAX_VOXELS = 200_000_000
STAIRCASE_BLUR_VOXELS = 1.0
MIN_RADIUS_M = 1.5e-3


@dataclass(frozen=True)
class LumenMap:
    """`clearance_m[i, j, k]` is the distance to the wall at `origin_m + voxel_m * (i, j, k)`.

    It is positive in the lumen and negative in tissue. The axes are those of the CT (LPS).
    """

    organ: str
    clearance_m: Array
    origin_m: Array
    voxel_m: float
    centre_line: CentreLine

    @classmethod
    def from_mask(cls, mask: Volume, organ: Organ) -> Self:
        """Build the map of a volume that is zero outside the lumen and has one other value inside."""
        box = _lumen_box(mask)
        smooth = ndimage.gaussian_filter(box.values, STAIRCASE_BLUR_VOXELS, output=np.float32)
        # A blur alone would shrink the thin branches away. Adding back what it took, blurred too, keeps them.
        smooth += ndimage.gaussian_filter(box.values - smooth, STAIRCASE_BLUR_VOXELS)
        return cls.from_fill(Volume(smooth, box.ct_from_index), organ)

    @classmethod
    def from_fill(cls, fill: Volume, organ: Organ) -> Self:
        """Build the map of a volume that holds the share of lumen in each voxel."""
        voxel_m = VOXEL_M[organ]
        grid, origin_m = _resample(fill, voxel_m)
        clearance_m = _signed_distance(grid) * np.float32(voxel_m)
        if clearance_m.max() < MIN_RADIUS_M:
            raise InputError(f"the lumen is nowhere {2000 * MIN_RADIUS_M:.0f} mm wide; check its units")
        # Rounded as in the file, so that a map gives the same poses before and after it is saved.
        return cls._traced(organ, clearance_m.astype(np.float16).astype(np.float32), origin_m, voxel_m)

    @classmethod
    def _traced(cls, organ: str, clearance_m: Array, origin_m: Array, voxel_m: float) -> Self:
        line = CentreLine.trace(clearance_m, origin_m, voxel_m, opens_upward=organ == "airway")
        return cls(organ, clearance_m, origin_m, voxel_m, line)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Read a map that `save` wrote."""
        with read_archive(path, "map", FORMAT_VERSION) as stored:
            clearance_m = np.ascontiguousarray(stored["clearance_m"], np.float32)
            field = str(stored["organ"]), clearance_m, stored["origin_m"], float(stored["voxel_m"])
            if clearance_m.ndim != 3 or min(clearance_m.shape) < MARGIN_VOXELS or not field[3] > 0:
                raise ValueError("no field")  # The compiled loops check no index.
            if stored["version"] == 1:
                return cls._traced(*field)
            return cls(*field, CentreLine(*(stored[part.name] for part in fields(CentreLine))))

    def save(self, path: Path) -> None:
        """Write the geometry and nothing else."""
        stored: dict[str, Any] = vars(self) | {"clearance_m": self.clearance_m.astype(np.float16)}
        write_archive(path, "map", FORMAT_VERSION, **asdict(stored.pop("centre_line")), **stored)

    def to_grid(self, points_m: Array) -> Array:
        """The fractional voxel indices of points in the CT frame."""
        return (points_m - self.origin_m) / self.voxel_m

    def wall_points_m(self, most: int) -> Array:
        """Up to `most` points (n, 3), evenly spread over the wall, for drawing it."""
        indices = np.argwhere(np.abs(self.clearance_m) < self.voxel_m / 2)
        return self.origin_m + self.voxel_m * np.random.default_rng(0).permutation(indices)[:most]


def _lumen_box(mask: Volume) -> Volume:
    """The lumen's bounding box as zeros and ones, with room for blurring."""
    inside = mask.values != 0
    if not inside.any():
        raise InputError("the mask is empty")
    labels = mask.values[inside]
    if labels.min() != labels.max() or inside.all():
        raise InputError(
            "neither a CT in Hounsfield units, nor a mask with zero outside the lumen and one value inside"
        )
    return Volume(inside, mask.ct_from_index).cropped(inside)


def _resample(fill: Volume, voxel_m: float) -> tuple[Array, Array]:
    """The share of lumen in each voxel of an isotropic LPS grid, and that grid's origin."""
    corners = np.array([(*c, 1) for c in itertools.product(*((0, n) for n in fill.values.shape))])
    corners_m = (corners @ fill.ct_from_index.T)[:, :3]
    origin_m = corners_m.min(axis=0) - MARGIN_VOXELS * voxel_m
    shape = np.ceil(np.ptp(corners_m, axis=0) / voxel_m) + 2 * MARGIN_VOXELS
    if shape.prod() > MAX_VOXELS:
        extent = " x ".join(f"{1000 * side:.0f}" for side in np.ptp(corners_m, axis=0))
        raise InputError(f"the mask spans {extent} mm, too much for this organ; check its units")
    ct_from_grid = Volume.upright(fill.values, origin_m, np.full(3, voxel_m)).ct_from_index
    index_from_grid, size = np.linalg.solve(fill.ct_from_index, ct_from_grid), tuple(shape.astype(int))
    return ndimage.affine_transform(fill.values, index_from_grid, output_shape=size, order=1), origin_m


def _signed_distance(fill: Array) -> Array:
    """The distance in voxels to the surface `fill == 0.5`."""
    inside = fill > 0.5
    field = sitk.SignedMaurerDistanceMap(
        sitk.GetImageFromArray(inside.view(np.uint8)), insideIsPositive=True, squaredDistance=False
    )
    # ITK measures from the centres of all inside voxels that touch the outside, if only by a corner. Those
    # lie short of the surface, and the ones that are nearest from within lie shortest.
    distance = sitk.GetArrayFromImage(field)
    distance += np.float32(0.8) * (distance > 0) + np.float32(0.5)
    distance.clip(-MARGIN_VOXELS, None, out=distance)

    # Beside the surface, the slope of the fill places it to a fraction of a voxel.
    near = np.argwhere((np.abs(distance) < 1.6) & (fill > 0.02) & (fill < 0.98))
    at = tuple(near.T)
    slopes = [fill[tuple((near + axis).T)] - fill[tuple((near - axis).T)] for axis in np.eye(3, dtype=int)]
    fine = (fill[at] - 0.5) / np.maximum(np.linalg.norm(slopes, axis=0) / 2, 1e-3)
    distance[at] = np.clip(fine, distance[at] - 0.7, distance[at] + 0.7)
    return distance

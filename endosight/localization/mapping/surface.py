"""The volume inside a mesh, which may be open or inside out."""

import numba
import numpy as np
from scipy import sparse

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.io.meshes import Mesh
from endosight.io.volumes import Volume
from endosight.localization.lumen_map import VOXEL_M
from endosight.localization.settings import Organ

EXTENT_RANGE_M = {"airway": (0.05, 0.45), "colon": (0.1, 0.8)}
MAX_OPEN_SHARE = 0.2
"""Of the surface's area."""


def enclosed(mesh: Mesh, organ: Organ) -> Volume:
    """The mask of what lies behind an odd number of walls, so that the triangles' sides do not matter."""
    extent_m, (low_m, high_m) = np.ptp(mesh.vertices_m, axis=0).max(), EXTENT_RANGE_M[organ]
    if not low_m <= extent_m <= high_m:
        raise InputError(
            f"the mesh spans {1000 * extent_m:.3g} mm, where {1000 * low_m:.0f} to {1000 * high_m:.0f} mm "
            f"would suit the {organ}; it may be in other units, which --unit sets"
        )
    wall_m, caps_m = mesh.vertices_m[mesh.faces], _caps(mesh)
    if _area(caps_m) > MAX_OPEN_SHARE * _area(wall_m):
        raise InputError("the mesh is too open to have an inside; it may be cut short")
    voxel_m = VOXEL_M[organ]
    # Odd offsets keep the grid's lines off the vertices of a mesh that came from a grid.
    origin_m = mesh.vertices_m.min(axis=0) - voxel_m * np.array([1.3719, 1.6187, 1.4142])
    triangles = (np.vstack([wall_m, caps_m]) - origin_m) / voxel_m
    crossings = np.zeros(triangles.max(axis=(0, 1)).astype(int) + 3, np.uint8)
    _cross(triangles, crossings)
    return Volume.upright(np.bitwise_xor.accumulate(crossings, axis=2), origin_m, np.full(3, voxel_m))


def _area(triangles: Array) -> float:
    return float(
        np.linalg.norm(np.cross(*(triangles[:, 1:] - triangles[:, :1]).swapaxes(0, 1)), axis=1).sum() / 2
    )


def _caps(mesh: Mesh) -> Array:
    """Triangles (n, 3, 3) that close each hole, in a fan around its middle."""
    ends = np.sort(mesh.faces[:, [0, 1, 1, 2, 2, 0]].reshape(-1, 2), axis=1)
    uses = sparse.coo_array((np.ones(len(ends), int), tuple(ends.T)), (len(mesh.vertices_m),) * 2)
    uses.sum_duplicates()
    uses.data %= 2
    uses.eliminate_zeros()
    _, hole = sparse.csgraph.connected_components(uses, directed=False)
    middles_m = np.column_stack([np.bincount(hole, axis) / np.bincount(hole) for axis in mesh.vertices_m.T])
    return np.stack([mesh.vertices_m[uses.row], mesh.vertices_m[uses.col], middles_m[hole[uses.row]]], axis=1)


@numba.njit(cache=True)
def _cross(triangles: Array, crossings: Array) -> None:
    """Flip the first voxel above each place where a triangle cuts a column of the grid."""
    for corners in triangles:
        (x, y, z), (ax, ay, az), (bx, by, bz) = corners[0], corners[1] - corners[0], corners[2] - corners[0]
        area = ax * by - ay * bx
        if area == 0:
            continue
        for i in range(int(corners[:, 0].min()) + 1, int(corners[:, 0].max()) + 1):
            for j in range(int(corners[:, 1].min()) + 1, int(corners[:, 1].max()) + 1):
                a, b = ((i - x) * by - (j - y) * bx) / area, ((j - y) * ax - (i - x) * ay) / area
                if a >= 0 and b >= 0 and a + b < 1:
                    crossings[i, j, int(z + a * az + b * bz) + 1] ^= 1

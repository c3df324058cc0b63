"""Virtual endoscopy: what the map holds at a point, and what a camera sees in it."""

import numba
import numpy as np

from endosight.arrays import Array
from endosight.kernels import kernel
from endosight.localization.lumen_map import LumenMap

MAX_RANGE_M = 0.3


def probe(lumen: LumenMap, points_m: Array) -> tuple[Array, Array]:
    """The clearance (n,) at points (n, 3), and the unit normal (n, 3) that points into the lumen."""
    return _probe(lumen.clearance_m, np.ascontiguousarray(lumen.to_grid(points_m)))


def cast(lumen: LumenMap, ct_from_camera: Array, rays: Array) -> tuple[Array, Array]:
    """The range (n,) to the wall along unit camera rays (n, 3), and the points (n, 3) that they hit."""
    position_m, directions = ct_from_camera[:3, 3], rays @ ct_from_camera[:3, :3].T
    range_m = _march(lumen.clearance_m, lumen.to_grid(position_m), directions, lumen.voxel_m)
    return range_m, position_m + directions * range_m[:, None]


def virtual_view(lumen: LumenMap, ct_from_camera: Array, rays: Array) -> Array:
    """An 8-bit grey picture of the bare wall under the scope's own light, for rays (height, width, 3)."""
    flat = rays.reshape(-1, 3)
    range_m, points_m = cast(lumen, ct_from_camera, flat)
    facing = -np.einsum("ij,ij->i", probe(lumen, points_m)[1] @ ct_from_camera[:3, :3], flat)
    brightness = np.sqrt(np.clip(facing, 0.05, 1)) / np.maximum(range_m, 1e-4)
    return np.clip(brightness * 140 / np.median(brightness), 0, 255).astype(np.uint8).reshape(rays.shape[:2])


@numba.njit(cache=True, fastmath=True, inline="always")
def trilinear(grid: Array, x: float, y: float, z: float) -> float:
    """The grid's value at a fractional index, which is clamped to the grid."""
    x = min(max(x, 0.0), grid.shape[0] - 1.001)
    y = min(max(y, 0.0), grid.shape[1] - 1.001)
    z = min(max(z, 0.0), grid.shape[2] - 1.001)
    i, j, k = int(x), int(y), int(z)
    x, y, z = x - i, y - j, z - k
    low = (grid[i, j, k] * (1 - z) + grid[i, j, k + 1] * z) * (1 - y)
    low += (grid[i, j + 1, k] * (1 - z) + grid[i, j + 1, k + 1] * z) * y
    high = (grid[i + 1, j, k] * (1 - z) + grid[i + 1, j, k + 1] * z) * (1 - y)
    high += (grid[i + 1, j + 1, k] * (1 - z) + grid[i + 1, j + 1, k + 1] * z) * y
    return low * (1 - x) + high * x


@kernel("(f4[:, :, ::1], f8[:, ::1])")
def _probe(grid: Array, points: Array) -> tuple[Array, Array]:
    values, normals = np.empty(len(points)), np.empty((len(points), 3))
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        values[n] = trilinear(grid, x, y, z)
        # Differences over two voxels, as the interpolant's own slope jumps from voxel to voxel.
        dx = trilinear(grid, x + 1, y, z) - trilinear(grid, x - 1, y, z)
        dy = trilinear(grid, x, y + 1, z) - trilinear(grid, x, y - 1, z)
        dz = trilinear(grid, x, y, z + 1) - trilinear(grid, x, y, z - 1)
        length = np.sqrt(dx * dx + dy * dy + dz * dz) + 1e-9
        normals[n, 0], normals[n, 1], normals[n, 2] = dx / length, dy / length, dz / length
    return values, normals


@kernel("(f4[:, :, ::1], f8[::1], f8[:, ::1], f8)")
def _march(grid: Array, start: Array, directions: Array, voxel_m: float) -> Array:
    """Sphere tracing: a ray can always advance by its clearance. From inside the wall, ranges are zero."""
    ranges_m = np.zeros(len(directions))
    first = trilinear(grid, start[0], start[1], start[2]) / voxel_m
    for n in range(len(directions) if first > 0 else 0):
        dx, dy, dz = directions[n, 0], directions[n, 1], directions[n, 2]
        travel, clearance = 0.0, first
        while travel * voxel_m < MAX_RANGE_M:
            step = max(clearance, 0.6)
            to = travel + step
            ahead = trilinear(grid, start[0] + to * dx, start[1] + to * dy, start[2] + to * dz) / voxel_m
            if ahead <= 0:
                travel += step * clearance / (clearance - ahead)
                break
            travel, clearance = to, ahead
        ranges_m[n] = travel * voxel_m
    return ranges_m

"""Virtual endoscopy: what the map holds at a point, and what a camera sees in it."""

import numba
import numpy as np

from endosight.arrays import Array
from endosight.kernels import kernel
from endosight.localization.lumen_map import LumenMap
from endosight.poses import transformed

MAX_RANGE_M = 0.3


def probe(lumen: LumenMap, points_m: Array) -> tuple[Array, Array]:
    """The clearance (n,) at points (n, 3), and the unit normal (n, 3) that points into the lumen."""
    return _probe(lumen.clearance_m, np.ascontiguousarray(lumen.to_grid(points_m)))


def cast(lumen: LumenMap, ct_from_camera: Array, rays: Array) -> Array:
    """The range (n,) to the wall along camera rays (n, 3), in units of their length."""
    start, directions = lumen.to_grid(ct_from_camera[:3, 3]), rays @ ct_from_camera[:3, :3].T
    return _march(lumen.clearance_m, start, directions, lumen.voxel_m)


def hit_points(ct_from_camera: Array, rays: Array, range_m: Array) -> Array:
    """The points (n, 3) in the CT frame at these ranges along camera rays."""
    return transformed(ct_from_camera, rays * range_m[:, None])


def virtual_view(lumen: LumenMap, ct_from_camera: Array, rays: Array) -> Array:
    """An 8-bit grey picture of the bare wall under the scope's own light, for rays (height, width, 3)."""
    brightness, _ = shade(lumen, ct_from_camera, rays.reshape(-1, 3), translucency=0.05)
    return np.clip(brightness * 140 / np.median(brightness), 0, 255).astype(np.uint8).reshape(rays.shape[:2])


def shade(lumen: LumenMap, ct_from_camera: Array, rays: Array, translucency: float) -> tuple[Array, Array]:
    """The bare wall's brightness (n,) along camera rays (n, 3), under a gamma of 2, and its range."""
    range_m = cast(lumen, ct_from_camera, rays)
    normals = probe(lumen, hit_points(ct_from_camera, rays, range_m))[1]
    facing = -np.einsum("ij,ij->i", normals @ ct_from_camera[:3, :3], rays)
    return np.sqrt(translucency + (1 - translucency) * facing.clip(0)) / np.maximum(range_m, 1e-4), range_m


@numba.njit(cache=True, fastmath=True, inline="always")
def trilinear(grid: Array, x: float, y: float, z: float) -> float:
    """The grid's value at a fractional index, which is clamped to the grid."""
    x = min(max(x, 0.0), grid.shape[0] - 1.001)
    y = min(max(y, 0.0), grid.shape[1] - 1.001)
    z = min(max(z, 0.0), grid.shape[2] - 1.001)
    # Unsigned indices spare a test for negative ones.
    i, j, k, one = np.uint32(x), np.uint32(y), np.uint32(z), np.uint32(1)
    x, y, z = x - i, y - j, z - k
    low = (grid[i, j, k] * (1 - z) + grid[i, j, k + one] * z) * (1 - y)
    low += (grid[i, j + one, k] * (1 - z) + grid[i, j + one, k + one] * z) * y
    high = (grid[i + one, j, k] * (1 - z) + grid[i + one, j, k + one] * z) * (1 - y)
    high += (grid[i + one, j + one, k] * (1 - z) + grid[i + one, j + one, k + one] * z) * y
    return low * (1 - x) + high * x


@numba.njit(cache=True, fastmath=True, inline="always")
def trilinear_slope(grid: Array, x: float, y: float, z: float) -> tuple[float, float, float, float]:
    """The grid's value at a fractional index, and the unit vector up its slope."""
    x = min(max(x, 1.0), grid.shape[0] - 2.001)
    y = min(max(y, 1.0), grid.shape[1] - 2.001)
    z = min(max(z, 1.0), grid.shape[2] - 2.001)
    value = dx = dy = dz = 0.0
    for corner in range(8):
        i, j, k = int(x) + (corner >> 2), int(y) + (corner >> 1 & 1), int(z) + (corner & 1)
        share = (1 - abs(x - i)) * (1 - abs(y - j)) * (1 - abs(z - k))
        a, b, c, one = np.uint64(i), np.uint64(j), np.uint64(k), np.uint64(1)
        value += share * grid[a, b, c]
        # Differences over two voxels, as the interpolant's own slope jumps from voxel to voxel.
        dx += share * (grid[a + one, b, c] - grid[a - one, b, c])
        dy += share * (grid[a, b + one, c] - grid[a, b - one, c])
        dz += share * (grid[a, b, c + one] - grid[a, b, c - one])
    length = np.sqrt(dx * dx + dy * dy + dz * dz) + 1e-9
    return value, dx / length, dy / length, dz / length


@kernel("(f4[:, :, ::1], f8[:, ::1])")
def _probe(grid: Array, points: Array) -> tuple[Array, Array]:
    values, normals = np.empty(len(points)), np.empty((len(points), 3))
    for n in range(len(points)):
        x, y, z = points[n, 0], points[n, 1], points[n, 2]
        values[n], normals[n, 0], normals[n, 1], normals[n, 2] = trilinear_slope(grid, x, y, z)
    return values, normals


@kernel("(f4[:, :, ::1], f8[::1], f8[:, ::1], f8)")
def _march(grid: Array, start: Array, directions: Array, voxel_m: float) -> Array:
    """Sphere tracing: a ray can always advance by its clearance. From inside the wall, ranges are zero."""
    first = trilinear(grid, start[0], start[1], start[2]) / voxel_m
    travel, clearance = np.zeros(len(directions)), np.full(len(directions), first)
    # All rays step together, so that the processor need not wait for each look-up before the next.
    flying, count = np.arange(len(directions)), len(directions) if first > 0 else 0
    while count:
        still = 0
        for n in flying[:count]:
            step = max(clearance[n], 0.6)
            to = travel[n] + step
            x, y, z = directions[n, 0], directions[n, 1], directions[n, 2]
            ahead = trilinear(grid, start[0] + to * x, start[1] + to * y, start[2] + to * z) / voxel_m
            travel[n] += step * clearance[n] / (clearance[n] - min(ahead, 0.0))
            clearance[n], flying[still] = ahead, n
            still += (ahead > 0) & (to * voxel_m < MAX_RANGE_M)
        count = still
    return travel * voxel_m

"""What an endoscope sees of a lumen's wall: tissue colour, the scope's lamps and its exposure."""

from functools import cache
from typing import NamedTuple

import numba
import numpy as np

from endosight.arrays import Array
from endosight.localization.lumen_map import LumenMap
from endosight.localization.virtual import cast, hit_points, probe, trilinear
from endosight.sim.noise import waves

TEXTURE_SIDE = 64
ABSORPTION_BGR = (1.1, 1.3, 0.4)
"""Of blood."""


class Look(NamedTuple):
    """The appearance of one patient through one scope. The defaults are an ordinary bronchoscopy."""

    colour_bgr: tuple[float, float, float] = (0.3, 0.33, 0.85)
    patch_bgr: tuple[float, float, float] = (0.36, 0.42, 0.85)
    """The colour of a second tissue, or of mucus, blood or stool."""
    patch_m: float = 0.02
    patch_edge: float = 1.5
    patch_bias: float = 0.0
    grain_m: float = 0.4e-3
    """The size of the finest texture."""
    blotches: float = 0.12
    vessels: float = 0.45
    vessel_width: float = 0.15
    roughness: float = 0.05
    gloss: float = 0.6
    shininess: float = 90.0
    translucency: float = 0.3
    """How far light that scatters under the surface evens out the shading."""
    lamp_offset_m: tuple[float, float, float] = (1e-3, 0.3e-3, -1e-3)
    """One of two lamps, in the camera's frame; the other mirrors it across the optical axis."""
    beam_exponent: float = 1.0
    falloff_exponent: float = 1.8
    """Below 2, as light also bounces along the lumen."""
    reddening: float = 0.1
    """How much faster blue and green fall off, as each bounce absorbs them."""
    exposure: float = 0.28
    shoulder: float = 0.3
    """How far the camera compresses bright parts before it clips them."""
    gamma: float = 2.0


def random_look(rng: np.random.Generator, radius_m: float) -> Look:
    """A look from a range that is meant to be wider than that of real scopes."""

    def tissue() -> Array:
        green = np.exp(rng.uniform(np.log(0.1), np.log(0.9)))
        return np.array([green * rng.uniform(0.4, 1.3), green, rng.uniform(0.65, 1)])

    def between(low: float, high: float) -> float:
        return float(np.exp(rng.uniform(np.log(low), np.log(high))))

    colour, other = tissue(), tissue() * (rng.uniform(0.4, 1) if rng.random() < 0.15 else 1)
    patch = colour + (other - colour) * (rng.uniform(0.3, 1) if rng.random() < 0.45 else 0.1 * rng.random())
    lamp_m = rng.normal(0, 0.2 * rng.random(), 2) * min(radius_m, 6e-3)
    return Look(
        colour_bgr=tuple(colour),
        patch_bgr=tuple(patch),
        patch_m=radius_m * between(0.7, 8),
        patch_edge=between(0.7, 12),
        patch_bias=rng.uniform(-1.3, 0.5),
        grain_m=radius_m * between(0.02, 0.35),
        blotches=0.3 * rng.random() ** 2,
        vessels=rng.uniform(0, 0.8) * (rng.random() < 0.8),
        vessel_width=rng.uniform(0.05, 0.3),
        roughness=0.18 * rng.random() ** 3,
        gloss=2.5 * rng.random() ** 2,
        shininess=between(20, 800),
        translucency=0.8 * rng.random() ** 1.5,
        lamp_offset_m=(lamp_m[0], lamp_m[1], -2e-3 * rng.random() ** 2),
        beam_exponent=rng.uniform(0, 3),
        falloff_exponent=2.1 - 0.8 * rng.random() ** 1.5,
        reddening=0.6 * rng.random() ** 3,
        exposure=rng.uniform(0.12, 0.5),
        shoulder=max(0.0, rng.uniform(-0.8, 0.9)),
        gamma=float(np.clip(rng.normal(2.05, 0.35), 1.1, 2.8)),
    )


def render(lumen: LumenMap, ct_from_camera: Array, rays: Array, look: Look) -> tuple[Array, Array]:
    """BGR colours (n, 3) from 0 to 1 along unit camera rays (n, 3), and the true ranges (n,)."""
    range_m = cast(lumen, ct_from_camera, rays)
    points_m = hit_points(ct_from_camera, rays, range_m)
    albedo, bumps = _tissue(_noise(), points_m, look)
    normals = probe(lumen, points_m)[1] @ ct_from_camera[:3, :3] + bumps
    radiance = _reflect(albedo, normals, rays, range_m, look)
    radiance *= look.exposure / radiance[:, 2].mean()
    radiance /= 1 + look.shoulder * (radiance - look.exposure)
    return np.minimum(radiance, 1) ** (1 / look.gamma), range_m


@cache
def _noise() -> Array:
    """A solid texture, padded so that interpolation wraps around."""
    return np.pad(waves(np.random.default_rng(0), (TEXTURE_SIDE,) * 3, (5, 5, 5)), (0, 2), mode="wrap")


@numba.njit(cache=True, fastmath=True, inline="always")
def _octave(noise: Array, point_m: Array, size_m: float, shift: float) -> float:
    x, y, z = point_m[0] / size_m + shift, point_m[1] / size_m + 2 * shift, point_m[2] / size_m
    side = TEXTURE_SIDE
    return trilinear(
        noise, x - side * np.floor(x / side), y - side * np.floor(y / side), z - side * np.floor(z / side)
    )


@numba.njit(cache=True, fastmath=True, nogil=True)
def _tissue(noise: Array, points_m: Array, look: Look) -> tuple[Array, Array]:
    """The albedo (n, 3) of the wall, and the tilt (n, 3) that its fine bumps add to a normal."""
    albedo, bumps = np.empty((len(points_m), 3)), np.empty((len(points_m), 3))
    for n, point_m in enumerate(points_m):
        fine, other = (
            _octave(noise, point_m, look.grain_m, 0),
            _octave(noise, point_m, 1.4 * look.grain_m, 51),
        )
        medium = _octave(noise, point_m, 3.7 * look.grain_m, 17)
        coarse = _octave(noise, point_m, 11 * look.grain_m, 34)
        region = _octave(noise, point_m, look.patch_m / 4, 9) + 0.1 * medium + look.patch_bias
        patch = 1 / (1 + np.exp(-look.patch_edge * region))
        across = (medium + 0.25 * other) / look.vessel_width
        blood = look.vessels * np.exp(-min(across * across, 20)) * min(max(1 + 0.5 * coarse, 0), 1)
        blood += look.blotches * (coarse + 0.5 * medium + 0.3 * fine)
        for c in range(3):
            colour = look.colour_bgr[c] + patch * (look.patch_bgr[c] - look.colour_bgr[c])
            albedo[n, c] = colour * np.exp(-ABSORPTION_BGR[c] * blood)
        bumps[n, 0], bumps[n, 1], bumps[n, 2] = fine, other, fine * other
    return albedo, look.roughness * bumps


@numba.njit(cache=True, fastmath=True, nogil=True)
def _reflect(albedo: Array, normals: Array, rays: Array, range_m: Array, look: Look) -> Array:
    """The radiance (n, 3) that comes back from the wall, in the camera's frame."""
    radiance, usual_m = np.empty(albedo.shape, np.float32), range_m.mean() / 2
    for n in range(len(rays)):
        nx, ny, nz, x, y, z = normals[n, 0], normals[n, 1], normals[n, 2], rays[n, 0], rays[n, 1], rays[n, 2]
        length = np.sqrt(nx * nx + ny * ny + nz * nz)
        seen, diffuse, specular = -(nx * x + ny * y + nz * z) / length, 0.0, 0.0
        for side in (-1, 1):
            bx, by = (
                x * range_m[n] + side * look.lamp_offset_m[0],
                y * range_m[n] + side * look.lamp_offset_m[1],
            )
            bz = z * range_m[n] - look.lamp_offset_m[2]
            distance = np.sqrt(bx * bx + by * by + bz * bz) + 1e-6
            light = (
                max(bz / distance, 0.02) ** look.beam_exponent * (0.01 / distance) ** look.falloff_exponent
            )
            facing = -(nx * bx + ny * by + nz * bz) / (length * distance)
            halfway = (facing + seen) / np.sqrt(2 + 2 * (bx * x + by * y + bz * z) / distance)
            diffuse += light * (look.translucency + (1 - look.translucency) * max(facing, 0))
            specular += light * look.gloss * np.exp(max(look.shininess * (halfway - 1), -20))
        bounced = max(range_m[n] / usual_m, 0.5) ** -look.reddening
        for c in range(3):
            radiance[n, c] = albedo[n, c] * diffuse * (bounced if c < 2 else 1) + specular
    return radiance

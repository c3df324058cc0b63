"""What an endoscope sees of a lumen's wall: tissue colour, the scope's lamps and its exposure."""

from dataclasses import dataclass
from functools import cache
from typing import Self

import numba
import numpy as np

from endosight.arrays import Array
from endosight.localization.lumen_map import LumenMap
from endosight.localization.virtual import cast, probe, trilinear
from endosight.sim.noise import waves

TEXTURE_SIDE = 64


@dataclass(frozen=True)
class Look:
    """The appearance of one patient through one scope. The defaults are an ordinary bronchoscopy."""

    colour_bgr: tuple[float, ...] = (0.3, 0.33, 0.85)
    grain_m: float = 0.4e-3
    """The size of the finest texture."""
    blotches: float = 0.12
    vessels: float = 0.45
    vessel_width: float = 0.15
    roughness: float = 0.05
    gloss: float = 0.6
    shininess: float = 90
    translucency: float = 0.3
    """How far light that scatters under the surface evens out the shading."""
    lamp_offset_m: tuple[float, ...] = (1e-3, 0.3e-3, -1e-3)
    """One of two lamps, in the camera's frame; the other mirrors it across the optical axis."""
    beam_exponent: float = 1.0
    falloff_exponent: float = 1.8
    """Below 2, as light also bounces along the lumen."""
    exposure: float = 0.28
    gamma: float = 2.0

    @classmethod
    def random(cls, rng: np.random.Generator, radius_m: float) -> Self:
        """A look from a range that is meant to be wider than that of real scopes."""
        green = rng.uniform(0.15, 0.8)
        return cls(
            colour_bgr=(green * rng.uniform(0.4, 1.2), green, rng.uniform(0.75, 1)),
            grain_m=radius_m * np.exp(rng.uniform(np.log(0.025), np.log(0.25))),
            blotches=0.3 * rng.random() ** 2,
            vessels=rng.uniform(0, 0.8) * (rng.random() < 0.8),
            vessel_width=rng.uniform(0.05, 0.3),
            roughness=0.18 * rng.random() ** 2,
            gloss=2.5 * rng.random() ** 2,
            shininess=np.exp(rng.uniform(np.log(20), np.log(400))),
            translucency=rng.uniform(0, 0.7),
            lamp_offset_m=(*rng.normal(0, 0.2, 2) * min(radius_m, 6e-3), -2e-3 * rng.random() ** 2),
            beam_exponent=rng.uniform(0, 3),
            falloff_exponent=rng.uniform(1.4, 2.1),
            exposure=rng.uniform(0.12, 0.45),
            gamma=rng.uniform(1.6, 2.6),
        )


def render(lumen: LumenMap, ct_from_camera: Array, rays: Array, look: Look) -> tuple[Array, Array]:
    """BGR colours (n, 3) from 0 to 1 along unit camera rays (n, 3), and the true ranges (n,)."""
    range_m, points_m = cast(lumen, ct_from_camera, rays)
    fine, medium, coarse, other = _texture(_noise(), points_m / look.grain_m)
    normals = probe(lumen, points_m)[1] + look.roughness * np.c_[fine, other, fine * other]
    normals = (normals @ ct_from_camera[:3, :3]).T.astype(np.float32)
    normals /= np.sqrt((normals**2).sum(axis=0))

    vessel = np.exp(-(((medium + 0.25 * other) / look.vessel_width) ** 2)) * np.clip(1 + 0.5 * coarse, 0, 1)
    blood = look.vessels * vessel + look.blotches * (coarse + 0.5 * medium + 0.3 * fine)
    albedo = np.array(look.colour_bgr, "f4")[:, None] * np.exp(-np.array([[1.1], [1.3], [0.4]], "f4") * blood)

    sight = rays.T.astype(np.float32)
    diffuse = specular = np.zeros(len(rays), np.float32)
    for mirror in (1, 1, 1), (-1, -1, 1):
        beam = sight * range_m.astype("f4") - np.multiply(look.lamp_offset_m, mirror).astype("f4")[:, None]
        distance = np.sqrt((beam**2).sum(axis=0)) + 1e-6
        beam /= distance
        light = np.maximum(beam[2], 0.02) ** look.beam_exponent * (0.01 / distance) ** look.falloff_exponent
        facing = np.maximum(-(normals * beam).sum(axis=0), 0)
        diffuse = diffuse + light * (facing + look.translucency * (1 - facing))
        halfway = -(normals * (beam + sight)).sum(axis=0) / np.sqrt(((beam + sight) ** 2).sum(axis=0))
        specular = specular + light * look.gloss * np.exp(np.maximum(look.shininess * (halfway - 1), -20))
    radiance = albedo * diffuse + specular
    radiance *= look.exposure / radiance[2].mean()
    return (np.minimum(radiance, 1) ** (1 / look.gamma)).T, range_m


@cache
def _noise() -> Array:
    """A solid texture, padded so that interpolation wraps around."""
    return np.pad(waves(np.random.default_rng(0), (TEXTURE_SIDE,) * 3, (5, 5, 5)), (0, 2), mode="wrap")


@numba.njit(cache=True, fastmath=True)
def _texture(noise: Array, points: Array) -> Array:
    """Four octaves (4, n) of the solid texture."""
    octaves = np.empty((4, len(points)), np.float32)
    for octave, scale in enumerate((1.0, 0.27, 0.09, 0.7)):
        for n in range(len(points)):
            x = (points[n, 0] * scale + 17 * octave) % TEXTURE_SIDE
            y = (points[n, 1] * scale + 29 * octave) % TEXTURE_SIDE
            octaves[octave, n] = trilinear(noise, x, y, points[n, 2] * scale % TEXTURE_SIDE)
    return octaves

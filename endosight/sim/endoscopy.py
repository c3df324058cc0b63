"""An endoscope's way through a procedural lumen, and the video that it takes."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation

from endosight.arrays import Array
from endosight.camera import Camera, pixel_grid
from endosight.errors import InputError
from endosight.localization.lumen_map import LumenMap
from endosight.localization.virtual import probe
from endosight.poses import make_pose
from endosight.sim.mucosa import Look, render
from endosight.sim.noise import wander

SPEED_M_S = {"airway": 0.008, "colon": 0.015}
LOOKS = {"airway": Look(), "colon": Look(colour_bgr=(0.25, 0.4, 0.85), grain_m=1.2e-3, gloss=1.0)}
PASSABLE_RADIUS_M = 2e-3
COURSE_HZ = 25


def scope_camera(side_px: int = 256) -> Camera:
    """A scope with a round field of about 110 degrees."""
    focal, middle = 0.52 * side_px, (side_px - 1) / 2
    matrix = np.array([[focal, 0, middle], [0, focal, middle], [0, 0, 1]])
    return Camera(side_px, side_px, matrix, "equidistant", np.array([0.01, 0, 0, 0]))


def flight(rng: np.random.Generator, lumen: LumenMap, frames: int, rate_hz: float) -> Array:
    """Poses (frames, 4, 4) that go in along the longest passable route, and out again if time allows."""
    _, lead_m, span_m = _route(lumen)
    pace = np.clip(1 + 0.35 * wander(rng, frames, 4 * rate_hz)[:, 0], 0.1, 2)
    travelled_m = 0.5 * lead_m + pace.cumsum() * SPEED_M_S[lumen.organ] / rate_hz
    return _poses_along(rng, lumen, span_m - np.abs(span_m - travelled_m % (2 * span_m)), rate_hz)


def course(rng: np.random.Generator, lumen: LumenMap) -> tuple[Array, Array]:
    """Rising insertions (n,) along the longest passable route, and the pose (n, 4, 4) at each."""
    _, lead_m, span_m = _route(lumen)
    along_m = np.arange(0.5 * lead_m, span_m, SPEED_M_S[lumen.organ] / COURSE_HZ)
    if len(along_m) < 2:
        raise InputError("the lumen is too short to move in")
    return along_m - along_m[0], _poses_along(rng, lumen, along_m, COURSE_HZ)


def _route(lumen: LumenMap) -> tuple[Array, float, float]:
    """The route's stations, how far ahead the scope looks, and how far it can go."""
    line = lumen.centre_line
    route = line.route_to(int(np.argmax(line.distance_m * (line.radius_m > PASSABLE_RADIUS_M))))
    lead_m = 1.2 * line.radius_m[route].mean() + 3e-3
    return route, lead_m, line.distance_m[route[-1]] - lead_m


def _poses_along(rng: np.random.Generator, lumen: LumenMap, along_m: Array, rate_hz: float) -> Array:
    line, frames, (route, lead_m, _) = lumen.centre_line, len(along_m), _route(lumen)
    centre, target = (
        np.column_stack([np.interp(at, line.distance_m[route], axis) for axis in line.points_m[route].T])
        for at in (along_m, along_m + lead_m)
    )
    centre, target = ndimage.gaussian_filter1d([centre, target], 4, axis=1, mode="nearest")
    aside = np.tanh(wander(rng, frames, 5 * rate_hz, 3)) * 0.25 * probe(lumen, centre)[0][:, None]
    sway = wander(rng, frames, 4 * rate_hz, 3) * np.radians([5, 5, 15])

    poses, aim = [], Rotation.identity()
    for position, forward, wobble in zip(centre + aside, target - centre, sway, strict=True):
        aim = Rotation.align_vectors([forward], [aim.apply([0, 0, 1])])[0] * aim
        poses.append(make_pose(position, aim * Rotation.from_rotvec(wobble)))
    return np.array(poses)


class Scope:
    """Takes BGR frames in a lumen."""

    def __init__(self, rng: np.random.Generator, lumen: LumenMap, camera: Camera) -> None:
        self._rng, self._lumen, self.camera = rng, lumen, camera
        pixels = pixel_grid(camera.width, camera.height)
        self._in_field = (
            np.linalg.norm(pixels - camera.matrix[:2, 2], axis=1) < min(camera.width, camera.height) / 2
        )
        self._rays = camera.rays(pixels[self._in_field])

    def frame(self, pose: Array) -> Array:
        """The view from a pose."""
        colour, _ = render(self._lumen, pose, self._rays, LOOKS[self._lumen.organ])
        frame, noise = (
            np.zeros((len(self._in_field), 3), np.uint8),
            self._rng.standard_normal(colour.shape, np.float32),
        )
        frame[self._in_field] = np.clip(255 * colour + 1.5 * noise, 0, 255)
        return frame.reshape(self.camera.height, self.camera.width, 3)


def film(rng: np.random.Generator, lumen: LumenMap, camera: Camera, poses: Array) -> Iterator[Array]:
    """The BGR frame taken from each pose."""
    return map(Scope(rng, lumen, camera).frame, poses)

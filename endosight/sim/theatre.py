"""What an operating theatre does to a microscope's video."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.camera import pixel_grid
from endosight.mosaic.homography import project
from endosight.sim.cortex import FRAME_PX
from endosight.sim.noise import wander, waves

BEAT_FRAMES = 21


@dataclass(frozen=True)
class Theatre:
    """Each fault is off unless it is given."""

    lamp: bool = False
    """A narrow spot, and an exposure that hunts."""
    forceps: range = range(0)
    """The frames in which it reaches in."""
    forceps_bgr: tuple[int, int, int] = (170, 120, 40)
    barrel: float = 0.0
    """The share by which the frame's corners are drawn in."""
    pulse_px: float = 0.0
    interlaced: bool = False

    def film(self, rng: np.random.Generator, scene: Array, poses: Array) -> Iterator[Array]:
        """The BGR frame taken from each pose."""
        middle, shape = (np.array(FRAME_PX) - 1) / 2, FRAME_PX[::-1]
        offsets = pixel_grid(*FRAME_PX) - middle
        radius_squared = np.square(offsets).sum(axis=1, keepdims=True) / (middle @ middle)
        pixels = middle + offsets * (1 + self.barrel * radius_squared)
        spot = (1 / (1 + 0.9 * self.lamp * radius_squared)).reshape(*shape, 1).astype(np.float32)
        exposure, tip = (
            1 + 0.1 * self.lamp * wander(rng, len(poses), 120),
            middle + 60 * wander(rng, len(poses), 70, 2),
        )
        swell = cv2.resize(waves(rng, (48, 64, 2), (40, 40, 0)), scene.shape[1::-1])

        for index, (pose, rate) in enumerate(zip(poses, np.gradient(poses, axis=0), strict=True)):
            sources = project(pose - self.interlaced * rate / 4, pixels).reshape(*shape, 2).astype(np.float32)
            if self.interlaced:
                sources[1::2] = project(pose + rate / 4, pixels).reshape(*shape, 2)[1::2]
            if self.pulse_px:
                beat = np.float32(self.pulse_px * np.sin(2 * np.pi * index / BEAT_FRAMES))
                sources += beat * cv2.remap(swell, sources, None, cv2.INTER_LINEAR)
            frame = cv2.remap(scene, sources, None, cv2.INTER_LINEAR)
            if index in self.forceps:
                self._draw_forceps(frame, tip[index])
            light = spot * np.float32(exposure[index, 0]) + 0.01 * rng.standard_normal(spot.shape, np.float32)
            yield cv2.multiply(frame, cv2.merge([light] * 3), dtype=cv2.CV_8U)

    def _draw_forceps(self, frame: Array, tip: Array) -> None:
        """Two tapering blades, each with a line of light."""
        for root_y, gap in (60, -7), (190, 7):
            blade = np.array(
                [
                    (-20, root_y - 28),
                    (-20, root_y + 28),
                    tip + np.array([0, gap + 5]),
                    tip + np.array([0, gap - 5]),
                ]
            )
            cv2.fillConvexPoly(frame, blade.astype(np.int32), self.forceps_bgr, cv2.LINE_AA)
            cv2.line(frame, (-20, root_y), (int(tip[0]), int(tip[1] + gap)), (235, 215, 190), 3, cv2.LINE_AA)

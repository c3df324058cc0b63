"""Simulated recordings of any size. Each is made once, and kept."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.io.calibration import write_camera
from endosight.io.output import staged, staged_file
from endosight.io.stacks import TiffWriter
from endosight.io.trajectories import write_trajectory
from endosight.io.video import write_video
from endosight.localization.lumen_map import LumenMap
from endosight.sim import cortex, endoscopy, oct
from endosight.sim.anatomy import make_anatomy
from endosight.sim.cases import RATE_HZ

CACHE = Path(".build/benchmarks").absolute()
SEED = 11


@dataclass(frozen=True)
class Recording:
    """A pipeline's input. An endoscopy has `lumen.map`, `camera.yaml` and `truth.tum` beside it."""

    pipeline: str
    size: str
    path: Path


def oct_scan(lines: int, samples: int, bits: int, frames: int) -> Recording:
    """A robotic pullback."""
    path, rng = CACHE / f"oct-{lines}x{samples}x{bits}-{frames}.tif", np.random.default_rng(SEED)
    if not path.exists():
        with staged_file(path) as scratch, closing(TiffWriter(scratch, frames)) as stack:
            for scan in oct.scans(rng, oct.twisting_angles(rng, frames, lines, 0.5), samples, False):
                stack.append(scan if bits == 8 else scan.astype(np.uint16) * 257)
    return Recording("oct", f"{lines} x {samples}, {bits} bit", path)


def bronchoscopy(side_px: int, frames: int) -> Recording:
    """A flight into an airway tree."""
    folder, rng = CACHE / f"airway-{side_px}-{frames}", np.random.default_rng(SEED)
    if not folder.exists():
        anatomy, camera = make_anatomy(rng, "airway"), endoscopy.scope_camera()
        lumen = LumenMap.from_mask(anatomy.mask, "airway")
        poses = endoscopy.flight(rng, anatomy, lumen, frames, RATE_HZ)
        with staged(folder, ["video.avi", "camera.yaml", "lumen.map", "truth.tum"]) as scratch:
            lumen.save(scratch / "lumen.map")
            write_camera(scratch / "camera.yaml", camera)
            write_trajectory(scratch / "truth.tum", zip(np.arange(frames) / RATE_HZ, poses, strict=True))
            _write_resized(scratch / "video.avi", endoscopy.film(rng, lumen, camera, poses), side_px, side_px)
    return Recording("localization", f"{side_px} x {side_px}", folder / "video.avi")


def microscopy(width: int, height: int, frames: int) -> Recording:
    """A sweep over cortex."""
    path, rng = CACHE / f"microscope-{width}x{height}-{frames}.avi", np.random.default_rng(SEED)
    if not path.exists():
        with staged_file(path) as scratch:
            film = cortex.film(rng, cortex.cortex(rng), cortex.sweep(rng, frames))
            _write_resized(scratch, film, width, height)
    return Recording("mosaic", f"{width} x {height}", path)


def _write_resized(path: Path, frames: Iterator[Array], width: int, height: int) -> None:
    write_video(path, (cv2.resize(frame, (width, height)) for frame in frames), RATE_HZ)

"""Simulated recordings of any size. Each is made once, and kept."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from endosight.io.frames import open_frames
from endosight.io.output import staged_file
from endosight.io.stacks import TiffWriter
from endosight.io.video import write_video
from endosight.io.volumes import read_volume
from endosight.localization.lumen_map import LumenMap
from endosight.localization.settings import Organ
from endosight.sim import cases, oct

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


def endoscopy(organ: Organ, frames: int) -> Path:
    """The folder of a flight through a lumen."""
    folder = CACHE / f"{organ}-{frames}"
    if not (map_file := folder / "lumen.map").exists():
        cases.write_endoscopy(folder, organ, frames, SEED, force=True)
        with staged_file(map_file) as scratch:
            LumenMap.from_mask(read_volume(folder / "lumen.nii.gz"), organ).save(scratch)
    return folder


def bronchoscopy(side_px: int, frames: int) -> Recording:
    """A flight into an airway tree."""
    return Recording(
        "localization", f"{side_px} x {side_px}", _resized(endoscopy("airway", frames), side_px, side_px)
    )


def microscopy(width: int, height: int, frames: int) -> Recording:
    """A sweep over cortex."""
    folder = CACHE / f"microscope-{frames}"
    if not folder.exists():
        cases.write_microscope(folder, frames, SEED)
    return Recording("mosaic", f"{width} x {height}", _resized(folder, width, height))


def _resized(folder: Path, width: int, height: int) -> Path:
    if not (path := folder / f"{width}x{height}.avi").exists():
        frames = (cv2.resize(frame, (width, height)) for frame, _ in open_frames(folder / "video.avi"))
        with staged_file(path) as scratch:
            write_video(scratch, frames, cases.RATE_HZ)
    return path

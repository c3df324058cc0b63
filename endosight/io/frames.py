"""Frames from a video, a TIFF or NumPy stack, or a folder of pictures. They stream from disk."""

import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import tifffile
from natsort import natsorted, ns

from endosight.arrays import Array
from endosight.errors import InputError, reading
from endosight.io.video import count_video_frames, read_video

PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm"}
DEFAULT_RATE_HZ = 25.0


@dataclass(frozen=True)
class Frames:
    """Grey or BGR frames, each with its time in seconds from the first. They can be read once."""

    stamped: Iterator[tuple[Array, float]]
    count: int | None

    def __iter__(self) -> Iterator[tuple[Array, float]]:
        """Decode each frame on another core while the one before is in use."""
        with ThreadPoolExecutor(1) as pool:
            ahead = pool.submit(next, self.stamped, None)
            while (item := ahead.result()) is not None:
                ahead = pool.submit(next, self.stamped, None)
                yield item


def open_frames(path: Path, rate_hz: float = DEFAULT_RATE_HZ) -> Frames:
    """Open a recording. `rate_hz` times the frames of those that hold no times."""
    if path.is_dir():
        files = _picture_files(path)
        return _timed(map(read_picture, files), len(files), rate_hz)
    if path.suffix.lower() in {".tif", ".tiff"}:
        with _tiff(path) as tiff:
            count = len(tiff.pages)
        return _timed(_tiff_pages(path), count, rate_hz)
    if path.suffix.lower() == ".npy":
        with reading(path, "NumPy file", ValueError, EOFError):
            stack = np.lib.format.open_memmap(path, "r")
        if stack.ndim != 3 or not len(stack):
            raise InputError(f"{path}: holds the shape {stack.shape}, not frames x rows x columns")
        return _timed(
            (np.array(frame, frame.dtype.newbyteorder("=")) for frame in stack), len(stack), rate_hz
        )
    return Frames(read_video(path), count_video_frames(path))


def read_picture(path: Path) -> Array:
    """A grey or BGR picture at its own bit depth, without alpha."""
    with reading(path, "picture", cv2.error):
        picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if picture is None:
        raise InputError(f"{path}: not a readable picture")
    return picture


def _timed(frames: Iterable[Array], count: int, rate_hz: float) -> Frames:
    return Frames(((frame, index / rate_hz) for index, frame in enumerate(frames)), count)


def _picture_files(folder: Path) -> list[Path]:
    files = [
        f for f in folder.iterdir() if f.suffix.lower() in PICTURE_SUFFIXES and not f.name.startswith(".")
    ]
    if not files:
        raise InputError(f"{folder}: the folder holds no pictures")
    return natsorted(files, key=lambda file: file.stem, alg=ns.IGNORECASE)


@contextmanager
def _tiff(path: Path) -> Iterator[tifffile.TiffFile]:
    """Open a TIFF. Its library only logs a broken chain of pages, and would give the first few as all."""

    def refuse_damage(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.ERROR:
            raise InputError(f"{path}: the TIFF is cut short or damaged")
        return False

    log = logging.getLogger("tifffile")
    log.addFilter(refuse_damage)
    try:
        with reading(path, "TIFF", Exception), tifffile.TiffFile(path) as tiff:
            if not tiff.pages:
                raise InputError(f"{path}: the TIFF holds no frames")
            if tiff.series[0].is_truncated:
                raise InputError(f"{path}: the TIFF indexes only its first frame; save it as a BigTIFF")
            yield tiff
    finally:
        log.removeFilter(refuse_damage)


def _tiff_pages(path: Path) -> Iterator[Array]:
    with _tiff(path) as tiff:
        for page in tiff.pages:
            frame = page.asarray()
            yield cv2.cvtColor(frame, cv2.COLOR_RGB2BGR) if frame.shape[2:] in ((3,), (4,)) else frame

"""Frames from a video, a stack, a DICOM file or a folder of pictures. They stream from disk."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from natsort import natsorted, ns

from endosight.arrays import Array
from endosight.errors import InputError, reading
from endosight.io import stacks

PICTURE_SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm"}
RAW_SUFFIXES = {".raw", ".bin", ".dat"}
DEFAULT_RATE_HZ = 25.0
FRAMES_AHEAD = 3


@dataclass(frozen=True)
class Frames:
    """Grey or BGR frames, each with its time in seconds from the first. They can be read once."""

    stamped: Iterator[tuple[Array, float]]
    count: int | None
    facts: Mapping[str, Any] = field(default_factory=dict)
    """The OCT settings that the file states."""
    positions_m: Array | None = None
    """Each frame's place along the pullback, if the file states it."""

    def __iter__(self) -> Iterator[tuple[Array, float]]:
        """Decode frames on another core while the ones before are in use."""
        with ThreadPoolExecutor(1) as pool:
            ahead = deque(pool.submit(next, self.stamped, None) for _ in range(FRAMES_AHEAD))
            while (item := ahead.popleft().result()) is not None:
                ahead.append(pool.submit(next, self.stamped, None))
                yield item


def open_frames(path: Path, rate_hz: float = DEFAULT_RATE_HZ, raw: str = "") -> Frames:
    """Open a recording. `rate_hz` times the frames of all but a video, and `raw` is as in `read_raw`."""

    def timed(frames: Iterable[Array], count: int, **stated: Any) -> Frames:
        return Frames(((frame, index / rate_hz) for index, frame in enumerate(frames)), count, **stated)

    suffix = path.suffix.lower()
    if raw:
        return timed(*stacks.read_raw(path, raw))
    if path.is_dir():
        files = _picture_files(path)
        return timed(map(read_picture, files), len(files))
    if suffix in {".tif", ".tiff"}:
        return timed(*stacks.read_tiff(path))
    if suffix == ".npy":
        return timed(*stacks.read_npy(path))
    if suffix == ".dcm" or _is_dicom(path):
        from endosight.io.dicom_oct import DicomFrames

        dicom = DicomFrames(path)
        return timed(dicom, dicom.count, facts=dicom.facts, positions_m=dicom.positions_m)
    if suffix in RAW_SUFFIXES:
        raise InputError(f"{path}: a raw file needs the format of its frames, such as raw 504x968:uint16")
    from endosight.io.video import count_video_frames, read_video

    return Frames(read_video(path), count_video_frames(path))


def read_picture(path: Path) -> Array:
    """A grey or BGR picture at its own bit depth, without alpha."""
    with reading(path, "picture", cv2.error):
        picture = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if picture is None:
        raise InputError(f"{path}: not a readable picture")
    return picture


def _is_dicom(path: Path) -> bool:
    """Consoles often write them with no extension."""
    from pydicom.misc import is_dicom

    with reading(path, "file"):
        return is_dicom(path)


def _picture_files(folder: Path) -> list[Path]:
    files = [
        f for f in folder.iterdir() if f.suffix.lower() in PICTURE_SUFFIXES and not f.name.startswith(".")
    ]
    if not files:
        raise InputError(f"{folder}: the folder holds no pictures")
    return natsorted(files, key=lambda file: file.stem, alg=ns.IGNORECASE)

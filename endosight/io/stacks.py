"""Stacks of frames in TIFF, NumPy and raw files, read and written one frame at a time."""

import logging
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import tifffile

from endosight.arrays import Array
from endosight.errors import InputError, blaming, reading
from endosight.images import require_frame_size

CLASSIC_TIFF_BYTES = 4e9
RAW_FORMAT = re.compile(r"([1-9]\d*)x([1-9]\d*):(uint8|uint16|int16|float32)(be)?")

Stack = tuple[Iterator[Array], int]
"""The frames, and how many there are."""


def read_tiff(path: Path) -> Stack:
    """Each page is a frame."""

    def pages() -> Iterator[Array]:
        with _tiff(path) as tiff:
            for page in tiff.pages:
                with blaming(path):
                    require_frame_size(*page.shape)
                frame = page.asarray()
                yield cv2.cvtColor(frame, cv2.COLOR_RGB2BGR) if frame.shape[2:] in ((3,), (4,)) else frame

    with _tiff(path) as tiff:
        return pages(), len(tiff.pages)


def read_npy(path: Path) -> Stack:
    """The first axis counts the frames."""
    with reading(path, "NumPy file", ValueError, EOFError):
        shape = np.lib.format.open_memmap(path, "r").shape
    if len(shape) != 3 or not shape[0]:
        raise InputError(f"{path}: holds the shape {shape}, not frames x rows x columns")
    with blaming(path):
        require_frame_size(*shape[1:])
    return _mapped(lambda: np.lib.format.open_memmap(path, "r"), shape[0])


def read_raw(path: Path, frame_format: str) -> Stack:
    """Frames with no header, such as `504x968:uint16`. They are little-endian, unless that ends in `be`."""
    if not (match := RAW_FORMAT.fullmatch(frame_format)):
        raise InputError("raw: give ROWSxCOLUMNS:TYPE, with the type uint8, uint16, int16 or float32")
    require_frame_size(int(match[1]), int(match[2]))
    frame = np.dtype(
        (np.dtype(match[3]).newbyteorder(">" if match[4] else "<"), (int(match[1]), int(match[2])))
    )
    with reading(path, "file"):
        count, rest = divmod(path.stat().st_size, frame.itemsize)
        if rest:
            raise InputError(f"{path}: holds no whole number of {frame_format} frames; {rest} bytes are left")
        np.memmap(path, frame, "r")
    return _mapped(lambda: np.memmap(path, frame, "r"), count)


def _mapped(open_map: Callable[[], Array], count: int) -> Stack:
    """The map is opened anew for each frame, since the pages of one that stays open stay in memory."""
    frames = (open_map()[index] for index in range(count))
    return (np.array(frame, frame.dtype.newbyteorder("="), order="C") for frame in frames), count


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


class TiffWriter:
    """Appends grey frames to a multi-page TIFF, which is a BigTIFF only if it may need to be."""

    def __init__(self, path: Path, count: int | None) -> None:
        self._path, self._count = path, count
        self._tiff: tifffile.TiffWriter | None = None
        self._pool = ThreadPoolExecutor(1)
        self._writing: Future[object] | None = None

    def append(self, frame: Array) -> None:
        """Write one page, on another core. Leave the frame unchanged until the next call."""
        if self._tiff is None:
            big = self._count is None or self._count * (frame.nbytes + 1024) > CLASSIC_TIFF_BYTES
            self._tiff = tifffile.TiffWriter(self._path, bigtiff=big)
        if self._writing:
            self._writing.result()
        self._writing = self._pool.submit(self._tiff.write, frame, contiguous=True, photometric="minisblack")

    def close(self) -> None:
        """Finish the file."""
        if self._tiff and self._writing:
            with self._tiff, self._pool:
                self._writing.result()


class NpyWriter:
    """Appends rows of float32 to a NumPy file, whose header leaves room for their count to grow."""

    def __init__(self, path: Path) -> None:
        self._file, self._shape = path.open("wb"), (0, 0)

    def append(self, row: Array) -> None:
        """Write one row."""
        self._shape = self._shape[0] + 1, len(row)
        if self._shape[0] == 1:
            self._write_header()
        self._file.write(row.astype("<f4").data)

    def close(self) -> None:
        """Finish the file."""
        with self._file:
            self._file.seek(0)
            self._write_header()

    def _write_header(self) -> None:
        header = {"descr": "<f4", "fortran_order": False, "shape": self._shape}
        np.lib.format.write_array_header_1_0(self._file, header)

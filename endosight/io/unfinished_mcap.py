"""An MCAP file whose writer was killed, made readable without changing it.

The format is a chain of records, each a type byte and a 64-bit length (https://mcap.dev/spec).
"""

import io
import struct
from pathlib import Path
from typing import Any

MAGIC = b"\x89MCAP0\r\n"
RECORD_HEAD = struct.Struct("<BQ")
ENDING = RECORD_HEAD.pack(0x02, 20) + bytes(20) + MAGIC
"""A footer that says that there is no index."""


def is_unfinished(path: Path) -> bool:
    """Whether this is an MCAP file that lacks its end."""
    with path.open("rb") as file:
        return (
            file.read(len(MAGIC)) == MAGIC and (file.seek(-len(MAGIC), io.SEEK_END), file.read())[1] != MAGIC
        )


class Finished:
    """A path for `rosbags`, which opens as the file's whole records and then `ENDING`."""

    suffix = ".mcap"

    def __init__(self, path: Path) -> None:
        self._path, self.exists, self.is_dir = path, path.exists, path.is_dir

    def open(self, _: str) -> io.BufferedReader:
        """For reading bytes."""
        return io.BufferedReader(_WithEnding(self._path))


class _WithEnding(io.RawIOBase):
    def __init__(self, path: Path) -> None:
        self._file, self._at, self._whole, size = io.FileIO(path), 0, len(MAGIC), path.stat().st_size
        while self._file.seek(self._whole) + RECORD_HEAD.size <= size:
            kind, length = RECORD_HEAD.unpack(self._file.read(RECORD_HEAD.size))
            if not kind or self._file.tell() + length > size:  # A crash can leave zeros.
                break
            self._whole = self._file.tell() + length

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._at = offset + (0, self._at, self._whole + len(ENDING))[whence]
        return self._at

    def readinto(self, buffer: Any) -> int:
        if (left := self._whole - self._at) > 0:
            self._file.seek(self._at)
            count = self._file.readinto(memoryview(buffer)[:left]) or 0
        else:
            rest = ENDING[-left:][: len(buffer)]
            buffer[: len(rest)], count = rest, len(rest)
        self._at += count
        return count

    def close(self) -> None:
        self._file.close()
        super().close()

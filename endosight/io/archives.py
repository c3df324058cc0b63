"""The container of stored results: NumPy arrays with a format name and version, no pickle."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from endosight.arrays import Array
from endosight.errors import InputError, reading


def write_archive(path: Path, kind: str, version: int, compress: bool = True, **arrays: Any) -> None:
    """Write `arrays` under exactly the name `path`."""
    with path.open("wb") as file:
        (np.savez_compressed if compress else np.savez)(
            file, format=f"endosight {kind}", version=version, **arrays
        )


@contextmanager
def read_archive(path: Path, kind: str, newest_version: int) -> Iterator[Mapping[str, Array]]:
    """Open an archive of this `kind`. A missing or damaged array is reported as a damaged file."""
    damage = (
        BadZipFile,
        zlib.error,
        EOFError,
        KeyError,
        ValueError,
        TypeError,
        IndexError,
        MemoryError,
        NotImplementedError,
    )
    with (
        reading(path, f"Endosight {kind}", *damage),
        path.open("rb") as file,
        np.lib.npyio.NpzFile(file, allow_pickle=False) as arrays,
    ):
        if str(arrays["format"]) != f"endosight {kind}":
            raise InputError(f"{path}: not an Endosight {kind}")
        if (version := int(arrays["version"])) > newest_version:
            raise InputError(f"{path}: {kind} format {version} needs a newer Endosight")
        yield arrays

"""Results appear whole or not at all, and never replace earlier ones unasked."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import cv2

from endosight.arrays import Array
from endosight.errors import InputError


@contextmanager
def staged(folder: Path, names: Sequence[str], force: bool = False) -> Iterator[Path]:
    """A scratch folder to write `names` in. They move to `folder` on success; its other files stay.

    A name that is left unwritten takes the earlier result's file away, which would not match the rest.
    """

    def check() -> None:
        for path in (folder / name for name in names):
            if path.is_dir():
                raise InputError(f"{path}: is a folder")
            if path.exists() and not force:
                raise InputError(f"{path}: already exists; use --force to replace it")

    check()
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest}: is a file, not a folder")
    try:
        with tempfile.TemporaryDirectory(prefix=".endosight-", dir=nearest) as scratch:
            yield Path(scratch)
            check()
            folder.mkdir(parents=True, exist_ok=True)
            for name in names:
                if Path(scratch, name).exists():
                    Path(scratch, name).replace(folder / name)
                else:
                    (folder / name).unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be written: {error.strerror or error}") from error


@contextmanager
def staged_file(path: Path, force: bool = False) -> Iterator[Path]:
    """As `staged`, for one file."""
    with staged(path.parent, [path.name], force) as scratch:
        yield scratch / path.name


def new_folder(parent: Path, prefix: str) -> Path:
    """A path in `parent`, named for the present moment."""
    return parent.absolute() / f"{prefix}-{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3]


def write_picture(path: Path, picture: Array) -> None:
    """Write a grey or BGR picture in the format that the file's extension names."""
    path.write_bytes(cv2.imencode(path.suffix, picture)[1].data)

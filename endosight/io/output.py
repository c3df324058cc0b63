"""Results appear whole or not at all, and never replace earlier ones unasked."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

import cv2

from endosight.arrays import Array
from endosight.errors import InputError


def require_writable(folder: Path, names: Sequence[str], force: bool) -> Path:
    """Refuse a place where `names` cannot go. Returns the nearest folder that exists."""
    for path in (folder / name for name in names):
        if path.is_dir():
            raise InputError(f"{path}: is a folder")
        if path.exists() and not force:
            raise InputError(f"{path}: already exists; use --force to replace it")
    nearest = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise InputError(f"{nearest}: is a file, not a folder")
    if not os.access(nearest, os.W_OK):
        raise InputError(f"{folder}: cannot be written: permission denied")
    return nearest


@contextmanager
def staged(
    folder: Path, names: Sequence[str], force: bool = False, is_partial: Callable[[], bool] = bool
) -> Iterator[Path]:
    """A scratch folder to write `names` in. They move to `folder` on success; its other files stay.

    A name that is left unwritten takes the earlier result's file away, which would not match the rest.
    A result that `is_partial` replaces none, but goes into a new folder beside the earlier files.
    """
    nearest = require_writable(folder, names, force)
    try:
        with tempfile.TemporaryDirectory(prefix=".endosight-", dir=nearest) as scratch:
            yield Path(scratch)
            require_writable(folder, names, force)
            if is_partial() and any((folder / name).exists() for name in names):
                folder = new_folder(folder, "interrupted")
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


def require_name(name: str) -> None:
    """Refuse a client's name for a folder unless it is plain, and so stays inside its parent."""
    if not re.fullmatch(r"\w[\w .-]{0,59}", name):
        raise InputError(
            "a name starts with a letter or digit, and has up to 60 of those, spaces, dots and dashes"
        )


def new_folder(parent: Path, prefix: str) -> Path:
    """A path in `parent`, named for the present moment."""
    return parent.absolute() / f"{prefix}-{datetime.now():%Y%m%d-%H%M%S-%f}"[:-3]


def write_picture(path: Path, picture: Array) -> None:
    """Write a grey or BGR picture in the format that the file's extension names."""
    path.write_bytes(cv2.imencode(path.suffix, picture)[1].data)

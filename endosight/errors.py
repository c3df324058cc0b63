"""The error that users are meant to read."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """A file, frame or setting that cannot be used. The message is one line and names the cause."""


def require_file(path: Path) -> None:
    """Refuse anything but a file with content."""
    if not path.exists():
        raise InputError(f"{path}: no such file")
    if path.is_dir():
        raise InputError(f"{path}: is a folder, not a file")
    if path.stat().st_size == 0:
        raise InputError(f"{path}: the file is empty")


@contextmanager
def reading(path: Path, kind: str, *errors: type[Exception]) -> Iterator[None]:
    """Check that `path` has content, and report a parser's `errors` as an unreadable `kind`.

    The parser's own words are left out, since they may quote the file's metadata.
    """
    faults: tuple[type[Exception], ...] = (OSError, *errors)
    try:
        require_file(path)
        yield
    except InputError:
        raise
    except PermissionError as error:
        raise InputError(f"{path}: permission denied") from error
    except faults as error:
        raise InputError(f"{path}: not a readable {kind}") from error


@contextmanager
def blaming(path: Path | str) -> Iterator[None]:
    """Name `path` in the errors of code that sees only its content."""
    try:
        yield
    except InputError as error:
        if str(error).startswith(str(path)):
            raise
        raise InputError(f"{path}: {error}") from error

"""Progress bars, on the terminal only."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")


def progress(items: Iterable[T], label: str, count: int | None) -> Iterator[T]:
    """Pass `items` through. The bar goes when they end."""
    with _bar() as bar:
        yield from bar.track(items, total=count, description=label)


@contextmanager
def working(label: str) -> Iterator[None]:
    """Show that work of unknown length goes on."""
    with _bar() as bar:
        bar.add_task(label, total=None)
        yield


def _bar() -> Progress:
    console = Console(stderr=True)
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    return Progress(*columns, console=console, transient=True, disable=not console.is_terminal)

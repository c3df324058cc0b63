"""Ctrl-C, for work that has something to save and for work that has not."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

SIGNALS = signal.SIGINT, signal.SIGTERM


@contextmanager
def deferred() -> Iterator[threading.Event]:
    """A first Ctrl-C only sets the event, and is raised after the work. A second is raised at once."""
    asked = threading.Event()

    def ask(*_: Any) -> None:
        if asked.is_set():
            raise KeyboardInterrupt
        asked.set()

    with _handled_by(ask):
        yield asked
    if asked.is_set():
        raise KeyboardInterrupt


@contextmanager
def immediate() -> Iterator[None]:
    """Ctrl-C ends the process even within a library's long call, which Python would wait for."""
    with _handled_by(signal.SIG_DFL):
        yield


@contextmanager
def _handled_by(handler: Any) -> Iterator[None]:
    is_main = threading.current_thread() is threading.main_thread()
    before = {number: signal.signal(number, handler) for number in SIGNALS if is_main}
    try:
        yield
    finally:
        for number, earlier in before.items():
            signal.signal(number, earlier)

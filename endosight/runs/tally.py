"""The count, time and outcome of a run's frames."""

import sys
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from endosight import __version__, interrupts
from endosight.errors import blaming
from endosight.io.frames import Frames
from endosight.io.output import staged
from endosight.progress import progress
from endosight.settings import Settings
from endosight.states import State


class Outcome(Protocol):
    """What every pipeline's result has."""

    @property
    def state(self) -> State:
        """Whether there is a result."""

    @property
    def reason(self) -> str:
        """A caveat, or why there is no result."""


Item = TypeVar("Item")
Result = TypeVar("Result", bound=Outcome)
Summary = dict[str, Any]


class Tally:
    """Keeps the figures that all summaries share."""

    def __init__(self) -> None:
        self._states: Counter[str] = Counter()
        self._reasons: Counter[str] = Counter()
        self._seconds = 0.0

    def count(self, state: State, reason: str, frames: int = 1) -> None:
        """Note what became of a frame."""
        self._states[state] += frames
        self._reasons[reason] += frames

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Count some work towards the run's seconds."""
        started = time.perf_counter()
        yield
        self._seconds += time.perf_counter() - started

    def summary(self, settings: Settings, *notes: str, **figures: float) -> Summary:
        """The content of `summary.json`."""
        return {
            "version": __version__,
            "frames": self._states.total(),
            "seconds": self._seconds,
            "tracked_frames": self._states["tracking"],
            **figures,
            "note": " ".join(filter(None, notes)),
            "reasons": {reason: count for reason, count in self._reasons.most_common() if reason},
            "settings": settings.model_dump(),
        }


class Run(Tally):
    """Feeds a recording to a pipeline. Ctrl-C ends that early, and the result so far is still written."""

    def __init__(self, path: Path, frames: Frames) -> None:
        super().__init__()
        self._path, self._frames = path, frames
        self.interrupted = threading.Event()
        self._is_partial = False

    @contextmanager
    def writing(self, out: Path, names: Sequence[str], force: bool) -> Iterator[Path]:
        """As `staged`, for the whole of the run."""
        with interrupts.deferred() as self.interrupted:
            with staged(out, names, force, lambda: self._is_partial) as scratch:
                yield scratch
            if self.interrupted.is_set():
                print(
                    f"Interrupted. The result of {self._states.total()} frames is in {out}", file=sys.stderr
                )

    def results(
        self, label: str, stamped: Iterable[tuple[Item, float]], process: Callable[[Item, float], Result]
    ) -> Iterator[tuple[Item, Result]]:
        """Each frame with its result."""
        with self.timing(), blaming(self._path):
            for frame, stamp_s in progress(stamped, label, self._frames.count):
                result = process(frame, stamp_s)
                self.count(result.state, result.reason)
                yield frame, result
                if self.interrupted.is_set():
                    self._is_partial = True
                    break

    def summary(self, settings: Settings, *notes: str, **figures: float) -> Summary:
        """With what there is to say about the recording."""
        partial = "The run was interrupted, so later frames are missing." * self._is_partial
        return super().summary(settings, partial, self._frames.note, *notes, **figures)

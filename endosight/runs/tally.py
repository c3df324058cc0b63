"""The count, time and outcome of a run's frames."""

import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol, TypeVar

from endosight import __version__
from endosight.arrays import Array
from endosight.errors import blaming
from endosight.io.frames import Frames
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


Result = TypeVar("Result", bound=Outcome)
Summary = dict[str, Any]


class Tally:
    """Feeds a recording to a pipeline, and keeps the figures that all summaries share."""

    def __init__(self, path: Path, frames: Frames) -> None:
        self._path, self._frames = path, frames
        self._states: Counter[str] = Counter()
        self._reasons: Counter[str] = Counter()
        self._seconds = 0.0

    def run(self, label: str, process: Callable[[Any, float], Result]) -> Iterator[tuple[Array, Result]]:
        """Each frame with its result."""
        with self.timing():
            for frame, stamp_s in progress(self._frames, label, self._frames.count):
                with blaming(self._path):
                    result = process(frame, stamp_s)
                self._states[result.state] += 1
                self._reasons[result.reason] += 1
                yield frame, result

    @contextmanager
    def timing(self) -> Iterator[None]:
        """Count some work towards the run's seconds."""
        started = time.perf_counter()
        yield
        self._seconds += time.perf_counter() - started

    def summary(self, settings: Settings, **figures: float) -> Summary:
        """The content of `summary.json`."""
        return {
            "version": __version__,
            "frames": self._states.total(),
            "seconds": self._seconds,
            "tracked_frames": self._states["tracking"],
            **figures,
            "reasons": {reason: count for reason, count in self._reasons.most_common() if reason},
            "settings": settings.model_dump(),
        }

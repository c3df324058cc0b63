"""A recorded OCT scan, with all that its files say about it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, repeat
from pathlib import Path
from typing import TypeVar

import numpy as np

from endosight.arrays import Array
from endosight.errors import InputError, blaming
from endosight.io.actuators import read_positions
from endosight.io.frames import Frames, open_frames
from endosight.oct.layout import Unwrapper
from endosight.oct.settings import ScanSettings

Model = TypeVar("Model", bound=ScanSettings)
CHOICES = ("mode", "method", "weights")
"""These are no facts about the scan, so a bag does not set them."""


@dataclass(frozen=True)
class Scan:
    """It can be read many times."""

    path: Path
    raw: str = ""
    positions_file: Path | None = None
    topic: str = ""

    def open(self) -> Frames:
        """The frames as they were recorded."""
        return open_frames(self.path, raw=self.raw, topic=self.topic, usual_topic="oct/image_raw")

    def complete(self, settings: Model) -> Model:
        """The settings, with what the file states in place of those left at their defaults."""
        given, fields = settings.model_dump(exclude_defaults=True), type(settings).model_fields
        frames = self.open()
        facts = frames.bag.settings("oct_stabilizer") if frames.bag else frames.facts
        stated = {name: value for name, value in facts.items() if name in fields and name not in CHOICES}
        with blaming(self.path):
            return settings.parse(stated | given)

    @cached_property
    def positions_m(self) -> Array | None:
        """Each frame's place along the pullback, if it is known."""
        frames = self.open()
        if self.positions_file is None and frames.bag:
            joint = frames.bag.joint("oct_stabilizer", "pullback")
            return np.array([*map(joint.at, frames.bag.stamps_s(frames.topic))]) if joint else None
        if self.positions_file is None:
            return frames.positions_m
        positions_m = read_positions(self.positions_file)
        if len(positions_m) != (count := frames.count or sum(1 for _ in frames)):
            raise InputError(f"{self.positions_file}: holds {len(positions_m)} positions for {count} frames")
        return positions_m

    def each_position_m(self) -> Iterator[float]:
        """As `positions_m`, and then NaN for ever."""
        return chain([] if self.positions_m is None else self.positions_m.tolist(), repeat(math.nan))

    def polar(self, settings: ScanSettings) -> Iterator[Array]:
        """The frames as polar scans."""
        unwrapper = Unwrapper(self.complete(settings))
        for frame, _ in self.open():
            with blaming(self.path):
                yield unwrapper.scan(frame)

"""The mosaicker's memory as it sweeps one area, there and back, for 35,000 frames."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path

from endosight.io.frames import open_frames
from endosight.mosaic.mosaicker import Mosaicker

from . import recordings

CHECKS = (3500, 17_500, 35_000)


def rows() -> Iterator[list[str]]:
    """The table, header first. The memory is what the process has gained since before the mosaicker."""
    yield ["Frames", "Keyframes", "Views", "Memory (MB)"]
    frames = [frame for frame, _ in open_frames(recordings.microscopy(720, 576, 500).path)]
    before_mb, mosaicker = _resident_mb(), Mosaicker()
    for count, frame in enumerate(itertools.islice(itertools.cycle(frames + frames[::-1]), CHECKS[-1]), 1):
        mosaicker.process(frame, 0)
        if count in CHECKS and (sheet := mosaicker.live_sheet()):
            yield [
                f"{count:,}",
                str(len(sheet.layout.poses)),
                str(len(sheet.views)),
                f"{_resident_mb() - before_mb:.0f}",
            ]


def _resident_mb() -> float:
    return int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 1e6

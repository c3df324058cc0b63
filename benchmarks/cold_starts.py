"""Starts with no hint at random frames: how many give a pose in time, and whether it is the right one."""

from collections.abc import Iterator

import numpy as np

from endosight.localization.evaluation import trajectory_figures

from .localization_comparison import cases
from .recordings import SEED

STARTS = 200
PATIENCE_FRAMES = 50
WRONG_MM = 10


def rows() -> Iterator[list[str]]:
    """The table, header first. The starts are shared among the cases."""
    yield [
        "Method",
        "Starts",
        "With a pose in 2 s",
        "Of those, in the right segment",
        f"More than {WRONG_MM} mm off",
    ]
    for settings in {"method": "default"}, {"method": "paper", "min_confidence": 0}:
        rng, firsts, each = np.random.default_rng(SEED), [], -(-STARTS // len(cases()))
        for case in cases():
            localizer, frames, truth = case.load(**settings)
            for start in rng.integers(len(frames) - PATIENCE_FRAMES, size=each):
                localizer.reset()
                for n in range(start, start + PATIENCE_FRAMES):
                    if track := localizer.process(*frames[n]).track:
                        twice = np.array([track.ct_from_camera] * 2), truth[[n, n]]
                        firsts.append(trajectory_figures(*twice, localizer.lumen.centre_line))
                        break
        right = sum(first["first_segment_pct"] > 0 for first in firsts)
        wrong = sum(first["worst_mm"] > WRONG_MM for first in firsts)
        yield [f"`{settings['method']}`", *map(str, (each * len(cases()), len(firsts), right, wrong))]

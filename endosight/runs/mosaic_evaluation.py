"""Measure the mosaics that one or more runs made of a video."""

import json
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from endosight.errors import InputError, reading
from endosight.evaluation import placement_error_px
from endosight.io.frames import open_frames
from endosight.io.mosaics import read_transforms
from endosight.mosaic.evaluation import GAP_FRAMES, five_frame_ssim, wilcoxon_p

COUNTS = ("mean_keypoints", "mean_matches", "mean_invalid_matches")


def evaluate(
    video: Path, results: Sequence[Path], truth: Path | None, topic: str = ""
) -> Iterator[dict[str, float]]:
    """Each result's figures. `wilcoxon_p` sets its SSIM against that of the first."""
    frames = partial(open_frames, video, topic=topic, usual_topic="microscope/image_raw")
    shape, first = next(iter(frames()))[0].shape, None
    true = read_transforms(truth) if truth else {}
    for result in results:
        found = read_transforms(result)
        scores = five_frame_ssim((frame for frame, _ in frames()), found)
        if not len(scores):
            raise InputError(f"{video}: needs more than {GAP_FRAMES} frames")
        first = scores if first is None else first
        figures = {
            "placed_frames": len(found),
            "ssim": scores.mean(),
            "wilcoxon_p": wilcoxon_p(scores, first),
        }
        if shared := sorted(found.keys() & true.keys()):
            ours, theirs = (np.array([each[n] for n in shared]) for each in (found, true))
            figures["rms_px"] = placement_error_px(ours, theirs, shape)
        if (path := result / "summary.json").exists():
            with reading(path, "summary of a mosaic", ValueError, KeyError):
                summary = json.loads(path.read_bytes())
                figures |= {name: summary[name] for name in COUNTS} | {
                    "frames_per_s": summary["frames"] / summary["seconds"]
                }
        yield figures

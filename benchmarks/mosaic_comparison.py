"""The comparison of De Luca 2022, with the default method added."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2

from endosight.mosaic.settings import MosaicSettings
from endosight.runs.mosaic import build_mosaic
from endosight.runs.mosaic_evaluation import evaluate

from . import recordings

COLUMNS = {
    "placed_frames": ("Placed", ".0f"),
    "rms_px": ("RMS error (px)", ".2f"),
    "ssim": ("5-frame SSIM", ".3f"),
    "wilcoxon_p": ("p against SIFT", ".1g"),
    "mean_keypoints": ("Keypoints", ".0f"),
    "mean_matches": ("Matches", ".0f"),
    "mean_invalid_matches": ("Invalid", ".0f"),
    "frames_per_s": ("Frames/s", ".0f"),
}


def methods() -> dict[str, MosaicSettings]:
    """`ENDOSIGHT_GENERIC` names a folder of weights that were trained with `--generic`."""
    names = ["sift", "orb", *["brisk"] * hasattr(cv2, "BRISK"), "detector_knn", "paper", "default"]
    found = {f"`{name}`": MosaicSettings.parse({"method": name}) for name in names}
    if generic := os.environ.get("ENDOSIGHT_GENERIC"):
        found["`paper`, generic pictures"] = MosaicSettings(method="paper", weights=generic)
    return found


def rows() -> Iterator[list[str]]:
    """The table, header first. It has the laparoscopy if `ENDOSIGHT_DATA` is set."""
    yield ["Video", "Method", *(title for title, _ in COLUMNS.values())]
    simulated = recordings.microscopy(720, 576, 300).path.parent
    videos: dict[str, tuple[Path, Path | None]] = {"simulated": (simulated / "video.avi", simulated)}
    if data := os.environ.get("ENDOSIGHT_DATA"):
        videos["laparoscopy"] = Path(data, "microscope", "laparoscopy.mp4"), None
    for name, (video, truth) in videos.items():
        with tempfile.TemporaryDirectory() as scratch:
            results = [Path(scratch, str(n)) for n in range(len(methods()))]
            for settings, result in zip(methods().values(), results, strict=True):
                build_mosaic(video, result, settings)
            for method, figures in zip(methods(), evaluate(video, results, truth), strict=True):
                yield [
                    name,
                    method,
                    *(
                        format(figures[key], form) if key in figures else ""
                        for key, (_, form) in COLUMNS.items()
                    ),
                ]

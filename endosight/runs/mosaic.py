"""Build the mosaic of a recorded video."""

from array import array
from pathlib import Path

import numpy as np

from endosight.errors import blaming
from endosight.io.frames import open_frames
from endosight.mosaic import saving
from endosight.mosaic.mosaicker import Mosaicker
from endosight.mosaic.settings import MosaicSettings
from endosight.report import page, pictures
from endosight.runs.tally import Run, Summary

FILES = (*saving.FILES, *page.FILES)
STRAY_PIECES = "Views that never met the mosaic are in other_pieces.png, and rejected in transforms.csv."


def build_mosaic(
    video: Path, out: Path, settings: MosaicSettings, force: bool = False, topic: str = ""
) -> Summary:
    """Write `FILES` to `out`."""
    frames = open_frames(video, topic=topic, usual_topic="microscope/image_raw")
    run, mosaicker, counts = Run(video, frames), Mosaicker(settings), array("i")
    with run.writing(out, FILES, force) as scratch:
        for _, placement in run.results("Mosaicking", frames, mosaicker.process):
            counts.extend([placement.keypoints, placement.matches, placement.inliers])
        with run.timing(), blaming(video):
            snapshot = saving.Snapshot(mosaicker)
            if not run.interrupted.is_set():  # In a hurry, `save` paints while it writes the rest.
                _ = snapshot.pictures
        snapshot.save(scratch)

        picture, *others = snapshot.pictures
        keypoints, matches, inliers = np.reshape(counts, (-1, 3)).T
        summary = run.summary(
            settings,
            STRAY_PIECES * bool(others),
            width_px=picture.shape[1],
            height_px=picture.shape[0],
            pieces=1 + len(others),
            barrel=snapshot.sheets[0].layout.lens.barrel,
            mean_keypoints=keypoints.mean(),
            mean_matches=matches.mean(),
            mean_invalid_matches=(matches - inliers).mean(),
        )
        shown = {
            "The mosaic.": picture,
            "The points that agree on each frame's place.": pictures.chart("inliers", inliers),
        }
        page.write_report(scratch, "Mosaic", summary, shown)
    return summary

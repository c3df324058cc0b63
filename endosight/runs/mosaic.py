"""Build the mosaic of a recorded video."""

from array import array
from pathlib import Path

import numpy as np

from endosight.errors import blaming
from endosight.io.frames import open_frames
from endosight.io.output import staged
from endosight.mosaic import saving
from endosight.mosaic.mosaicker import Mosaicker
from endosight.mosaic.settings import MosaicSettings
from endosight.report import page, pictures
from endosight.runs.tally import Summary, Tally

FILES = (*saving.FILES, *page.FILES)


def build_mosaic(video: Path, out: Path, settings: MosaicSettings, force: bool = False) -> Summary:
    """Write `FILES` to `out`."""
    tally, mosaicker, counts = Tally(video, open_frames(video)), Mosaicker(settings), array("i")
    with staged(out, FILES, force) as scratch:
        for _, placement in tally.run("Mosaicking", mosaicker.process):
            counts.extend([placement.keypoints, placement.matches, placement.inliers])
        with tally.timing(), blaming(video):
            painted = saving.paint_all(mosaicker)
        saving.save_mosaic(scratch, mosaicker, painted)

        (main, picture), (keypoints, matches, inliers) = painted[0], np.reshape(counts, (-1, 3)).T
        summary = tally.summary(
            settings,
            width_px=picture.shape[1],
            height_px=picture.shape[0],
            pieces=len(painted),
            barrel=main.layout.lens.barrel,
            mean_keypoints=keypoints.mean(),
            mean_matches=matches.mean(),
            mean_invalid_matches=(matches - inliers).mean(),
        )
        shown = {
            "The mosaic.": picture,
            "The points that agree on each frame's place.": pictures.chart("inliers", inliers),
        }
        if len(painted) > 1:
            summary["note"] = (
                "Views that never met the mosaic are in other_pieces.png, and rejected in transforms.csv."
            )
        page.write_report(scratch, "Mosaic", summary, shown)
    return summary

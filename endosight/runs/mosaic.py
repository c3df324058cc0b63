"""Build the mosaic of a recorded video."""

from pathlib import Path

from endosight.errors import blaming
from endosight.io import mosaics
from endosight.io.frames import open_frames
from endosight.io.output import staged
from endosight.mosaic.mosaicker import Mosaicker
from endosight.mosaic.saving import save_mosaic
from endosight.mosaic.settings import MosaicSettings
from endosight.report import page, pictures
from endosight.runs.tally import Summary, Tally

FILES = (*mosaics.FILES, *page.FILES)


def build_mosaic(video: Path, out: Path, settings: MosaicSettings, force: bool = False) -> Summary:
    """Write `FILES` to `out`."""
    tally, mosaicker = Tally(video, open_frames(video)), Mosaicker(settings)
    with staged(out, FILES, force) as scratch:
        placements = [placement for _, placement in tally.run("Mosaicking", mosaicker.process)]
        with tally.timing():
            picture = mosaicker.painter.picture()
        with blaming(video):
            save_mosaic(scratch, mosaicker, picture, placements)

        summary = tally.summary(settings, width_px=picture.shape[1], height_px=picture.shape[0])
        inliers = pictures.chart("inliers", [placement.inliers for placement in placements])
        shown = {"The mosaic.": picture, "The tracked points that agree on each frame's place.": inliers}
        page.write_report(scratch, "Mosaic", summary, shown)
    return summary

"""Stabilize a recorded scan."""

from contextlib import closing
from pathlib import Path

import numpy as np

from endosight.images import stretch
from endosight.io.frames import open_frames
from endosight.io.output import StackWriter, staged, write_picture
from endosight.oct.scans import as_scan
from endosight.oct.settings import OctSettings
from endosight.oct.stabilizer import Stabilizer
from endosight.oct.views import cartesian, en_face_column
from endosight.report import page, pictures
from endosight.runs.tally import Summary, Tally

FILES = ("stabilized.tif", "angles.npy", "confidence.npy", "en_face.png", *page.FILES)


def stabilize(scan: Path, out: Path, settings: OctSettings, force: bool = False) -> Summary:
    """Write `FILES` to `out`."""
    frames, stabilizer = open_frames(scan), Stabilizer(settings)
    tally, anchored = Tally(scan, frames), 0
    angles_deg, confidence, rotations_deg, before, after = [], [], [], [], []
    with staged(out, FILES, force) as scratch:
        with closing(StackWriter(scratch / "stabilized.tif", frames.count)) as stack:
            for frame, warp in tally.run("Stabilizing", stabilizer.process):
                stack.append(warp.image)
                angles_deg.append(np.degrees(warp.angles_rad).astype(np.float32))
                confidence.append(warp.confidence)
                rotations_deg.append(np.degrees(warp.rotation_rad) if warp.state == "tracking" else np.nan)
                before.append(en_face_column(as_scan(frame), stabilizer.sheath_share))
                after.append(en_face_column(warp.image, stabilizer.sheath_share))
                anchored += warp.anchored
        np.save(scratch / "angles.npy", angles_deg)
        np.save(scratch / "confidence.npy", confidence)

        summary = tally.summary(
            settings,
            anchored_frames=anchored,
            mean_confidence=float(np.mean(confidence)),
            sheath_share=stabilizer.sheath_share,
        )
        en_face = pictures.en_face(before, after)
        write_picture(scratch / "en_face.png", en_face)
        shown = {
            "En-face view: each A-line's mean beyond the sheath.": en_face,
            "The overall rotation that was removed.": pictures.chart("rotation (°)", rotations_deg),
            "The last frame, stabilized.": cartesian(stretch(warp.image)),
        }
        page.write_report(scratch, "OCT stabilization", summary, shown)
    return summary

"""Build a patient's map, and the picture to check it by."""

from pathlib import Path

import numpy as np

from endosight import interrupts
from endosight.io.output import require_writable, staged, write_picture
from endosight.localization.mapping.sources import build_map
from endosight.localization.settings import MapSettings, Organ
from endosight.report.lumen import map_check


def write_map(source: Path, out: Path, organ: Organ, settings: MapSettings, force: bool = False) -> str:
    """Write the map to `out` and its picture beside it. Returns what to tell the user."""
    picture = out.with_name(f"{out.name}.png")
    require_writable(out.parent, [out.name, picture.name], force)
    with interrupts.immediate():
        built = build_map(source, organ, settings)
    with staged(out.parent, [out.name, picture.name], force) as scratch:
        built.lumen.save(scratch / out.name)
        write_picture(scratch / picture.name, map_check(built.lumen, built.ct))
    lumen, line = built.lumen, built.lumen.centre_line
    volume_ml = 1e6 * lumen.voxel_m**3 * np.count_nonzero(lumen.clearance_m > 0)
    return (
        f"Mapped {volume_ml:.0f} mL of {organ} to {out}: {line.segment.max() + 1} segments, "
        f"to {1000 * line.distance_m.max():.0f} mm from the opening. Check {picture}\n{built.note}"
    ).strip()

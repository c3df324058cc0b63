"""Compare a scan with its stabilized version, and with the truth if that is known."""

import threading
from collections.abc import Iterable
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np

from endosight import __version__
from endosight.arrays import Array
from endosight.errors import InputError, reading
from endosight.evaluation import angle_figures, even_angles_deg
from endosight.images import stretch
from endosight.io.output import staged, write_picture
from endosight.oct.settings import ScanSettings
from endosight.oct.sheath import find_sheath
from endosight.oct.stability import Stability, overlay
from endosight.progress import progress
from endosight.report import page, pictures
from endosight.runs.oct_input import Scan

EN_FACE = "En-face view: each A-line's mean beyond the sheath."
OVERLAY = "Three consecutive frames as red, green and blue, before and after. What holds still is grey."
PICTURES = {"en_face.png": EN_FACE, "overlay.png": OVERLAY}
REPORT_FILES = (*PICTURES, *page.FILES)


def compare(
    scan: Scan,
    stabilized: Path,
    settings: ScanSettings,
    sheath_share: float,
    stop: threading.Event | None = None,
) -> tuple[dict[str, Any], dict[str, Array]]:
    """The figures before and after, and pictures by their captions; none if `stop` is set meanwhile."""
    count = (after := Scan(stabilized)).open().count
    middle = max((count or 0) // 2 - 1, 0)
    sides, shown = (Stability(sheath_share), Stability(sheath_share)), list[tuple[Array, ...]]()
    pairs = zip_longest(scan.polar(settings), after.polar(ScanSettings(layout="rows")))
    for index, pair in enumerate(progress(pairs, "Evaluating", count)):
        if stop and stop.is_set():
            return {}, {}
        if any(frame is None for frame in pair):
            raise InputError(f"{stabilized}: has another number of frames than {scan.path}")
        for side, frame in zip(sides, pair, strict=True):
            side.add(frame)
        if middle <= index < middle + 3:
            shown.append(pair)
    overlays = (
        overlay((list(side) * 3)[:3], settings.seam_deg, settings.clockwise)
        for side in zip(*shown, strict=True)
    )
    made = {
        EN_FACE: pictures.en_face(sides[0].en_face, sides[1].en_face, sides[0].stride),
        OVERLAY: stretch(np.hstack([*overlays])),
    }
    return {"before": sides[0].figures(), "after": sides[1].figures()}, made


def write_report(folder: Path, title: str, summary: dict[str, Any], shown: dict[str, Array]) -> None:
    """Write `REPORT_FILES`, with the pictures that `compare` made."""
    for name, caption in PICTURES.items():
        if caption in shown:
            write_picture(folder / name, shown[caption])
    page.write_report(folder, title, summary, shown)


def evaluate(
    scan: Scan, result: Path, truth: Path | None, out: Path | None, settings: ScanSettings, force: bool
) -> dict[str, Any]:
    """The figures for a result folder or any stabilized stack. With `out`, also write them as a report."""
    settings = scan.complete(settings)
    stabilized = result / "stabilized.tif" if (result / "stabilized.tif").exists() else result
    share = settings.sheath_share or _first_sheath(scan.polar(settings))
    errors = _true_errors(result / "angles.npy", truth) if truth else {}

    def summarize() -> tuple[dict[str, Any], dict[str, Array]]:
        figures, shown = compare(scan, stabilized, settings, share)
        figures = {side: values | errors.get(side, {}) for side, values in figures.items()}
        return {"version": __version__, **figures, "settings": settings.model_dump()}, shown

    if out is None:
        return summarize()[0]
    with staged(out, REPORT_FILES, force) as scratch:
        summary, shown = summarize()
        write_report(scratch, "OCT evaluation", summary, shown)
    return summary


def _first_sheath(scans: Iterable[Array]) -> float:
    return next((share for share in map(find_sheath, scans) if share), 0.0)


def _true_errors(angles: Path, truth: Path) -> dict[str, dict[str, float]]:
    found_deg, true_deg = _read_angles(angles), _read_angles(truth)
    if found_deg.shape != true_deg.shape:
        raise InputError(f"{truth}: has the shape {true_deg.shape}, but the result has {found_deg.shape}")
    even_deg = even_angles_deg(true_deg.shape)
    return {"before": angle_figures(even_deg, true_deg), "after": angle_figures(found_deg, true_deg)}


def _read_angles(path: Path) -> Array:
    with reading(path, "NumPy file", ValueError, EOFError):
        angles_deg = np.lib.format.open_memmap(path, "r")
    if (
        angles_deg.ndim != 2
        or len(angles_deg) < 2
        or angles_deg.dtype.kind not in "fiu"
        or not np.isfinite(angles_deg).all()
    ):
        raise InputError(f"{path}: must hold finite angles in degrees, as frames x A-lines")
    return angles_deg

"""The comparisons and ablations of Liao et al. 2021, on the simulator."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import tifffile
from scipy import ndimage

from endosight.arrays import Array
from endosight.evaluation import angle_figures, even_angles_deg
from endosight.oct.calibration import calibrate
from endosight.oct.reference import SheathReference
from endosight.oct.settings import OctSettings, ScanSettings
from endosight.oct.sheath import find_sheath
from endosight.oct.stability import Stability
from endosight.oct.stabilizer import Stabilizer
from endosight.sim import cases

from .recordings import SEED

FRAMES = 400
METHODS = ("graph_search", "paper_no_rotation", "paper_no_nurd", "paper", "default")
COLUMNS = {
    "true_mse_deg2": "True MSE (deg²)",
    "true_step_mse_deg2": "True step MSE (deg²)",
    "true_precession_deg": "True precession (°)",
    "precession_deg": "Precession (°)",
    "local_fluctuation_deg": "Local (°)",
    "normalized_std": "STD",
    "sheath_std": "Sheath STD",
    "unstable_pixels": "Unstable pixels",
}


def rows() -> Iterator[list[str]]:
    """The table, header first."""
    yield ["Scan", "Method", *COLUMNS.values()]
    for kind in "stationary", "internal", "robotic":
        scans, true_deg, reference = _simulate(kind)
        for method, corrected, found_deg in _corrections(scans, reference):
            stability = Stability(find_sheath(scans[0]))
            for scan in corrected:
                stability.add(scan)
            figures = stability.figures() | angle_figures(found_deg, true_deg)
            yield [
                kind,
                method,
                *(f"{figures[name]:.{0 if figures[name] >= 100 else 2}f}" for name in COLUMNS),
            ]


def _simulate(kind: str) -> tuple[Array, Array, SheathReference | None]:
    with tempfile.TemporaryDirectory() as name:
        folder, internal = Path(name), kind == "internal"
        cases.write_oct(folder, FRAMES, SEED, internal, "still" if kind == "stationary" else "vessel")
        reference = None
        if internal:
            reference = calibrate(
                ((f, np.nan) for f in tifffile.imread(folder / "ruler.tif")), ScanSettings()
            )
        return tifffile.imread(folder / "scan.tif"), np.load(folder / "truth.npy"), reference


def _corrections(scans: Array, reference: SheathReference | None) -> Iterator[tuple[str, Array, Array]]:
    """Each method's name, its pictures, and its angles in degrees."""
    even_deg = even_angles_deg(scans.shape)
    yield "none", scans, even_deg
    yield "three-frame mean", ndimage.uniform_filter1d(scans, 3, axis=0), even_deg
    for method in METHODS:
        settings = OctSettings.parse({"method": method, "mode": "pullback" if reference else "robotic"})
        stabilizer = Stabilizer(settings, reference)
        warps = [stabilizer.process(scan, 0) for scan in scans]
        yield f"`{method}`", np.array([w.image for w in warps]), np.degrees([w.angles_rad for w in warps])

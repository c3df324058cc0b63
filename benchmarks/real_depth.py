"""The depth network on real frames of a sinus, against their sparse points. It needs `ENDOSIGHT_DATA`."""

import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import yaml
from scipy.spatial.transform import Rotation

from endosight.camera import Camera
from endosight.cli.training import ADAPTATION_STEPS
from endosight.io.frames import read_picture
from endosight.localization.depth import DepthEstimator
from endosight.localization.framing import Framing
from endosight.localization.view import look_up
from endosight.training.adaptation import adapt_depth


def rows() -> Iterator[list[str]]:
    """The table, header first. Each frame's depth is scaled by its median ratio to the points."""
    yield ["Depth", "Mean relative error (%)", "Median (%)"]
    if "ENDOSIGHT_DATA" not in os.environ:
        return
    folder = Path(os.environ["ENDOSIGHT_DATA"], "endoscope", "sinus")
    fx, fy, cx, cy = np.loadtxt(folder / "camera_intrinsics_per_view")[:4]
    framing = Framing(
        Camera(1920, 1080, np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]), "plumb_bob", np.zeros(5))
    )
    sights = [sight for path in sorted(folder.glob("*.jpg")) if (sight := framing.sight(read_picture(path)))]
    points = np.loadtxt((folder / "structure.ply").read_text().split("end_header")[1].splitlines()[:-1])
    seen = [
        Rotation.from_quat([pose["orientation"][k] for k in "xyzw"])
        .inv()
        .apply(points - [pose["position"][k] for k in "xyz"])
        for pose in yaml.safe_load((folder / "motion.yaml").read_text())["poses[]"].values()
    ]
    with tempfile.TemporaryDirectory() as scratch:
        adapt_depth(adapted := Path(scratch, "depth"), sights, ADAPTATION_STEPS, 0, "cpu")
        for name, weights, gain in (
            ("A constant", "", 0),
            ("Shipped", "", 1),
            ("Adapted to these frames", str(adapted), 1),
        ):
            estimator, errors = DepthEstimator("cpu", weights), []
            for sight, own in zip(sights, seen, strict=False):
                depth, ranges = estimator.estimate(sight), np.linalg.norm(own, axis=1)
                image = np.where(depth.valid, gain * depth.log_range, np.nan)
                ratios = (
                    np.exp(look_up(image, depth.half_angle_rad, (own / ranges[:, None])[None])[0]) / ranges
                )
                errors.append(100 * np.abs(ratios / np.nanmedian(ratios) - 1))
            yield [name, f"{np.nanmean(errors):.1f}", f"{np.nanmedian(errors):.1f}"]

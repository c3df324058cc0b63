"""A trajectory's errors against the true one, as `evo_ape` and `evo_rpe` define them."""

from collections.abc import Iterable

import numpy as np
from scipy import spatial
from scipy.spatial.transform import Rotation

from endosight.arrays import Array
from endosight.errors import InputError
from endosight.localization.centre_line import CentreLine

SAME_TIME_S = 0.01
Trajectory = Iterable[tuple[float, Array]]


def paired(found: Trajectory, true: Trajectory) -> tuple[Array, Array]:
    """The found poses (n, 4, 4) that have a true pose at their time, and those."""
    (found_s, found_poses), (true_s, true_poses) = (
        map(np.array, zip(*t, strict=True)) for t in (found, true)
    )
    gap_s, nearest = spatial.KDTree(true_s[:, None]).query(found_s[:, None])
    if np.count_nonzero(gap_s <= SAME_TIME_S) < 2:
        raise InputError(f"fewer than two poses lie within {SAME_TIME_S} s of a true one")
    return found_poses[gap_s <= SAME_TIME_S], true_poses[nearest[gap_s <= SAME_TIME_S]]


def trajectory_figures(found: Array, true: Array, line: CentreLine | None = None) -> dict[str, float]:
    """RMS errors of poses (n, 4, 4). With a centre line, also how often they lie in the right segment."""
    absolute = np.linalg.solve(true, found)
    relative = np.linalg.solve(*(np.linalg.solve(poses[:-1], poses[1:]) for poses in (true, found)))
    figures = {
        "ate_mm": _rms_mm(absolute[:, :3, 3]),
        "aligned_ate_mm": _rms_mm(_after_similarity(found[:, :3, 3], true[:, :3, 3])),
        "rotation_deg": _rms_deg(absolute),
        "rpe_mm": _rms_mm(relative[:, :3, 3]),
        "rpe_deg": _rms_deg(relative),
        "worst_mm": 1000 * float(np.linalg.norm(absolute[:, :3, 3], axis=1).max()),
    }
    if line:
        ours, theirs = (
            line.segment[[line.nearest(pose[:3, 3]) for pose in poses]] for poses in (found, true)
        )
        figures |= {
            "first_segment_pct": 100.0 * (ours == theirs)[0],
            "segment_pct": 100 * np.mean(ours == theirs),
        }
    return {name: float(value) for name, value in figures.items()}


def _after_similarity(found_m: Array, true_m: Array) -> Array:
    """What remains of the differences after the best shift, rotation and scale (Umeyama 1991)."""
    found_m, true_m = found_m - found_m.mean(axis=0), true_m - true_m.mean(axis=0)
    left, _, right = np.linalg.svd(found_m.T @ true_m)
    turned_m = found_m @ (left * [1, 1, np.linalg.det(left @ right)]) @ right
    return turned_m * (np.vdot(turned_m, true_m) / (np.vdot(turned_m, turned_m) + 1e-30)) - true_m


def _rms_mm(offsets_m: Array) -> float:
    return 1000 * float(np.sqrt(np.square(offsets_m).sum(axis=1).mean()))


def _rms_deg(poses: Array) -> float:
    return float(np.degrees(np.sqrt(np.mean(Rotation.from_matrix(poses[:, :3, :3]).magnitude() ** 2))))

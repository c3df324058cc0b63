"""Scores what the demo's nodes published against the simulators' truth."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from endosight import evaluation
from endosight.arrays import Array
from endosight.errors import InputError
from endosight.io.messages import seconds
from endosight.io.mosaics import read_transforms
from endosight.io.output import write_picture
from endosight.localization.evaluation import trajectory_figures
from endosight.localization.lumen_map import LumenMap
from endosight.localization.virtual import probe
from endosight.poses import transformed
from endosight.report.lumen import paths_in_lumen
from endosight.sim.cases import RATE_HZ
from endosight.sim.cortex import FRAME_PX

from .messages import from_cloud, from_pose, from_transform

Heard = Mapping[str, list[Any]]


def conclude(heard: Heard, pulled_s: float, pullback: Any, mosaic: Array, truth: Path) -> str:
    """Write the figures and pictures to the working folder, and return what to tell the user."""
    lumen = LumenMap.load(truth / "airway" / "lumen.map")
    warps = _paired([w for w in heard["oct/warp"] if w.state == w.TRACKING], heard["sim_robot/true_warp"])
    angles = (np.array([warp.angles for warp in side]) for side in warps)
    estimates, true_poses = _paired(heard["endoscope/pose"], heard["sim_robot/true_pose"])
    poses = (
        np.array([from_pose(e.pose.pose) for e in estimates]),
        np.array([from_pose(t.pose) for t in true_poses]),
    )
    placed, true_places = (
        [s for s in heard["microscope/status"] if s.placed],
        read_transforms(truth / "microscope"),
    )
    first_s = seconds(heard["microscope/status"][0].header.stamp)
    places = (
        np.array([status.homography.reshape(3, 3) for status in placed]),
        np.array(
            [true_places[round((seconds(status.header.stamp) - first_s) * RATE_HZ)] for status in placed]
        ),
    )
    pulled = {
        topic: [
            each
            for each in heard[topic]
            if pulled_s < seconds(each.header.stamp) < seconds(pullback.header.stamp)
        ]
        for topic in ("sim_robot/true_warp", "oct/surface")
    }
    true_m = [warp.pullback_position for warp in pulled["sim_robot/true_warp"]]
    rings_m = _in_ct(pulled["oct/surface"], heard)

    angle_deg = np.degrees(evaluation.angle_error_rad(*angles))
    wall_mm = 1000 * np.sqrt(np.mean(probe(lumen, np.vstack(rings_m))[0] ** 2))
    acquired = pullback.frames_kept + pullback.frames_lost
    rows = {
        "OCT angles": (len(warps[0]), len(heard["oct/warp"]), angle_deg, "deg"),
        "endoscope pose": (
            len(estimates),
            len(heard["endoscope/status"]),
            trajectory_figures(*poses)["ate_mm"],
            "mm",
        ),
        "mosaic": (
            len(placed),
            len(true_places),
            evaluation.placement_error_px(*places, FRAME_PX[::-1]),
            "px",
        ),
        "pullback travel": (
            pullback.frames_kept,
            acquired,
            1000 * abs(pullback.travel - np.ptp(true_m)),
            "mm",
        ),
        "OCT wall in the CT": (len(rings_m), len(true_m), wall_mm, "mm"),
    }
    lines = [f"{'result':20}{'frames':>12}{'RMS error':>12}"]
    lines += [
        f"{name:20}{f'{good}/{count}':>12}{error:8.2f} {unit}"
        for name, (good, count, error, unit) in rows.items()
    ]
    Path("figures.txt").write_text("\n".join(lines) + "\n")
    paths_m = {"truth": poses[1][:, :3, 3], "estimate": poses[0][:, :3, 3]}
    write_picture(Path("localization.png"), paths_in_lumen(lumen, paths_m))
    write_picture(Path("mosaic.png"), mosaic)
    return "\n".join(["", *lines, f"The pictures and the volume are in {Path.cwd()}"])


def _paired(results: list[Any], truths: list[Any]) -> tuple[list[Any], list[Any]]:
    """The results whose truth was heard, and that truth."""
    by_stamp = {seconds(truth.header.stamp): truth for truth in truths}
    if not (found := [result for result in results if seconds(result.header.stamp) in by_stamp]):
        raise InputError("a pipeline gave no result")
    return found, [by_stamp[seconds(result.header.stamp)] for result in found]


def _in_ct(rings: list[Any], heard: Heard) -> list[Array]:
    """Each ring's points, through the mounting and the pose that is nearest in time."""
    mounting, poses = heard["/tf_static"][0].transforms[0], heard["endoscope/pose"]
    stamps_s, placed = np.array([seconds(pose.header.stamp) for pose in poses]), []
    for ring in rings:
        if ring.header.frame_id == mounting.child_frame_id:
            ct_from_camera = from_pose(
                poses[np.abs(stamps_s - seconds(ring.header.stamp)).argmin()].pose.pose
            )
            placed.append(transformed(ct_from_camera @ from_transform(mounting.transform), from_cloud(ring)))
    if not placed:
        raise InputError("no wall landed in the CT")
    return placed

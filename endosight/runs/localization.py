"""Localize a recorded endoscopy."""

import math
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from endosight.arrays import Array
from endosight.camera import Camera
from endosight.errors import InputError, blaming
from endosight.images import as_bgr8
from endosight.io.actuators import read_insertion
from endosight.io.calibration import read_camera
from endosight.io.frames import DEFAULT_RATE_HZ, Frames, ahead, open_frames
from endosight.io.trajectories import read_trajectory, write_trajectory
from endosight.localization.localizer import Fix, Localizer, Track
from endosight.localization.lumen_map import LumenMap
from endosight.localization.method import Percept
from endosight.localization.previews import Previews
from endosight.localization.settings import LocalizationSettings
from endosight.report import page, pictures
from endosight.report.lumen import paths_in_lumen
from endosight.runs.tally import Run, Summary

FILES = ("trajectory.tum", *page.FILES)
SAMPLE_VIEWS = 5
LATEST_LOG_START_S = 86_400


def localize(
    video: Path,
    out: Path,
    settings: LocalizationSettings,
    *,
    map_file: Path,
    camera_file: Path | None = None,
    start_file: Path | None = None,
    insertion_file: Path | None = None,
    rate_hz: float = DEFAULT_RATE_HZ,
    topic: str = "",
    force: bool = False,
) -> Summary:
    """Write `FILES` to `out`."""
    frames = open_frames(video, rate_hz, topic=topic, usual_topic="endoscope/image_raw")
    camera, insertion_m = _camera(camera_file, frames), _insertion(insertion_file, frames)
    localizer = Localizer(LumenMap.load(map_file), settings)
    localizer.calibrate(camera)
    if start_file:
        with blaming(start_file):
            localizer.start_at(next(read_trajectory(start_file))[1])

    def process(seen: tuple[Array, Percept | None], stamp_s: float) -> Fix:
        return localizer.locate(seen[1], stamp_s, insertion_m(stamp_s))

    perceived = (((frame, localizer.perceive(frame)), stamp_s) for frame, stamp_s in frames.stamped)
    run, previews = Run(video, frames), Previews(localizer.lumen, camera)
    sample_every = -(-(frames.count or 1500) // SAMPLE_VIEWS)
    poses, positions_m, confidence = [], [], []
    samples: list[Array] = []
    with run.writing(out, FILES, force) as scratch:
        for index, ((frame, _), fix) in enumerate(run.results("Localizing", ahead(perceived), process)):
            confidence.append(fix.confidence)
            positions_m.append(fix.track.ct_from_camera[:3, 3] if fix.track else np.full(3, np.nan))
            if fix.track:
                poses.append((fix.stamp_s, fix.track.ct_from_camera))
                if len(samples) <= min(index // sample_every, SAMPLE_VIEWS - 1):
                    samples.append(_comparison(frame, fix.track, previews))
        write_trajectory(scratch / "trajectory.tum", poses)

        summary = run.summary(settings, mean_confidence=float(np.mean(confidence)))
        shown = {
            "The path in the CT frame.": paths_in_lumen(localizer.lumen, {"estimate": np.array(positions_m)}),
            "How well recent views agree with the map.": pictures.chart("confidence", confidence),
        }
        if samples:
            shown["From top: the video, the map from the estimated pose, the predicted depth."] = np.hstack(
                samples
            )
        page.write_report(scratch, "Localization", summary, shown)
    return summary


def _camera(path: Path | None, frames: Frames) -> Camera:
    if path:
        return read_camera(path)
    if frames.bag:
        return frames.bag.camera(frames.topic)
    raise InputError("--camera: give the scope's calibration")


def _insertion(path: Path | None, frames: Frames) -> Callable[[float], float]:
    """The insertion at any time of the video; NaN where the log does not reach."""
    if path is None:
        joint = frames.bag.joint("localizer", "insertion") if frames.bag else None
        return joint.at if joint else lambda _: math.nan
    time_s, insertion_m = read_insertion(path)
    first_s = next(frames.bag.frames(frames.topic))[1] if frames.bag else 0
    if abs(time_s[0] - first_s) > LATEST_LOG_START_S:
        clock = "on the clock of the images' stamps" if frames.bag else "from the video's start"
        raise InputError(f"{path}: the times must be seconds {clock}")
    return lambda stamp_s: float(np.interp(stamp_s, time_s, insertion_m, math.nan, math.nan))


def _comparison(frame: Array, track: Track, previews: Previews) -> Array:
    depth_m = previews.depth_m(track)
    real = cv2.resize(as_bgr8(frame), depth_m.shape[::-1], interpolation=cv2.INTER_AREA)
    virtual = as_bgr8(previews.virtual(track)) * np.isfinite(depth_m)[..., None]
    return np.vstack([real, virtual, pictures.depth_colours(depth_m)])

"""What `preflight` makes of the messages that it has heard. Each check yields what is to be fixed."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from endosight.errors import InputError
from endosight.io.messages import from_camera_info, from_image
from endosight.joints import MAX_GAP_S
from endosight.localization.framing import require_same_aspect
from endosight.stamps import StampCheck

from .rig import RigParameters

MIN_RATE_HZ = {"oct": 10, "endoscope": 10, "microscope": 10, "joints": 20}
MAX_AGE_S, MAX_LEAD_S = 0.15, 0.02


class Timing(NamedTuple):
    """A message's stamp, and its arrival on this node's clock."""

    stamp_s: float
    arrived_s: float


def rate_hz(timings: Sequence[Timing]) -> float:
    """Of the arrivals."""
    return (len(timings) - 1) / max(timings[-1].arrived_s - timings[0].arrived_s, 1e-9)


def check_timing(kind: str, timings: Sequence[Timing]) -> Iterator[str]:
    """The rate and the stamps of a stream."""
    if rate_hz(timings) < MIN_RATE_HZ[kind]:
        yield f"raise the rate to at least {MIN_RATE_HZ[kind]} Hz"
    elif (gap_s := np.diff([timing.arrived_s for timing in timings]).max()) > MAX_GAP_S:
        yield f"the stream paused for {gap_s:.2f} s; find what stalls its driver"
    stamps, faults = StampCheck(), set()
    for timing in timings:
        stamps.add(timing.stamp_s)
        faults.add("the stamps go backwards" if stamps.has_jumped_back else stamps.fault)
    age_s = np.median([timing.arrived_s - timing.stamp_s for timing in timings])
    if faults := faults - {""}:
        yield f"{' and '.join(sorted(faults))}; stamp each message with the time of its measurement"
    elif not -MAX_LEAD_S <= age_s <= MAX_AGE_S:
        yield (
            f"the stamps are {abs(age_s):.3g} s {'old' if age_s > 0 else 'ahead'} on arrival; "
            "stamp with ROS's clock, synchronize the hosts, and give all nodes the same use_sim_time"
        )


def check_image(image: Any) -> Iterator[str]:
    """Whether it can be read."""
    try:
        from_image(image)
    except InputError as error:
        yield f"{error}; publish mono8, mono16, bgr8 or another standard encoding"


def check_calibration(info: Any, image: Any) -> Iterator[str]:
    """Whether the localizer can use it for this image."""
    try:
        camera = from_camera_info(info)
        if image is not None and not any(check_image(image)):
            require_same_aspect(from_image(image), camera)
    except InputError as error:
        yield f"{error}; calibrate with camera_calibration, and give the driver its camera_info_url"


def check_joints(names: set[str], rig: RigParameters) -> Iterator[str]:
    """Whether the robot reports the joints that the rig names."""
    for setting in "pullback_joint", "insertion_joint":
        if (joint := getattr(rig, setting)) and joint not in names:
            yield f"there is no joint {joint}; set {setting} to one of {', '.join(sorted(names))}"


def check_tf(edges: set[tuple[str, str]], rig: RigParameters) -> Iterator[str]:
    """A frame has one parent, so the robot must not publish ours. `edges` are parents and their children."""
    ours = {
        "estimate_frame": (rig.ct_frame, rig.estimate_frame),
        "probe_frame": (rig.estimate_frame, rig.probe_frame),
    }
    for setting, (parent, child) in ours.items():
        for other in sorted(other for other, frame in edges if frame == child and other != parent):
            yield f"{child} already has the parent {other}; set {setting} to a frame of its own"


def check_agreement(running: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    """Whether the running nodes have the same rig, and what a volume needs."""
    for name in RigParameters.model_fields:
        if len({parameters.get(name) for parameters in running.values()}) > 1:
            yield f"the nodes differ in {name}; give it once, under /**"
    if "pullback" in running and "oct_stabilizer" in running and not running["oct_stabilizer"]["sample_m"]:
        yield "a pullback would give no volume; set the stabilizer's sample_m"

"""Each node's parameters: its pipeline's settings, and what only a node needs. Imports no ROS."""

from typing import Literal

from pydantic import Field

from endosight.localization.settings import LocalizationSettings
from endosight.mosaic.settings import MosaicSettings
from endosight.oct.settings import VolumeSettings
from endosight.pullback.settings import Limits

from .rig import RigParameters

FILES = ("map", "start", "reference", "resume", "weights", "depth_weights")
"""The parameters that name a file to read."""


class InputParameters(RigParameters):
    """What all pipeline nodes share."""

    queue_frames: int = Field(64, ge=1, le=2000)
    """How many images may wait to be processed before the oldest is dropped."""


class VideoParameters(InputParameters):
    """For the pipelines whose newest result matters more than every result."""

    max_wait_s: float = Field(0.4, ge=0, le=600)
    """Once an image has waited this long, the node takes only the newest ones until it keeps up again."""


class OctParameters(InputParameters, VolumeSettings):
    """Parameters of `oct_stabilizer`."""

    reference: str = ""
    """The catheter's sheath reference for mode pullback, from `endosight oct calibrate`."""

    output: str = "."
    """Where `oct/acquire` makes a new folder for each volume."""

    probe_mounting: list[float] = Field([])
    """The pose of `probe_frame` in the endoscope's optical frame: x, y, z in metres, then qx, qy, qz, qw.
    Without it, `oct/surface` is not tied to the CT."""

    en_face_frames: int = Field(500, ge=10, le=10_000)
    """How many of the latest frames the en-face picture shows."""


class LocalizerParameters(VideoParameters, LocalizationSettings):
    """Parameters of `localizer`."""

    map: str = ""
    """The patient's map, from `endosight map build`. Required."""

    start: str = ""
    """A TUM file whose first line hints at the first frame's pose, as `endoscope/initial_pose` does."""


class MosaickerParameters(VideoParameters, MosaicSettings):
    """Parameters of `mosaicker`."""

    output: str = "."
    """Where `~/save` makes a new folder for each mosaic. An unsaved one goes there when the node ends."""

    picture_px: int = Field(1024, ge=64, le=4096)
    """The longest side of the live picture."""

    picture_hz: float = Field(2.0, gt=0, le=30)
    """The highest rate of the live picture."""


class CameraParameters(RigParameters):
    """Parameters of `camera`."""

    source: str = ""
    """A device such as /dev/video0, a stream's URL, a video, a stack, a DICOM file or a folder. Required."""

    raw: str = ""
    """The frames of a raw file, such as 504x968:uint16."""

    camera_info_url: str = ""
    """The calibration's YAML: a file:// or package:// URL, or a path. Without it, `camera_info` says that the
    camera is uncalibrated."""

    frame_id: str = "camera_optical_frame"
    """The TF frame in the images' headers."""

    rate_hz: float = Field(25.0, ge=1, le=1000)
    """The frame rate of a stack or folder."""

    speed: float = Field(1.0, gt=0, le=100)
    """How fast to play a recording. Stamps keep the recording's own intervals."""

    latency_s: float = Field(0.0, ge=0, le=2)
    """How long a live frame takes to arrive; it is taken off the stamp."""

    wait_for_subscribers: int = Field(1, ge=0, le=100)
    """A recording starts once `image_raw` has this many subscribers, so that none misses its start."""


class PullbackParameters(RigParameters, Limits):
    """Parameters of `pullback`."""

    joints: list[str] = Field([])
    """All of the controller's joints, in its own order. Required, except for CRTK."""

    rate_hz: float = Field(100.0, ge=50, le=500)
    """How often a position is sent."""

    joint_timeout_s: float = Field(0.2, gt=0, le=2)
    """A joint's state is stale once its stamp, or its arrival, is this long ago."""

    oct_timeout_s: float = Field(0.5, gt=0, le=5)
    """The OCT stream is lost once no frame has been tracked for this long."""

    deadman_topic: str = ""
    """A std_msgs/Bool that must be true, and be repeated, for anything to move. Empty means none."""

    deadman_timeout_s: float = Field(0.25, gt=0, le=2)
    """The deadman counts as released once it has been silent for this long."""

    dry_run: bool = False
    """Make every goal a dry run. The node then has no publisher of commands."""


class SimRobotParameters(RigParameters):
    """Parameters of `sim_robot`."""

    map: str = ""
    """The lumen to move in, from `endosight map build`. Required."""

    lag_s: float = Field(0.04, ge=0, le=1)
    """The time constant with which a motor follows its command."""

    backlash_m: float = Field(5e-5, ge=0, le=2e-3)
    """The play between a motor, which the joint state reports, and the tip."""

    speed_ripple: float = Field(0.0, ge=0, le=0.5)
    """The share by which friction makes the speed rise and fall, once a second."""

    insertion_m: float = Field(0.0, ge=0, le=3)
    """Where the scope starts."""

    oct_hz: float = Field(50.0, ge=0, le=100)
    """The rate of the B-scans; 0 makes none."""

    endoscope_hz: float = Field(25.0, ge=0, le=60)
    """The rate of the endoscope's images; 0 makes none."""


class RecorderParameters(RigParameters):
    """Parameters of `recorder`."""

    bag: str = ""
    """The new folder to write. Required."""

    pictures: bool = False
    """Also record the stabilized B-scans and the live mosaic, which a replay can make again."""

    reserve_mb: float = Field(500.0, ge=0)
    """The recording ends when the disk has only this much left, so that volumes and mosaics can be saved."""


class PlayerParameters(RigParameters):
    """Parameters of `player`. Here the rig's topics name those in the bag."""

    bag: str = ""
    """A rosbag2's folder, or its .mcap or .db3 file. Required."""

    rate: float = Field(1.0, gt=0, le=1000)
    """How fast to play, against the recording."""

    loop: bool = False
    """Start over at the end."""

    streams: list[Literal["oct", "endoscope", "microscope"]] = Field([])
    """Which images to play; empty takes all. Playing starts when each has a subscriber."""

    from_first_result: bool = True
    """Leave out the images from before a pipeline's first recorded result, which the live run never saw."""


class ViewerParameters(RigParameters):
    """Parameters of `viewer`."""

    port: int = Field(8080, ge=1024, le=65535)
    """Of the page, on 127.0.0.1. If it is in use, the next free one is taken."""


class PreflightParameters(RigParameters):
    """Parameters of `preflight`. A running pipeline's rig replaces the one given here."""

    seconds: float = Field(3.0, ge=1, le=600)
    """How long to listen."""


class DirectorParameters(RigParameters):
    """Parameters of `demo_director`."""

    truth: str = ""
    """The folder of the demo's simulated input."""

    drive_s: float = Field(10.0, ge=0)
    """How long the scope is driven in."""

    pullback_m: float = 0.01
    """How far the catheter is then pulled."""


PARAMETERS: dict[str, type[RigParameters]] = {
    "oct_stabilizer": OctParameters,
    "localizer": LocalizerParameters,
    "mosaicker": MosaickerParameters,
    "pullback": PullbackParameters,
    "camera": CameraParameters,
    "sim_robot": SimRobotParameters,
    "recorder": RecorderParameters,
    "player": PlayerParameters,
    "viewer": ViewerParameters,
    "preflight": PreflightParameters,
    "demo_director": DirectorParameters,
}

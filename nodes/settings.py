"""Each node's parameters: its pipeline's settings, and what only a node needs. Imports no ROS."""

from pydantic import Field

from endosight.localization.settings import LocalizationSettings
from endosight.mosaic.settings import MosaicSettings
from endosight.oct.settings import OctSettings
from endosight.settings import Settings


class InputParameters(Settings):
    """What all pipeline nodes share."""

    queue_frames: int = Field(64, ge=1, le=2000)
    """How many images may wait to be processed before the oldest is dropped."""


class OctParameters(InputParameters, OctSettings):
    """Parameters of `oct_stabilizer`."""

    reference: str = ""
    """The catheter's sheath reference for mode pullback, from `endosight oct calibrate`."""

    pullback_joint: str = ""
    """The joint in `joint_states` that reports the pullback's position, if there is one."""

    pullback_scale: float = 1.0
    """Metres of pullback per unit of that joint."""

    en_face_frames: int = Field(500, ge=10, le=10_000)
    """How many of the latest frames the en-face picture shows."""


class LocalizerParameters(InputParameters, LocalizationSettings):
    """Parameters of `localizer`."""

    map: str = ""
    """The patient's map, from `endosight map build`. Required."""

    start: str = ""
    """A TUM file whose first line hints at the first frame's pose, as `endoscope/initial_pose` does."""

    insertion_joint: str = ""
    """The joint in `joint_states` that reports the scope's insertion, if there is one."""

    insertion_scale: float = 1.0
    """Metres into the patient per unit of that joint."""

    ct_frame: str = Field("ct", min_length=1)
    """The TF frame of the CT."""

    estimate_frame: str = Field("endoscope_estimate_optical_frame", min_length=1)
    """The TF frame of the estimated camera. It must not be one that the robot publishes."""


class MosaickerParameters(InputParameters, MosaicSettings):
    """Parameters of `mosaicker`."""

    output: str = "."
    """Where `~/save` makes a new folder for each mosaic. An unsaved one goes there when the node ends."""

    picture_px: int = Field(1024, ge=64, le=4096)
    """The longest side of the live picture."""

    picture_hz: float = Field(2.0, gt=0, le=30)
    """The highest rate of the live picture."""


class CameraParameters(Settings):
    """Parameters of `camera`."""

    source: str = ""
    """A device such as /dev/video0, a stream's URL, a video, a stack, a DICOM file or a folder. Required."""

    raw: str = ""
    """The frames of a raw file, such as 504x968:uint16."""

    calibration: str = ""
    """A ROS camera YAML file. Without it, `camera_info` says that the camera is uncalibrated."""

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


class MonitorParameters(Settings):
    """Parameters of `demo_monitor`."""

    truth: str = ""
    """The folder of the demo's simulated input."""


PARAMETERS: dict[str, type[Settings]] = {
    "oct_stabilizer": OctParameters,
    "localizer": LocalizerParameters,
    "mosaicker": MosaickerParameters,
    "camera": CameraParameters,
    "demo_monitor": MonitorParameters,
}

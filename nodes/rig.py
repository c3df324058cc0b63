"""The parameters that describe the user's robot and cameras, and the topics that follow. Imports no ROS."""

from typing import Literal

from pydantic import Field, field_validator

from endosight.settings import Settings

STREAMS = {"oct": "oct_stabilizer", "endoscope": "localizer", "microscope": "mosaicker"}
"""The node that takes each stream of images."""


class RigParameters(Settings):
    """Your robot and cameras. Every node accepts these, so that a file can give them once, under `/**`."""

    controller: Literal["forward", "trajectory", "crtk"] = "forward"
    """The robot's interface: a ros2_control forward position or trajectory controller, or CRTK."""

    controller_name: str = ""
    """What its topics start with, such as /PSM1. Empty is forward_position_controller,
    joint_trajectory_controller, or for CRTK nothing."""

    joint_topic: str = ""
    """The robot's state. Empty is joint_states, or CRTK's measured_js."""

    pullback_joint: str = ""
    """The joint that pulls the catheter, if there is one."""

    pullback_scale: float = 1.0
    """Metres of pullback per unit of that joint. It is negative if the joint's position falls as it pulls."""

    insertion_joint: str = ""
    """The joint that inserts the scope, if there is one."""

    insertion_scale: float = 1.0
    """Metres into the patient per unit of that joint, with its sign."""

    oct_topic: str = Field("oct/image_raw", min_length=1)
    """The OCT engine's B-scans."""

    endoscope_topic: str = Field("endoscope/image_raw", min_length=1)
    """The endoscope's images. Its camera_info lies beside them."""

    microscope_topic: str = Field("microscope/image_raw", min_length=1)
    """The microscope's images."""

    transport: Literal["auto", "raw", "compressed"] = "auto"
    """Whether images come from their topic or from its /compressed. Auto takes raw ones if there are any."""

    ct_frame: str = Field("ct", min_length=1)
    """The TF frame of the CT."""

    estimate_frame: str = Field("endoscope_estimate_optical_frame", min_length=1)
    """The TF frame of the estimated camera. It must not be one that the robot publishes."""

    probe_frame: str = Field("oct_probe", min_length=1)
    """The TF frame of the OCT probe's lens while the pullback is at zero."""

    @field_validator("pullback_scale", "insertion_scale")
    @classmethod
    def _is_not_zero(cls, scale: float) -> float:
        if scale == 0:
            raise ValueError("a scale cannot be zero")
        return scale

    def image_topic(self, stream: str) -> str:
        """Of one of `STREAMS`."""
        return getattr(self, f"{stream}_topic")

    @property
    def state_topic(self) -> str:
        """Where the robot reports its joints."""
        return self.joint_topic or (self._own("measured_js") if self.controller == "crtk" else "joint_states")

    @property
    def command_topic(self) -> str:
        """Where the robot takes positions."""
        if self.controller == "forward":
            return self._own("commands", "forward_position_controller")
        if self.controller == "trajectory":
            return self._own("joint_trajectory", "joint_trajectory_controller")
        return self._own("servo_jp")

    def _own(self, topic: str, usual_name: str = "") -> str:
        return f"{name.rstrip('/')}/{topic}" if (name := self.controller_name or usual_name) else topic

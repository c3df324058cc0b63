"""What users can set in OCT stabilization."""

from typing import Literal

from pydantic import Field

from endosight.settings import Settings

Layout = Literal["auto", "rows", "columns", "cartesian"]


class ScanSettings(Settings):
    """How to read a console's frames."""

    layout: Layout = "auto"
    """Whether A-lines are a frame's rows (catheter on the left), its columns (catheter on top), or the radii
    of a cross-section. Auto tells from the catheter's rings."""

    seam_deg: float = Field(0.0, ge=0, le=360)
    """Where the first A-line lies in cross-sections, both those read and those made: clockwise from up."""

    clockwise: bool = True
    """Whether the beam turns clockwise in a cross-section, which is seen from the motor."""

    sheath_share: float = Field(0.0, ge=0, le=0.5)
    """The share of an A-line, from its start, that holds the sheath; 0 finds it in the data."""

    max_shift_deg: float = Field(30.0, ge=5, le=90)
    """How far the distortion may change within one turn."""


class OctSettings(ScanSettings):
    """Settings of the stabilizer."""

    mode: Literal["robotic", "pullback"] = "robotic"
    """Robotic: the whole catheter moves, so the first frames' sheath anchors the rotation. Pullback: the core
    slides inside the sheath, and only a reference anchors it."""

    method: Literal["default", "paper", "paper_no_rotation", "paper_no_nurd", "graph_search"] = "default"
    """Paper is the published method. The last three are its two ablations and its baseline."""

    weights: str = ""
    """The paper method's network, from `endosight train nurd`. Empty takes the shipped one."""


class VolumeSettings(OctSettings):
    """With the scale that a volume needs. A DICOM file's own values replace those left at their defaults."""

    sample_m: float = Field(0.0, ge=0, le=1e-3)
    """The length in air of one sample of an A-line, or one pixel of a cross-section; 0 if unknown."""

    refractive_index: float = Field(1.0, ge=1, le=2)
    """Of what the beam passes through; it divides all lengths along an A-line."""

    zero_offset_m: float = Field(0.0, ge=-1e-2, le=1e-2)
    """The distance in air from the axis of rotation to the start of an A-line."""

    frame_step_m: float = Field(0.0, ge=0, le=1e-2)
    """How far the pullback advances per frame, unless it has positions; 0 if unknown."""

    volume_px: int = Field(512, ge=64, le=2048)
    """The side of the volume's cross-sections."""

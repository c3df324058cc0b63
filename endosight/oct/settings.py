"""What users can set in OCT stabilization."""

from typing import Literal

from pydantic import Field

from endosight.settings import Settings


class OctSettings(Settings):
    """Settings of the stabilizer."""

    mode: Literal["robotic", "pullback"] = "robotic"
    """Robotic: the whole catheter moves, so its sheath anchors the rotation. Pullback: the core slides
    inside the sheath, and overall rotation is unanchored."""

    max_shift_deg: float = Field(30.0, ge=5, le=90)
    """How far the distortion may change within one turn."""

    sheath_share: float = Field(0.0, ge=0, le=0.5)
    """The share of an A-line, from its start, that holds the sheath; 0 finds it in the data."""

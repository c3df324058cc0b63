"""What users can set in mosaicking."""

from pydantic import Field

from endosight.settings import Settings


class MosaicSettings(Settings):
    """Settings of the mosaicker."""

    keyframe_overlap: float = Field(0.75, ge=0.5, le=0.95)
    """A view becomes a keyframe when it shares less than this with every earlier one."""

    max_step: float = Field(0.12, gt=0, le=0.5)
    """A move of more than this share of the frame's width, from one frame to the next, is a bump."""

    max_megapixels: float = Field(150.0, gt=0, le=1000)
    """The largest mosaic; frames that would take it past this are rejected."""

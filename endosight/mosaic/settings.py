"""What users can set in mosaicking."""

from typing import Literal

from pydantic import Field

from endosight.settings import Device, Settings


class MosaicSettings(Settings):
    """Settings of the mosaicker."""

    method: Literal["default", "paper", "detector_knn", "sift", "orb", "brisk"] = "default"
    """Which method runs; paper follows NeuroGlue, and the rest are what it was compared with."""

    transform: Literal["affine", "homography"] = "affine"
    """What RANSAC fits between two frames, in every method but the default."""

    device: Device = "auto"
    """Where the networks run; auto takes CUDA when there is one."""

    weights: str = ""
    """A folder with your own keypoints.safetensors and matcher.safetensors."""

    resume: str = ""
    """The mosaic.state of an earlier run, to go on from."""

    keyframe_overlap: float = Field(0.75, ge=0.5, le=0.95)
    """A view becomes a keyframe when it shares less than this with every earlier one."""

    max_step: float = Field(0.12, gt=0, le=0.5)
    """A move of more than this share of the frame's width, from one frame to the next, is a bump."""

    max_megapixels: float = Field(100.0, gt=0, le=1000)
    """The largest mosaic; frames that would take it past this are rejected. A megapixel takes about 90 MB
    of memory."""

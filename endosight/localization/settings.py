"""What users can set in localization."""

from typing import Literal

from pydantic import Field

from endosight.settings import Device, Settings

Organ = Literal["airway", "colon"]


class LocalizationSettings(Settings):
    """Settings of the localizer."""

    device: Device = "auto"
    """Where the depth network runs; auto takes CUDA when there is one."""

    min_confidence: float = Field(0.7, ge=0, le=1)
    """The share of recent views that must agree with the map for a pose to be given."""

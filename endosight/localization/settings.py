"""What users can set in localization."""

from typing import Literal

from pydantic import Field

from endosight.settings import Device, Settings

Organ = Literal["airway", "colon"]


class MapSettings(Settings):
    """How to read the source of a map."""

    series: int = Field(0, ge=0)
    """The DICOM series number, where a folder holds several; 0 takes the only one."""

    label: int = Field(0, ge=0)
    """The lumen's value, where a mask has several labels; 0 takes the only one."""

    space: Literal["header", "lps", "ras"] = "header"
    """The axes of a mesh. One whose header names none is taken as LPS."""

    unit: Literal["mm", "cm", "m"] = "mm"
    """The unit of a mesh."""


class LocalizationSettings(Settings):
    """Settings of the localizer."""

    method: Literal["default", "paper"] = "default"
    """Which method runs; paper is the published one, for comparison."""

    device: Device = "auto"
    """Where the networks run; auto takes CUDA when there is one."""

    depth_weights: str = ""
    """A file from `endosight train depth`, in place of the shipped weights."""

    min_confidence: float = Field(0.5, ge=0, le=1)
    """How well recent views must agree with the map for a pose to be given. A first pose needs more."""

    relocate: bool = True
    """Whether to search the map again once the first pose has been found."""

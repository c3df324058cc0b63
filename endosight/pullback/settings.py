"""What a pullback may do."""

from pydantic import Field

from endosight.errors import InputError
from endosight.settings import Settings


class Limits(Settings):
    """The first four have no safe default, so nothing moves until they are set."""

    min_position_m: float = Field(0.0, ge=-1, le=1)
    """The start of the allowed travel, as the joint's position times `pullback_scale`."""

    max_position_m: float = Field(0.0, ge=-1, le=1)
    """The end of the allowed travel. Required."""

    max_speed_m_s: float = Field(0.0, ge=0, le=0.1)
    """The highest speed that a goal may ask for. Required."""

    max_acceleration_m_s2: float = Field(0.0, ge=0, le=10)
    """The highest acceleration that a goal may need. Required."""

    max_following_error_m: float = Field(1e-3, gt=0, le=5e-3)
    """The pullback stops if the joint is this far from where it should be."""

    goal_tolerance_m: float = Field(1e-4, gt=0, le=1e-3)
    """How near its goal the joint must come to rest."""

    def require_set(self) -> None:
        """Name the limits that are still to be given."""
        given = {
            "min_position_m < max_position_m": self.min_position_m < self.max_position_m,
            "max_speed_m_s": self.max_speed_m_s,
            "max_acceleration_m_s2": self.max_acceleration_m_s2,
        }
        if unset := [name for name, is_given in given.items() if not is_given]:
            raise InputError(f"the limits are not configured: set {', '.join(unset)}")

"""What the localizer asks of a method."""

from concurrent.futures import Future
from dataclasses import dataclass
from typing import Protocol

from endosight.localization.belief import Belief
from endosight.localization.depth import Depth
from endosight.localization.odometry import Texture
from endosight.localization.shading import Shading
from endosight.localization.view import Sight


@dataclass(frozen=True)
class Percept:
    """What one frame shows, whatever the pose."""

    sight: Sight
    texture: Texture
    shading: Shading
    depth: Future[Depth]
    """The network runs on the other core, so ask for it last."""


@dataclass(frozen=True)
class Estimate:
    """A method's best guess for one view. It is to be trusted only if there is no `doubt`."""

    belief: Belief
    scale_m: float
    """The depth's unit."""
    confidence: float
    doubt: str


class Method(Protocol):
    """Follows a scope from view to view. `insertion_m` is the robot's, or NaN."""

    def restart(self, hint: Belief | None) -> None:
        """Forget the pose. The user may hint at a new one."""

    def skip(self, elapsed_s: float, insertion_m: float) -> None:
        """Let a frame pass that shows nothing."""

    def step(self, percept: Percept, elapsed_s: float, insertion_m: float) -> Estimate | None:
        """Take the next view."""

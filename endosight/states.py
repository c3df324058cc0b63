"""What every pipeline says of a frame."""

from typing import Literal

State = Literal["searching", "tracking", "lost"]
"""Only a tracked frame has a result. A pipeline is searching until its first one."""

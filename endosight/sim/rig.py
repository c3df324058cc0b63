"""A robotized endoscope in a lumen, with an OCT probe that sticks out along its optical axis."""

import numpy as np
from scipy.spatial.transform import Rotation, Slerp

from endosight.arrays import Array
from endosight.localization.lumen_map import LumenMap
from endosight.localization.virtual import cast
from endosight.poses import make_pose
from endosight.sim import endoscopy, oct

PROBE_REACH_M = 0.012
"""From the camera to the probe's lens, at zero pullback."""
LINES, SAMPLES, SAMPLE_M = 512, 400, 3e-5
TWIST_FRAMES = 1500
PRECESSION_RAD = 0.1
TEXTURE_STEP_M = 4e-4


class Rig:
    """What each sensor shows at any insertion and pullback."""

    def __init__(self, lumen: LumenMap, seed: int = 0) -> None:
        path_rng, scope_rng, oct_rng = np.random.default_rng(seed).spawn(3)
        self._lumen = lumen
        self._insertions_m, poses = endoscopy.course(path_rng, lumen)
        self._positions_m, self._aims = (
            poses[:, :3, 3],
            Slerp(self._insertions_m, Rotation.from_matrix(poses[:, :3, :3])),
        )
        self.scope = endoscopy.Scope(scope_rng, lumen, endoscopy.scope_camera())
        self._catheter = oct.Catheter(oct_rng, SAMPLES)

        self._even_rad = np.arange(LINES) * 2 * np.pi / LINES
        twist_rad = oct.twisting_angles(oct_rng, TWIST_FRAMES, LINES, PRECESSION_RAD) - self._even_rad
        self._twist_rad = np.r_[twist_rad, twist_rad[::-1, ::-1]]  # There and back, so that it never jumps.
        self._turns = 0

    def pose(self, insertion_m: float) -> Array:
        """The camera's, in the CT. It goes no further than its route does."""
        insertion_m = min(max(insertion_m, 0), self._insertions_m[-1])
        position_m = [np.interp(insertion_m, self._insertions_m, axis) for axis in self._positions_m.T]
        return make_pose(np.array(position_m), self._aims(insertion_m))

    def wall_m(self, insertion_m: float, pullback_m: float, angles_rad: Array) -> Array:
        """The distance from the probe to the wall, at angles clockwise from the camera's up."""
        lens = self.pose(insertion_m)
        lens[:3, 3] += (PROBE_REACH_M - pullback_m) * lens[:3, 2]
        return cast(
            self._lumen, lens, np.c_[np.sin(angles_rad), -np.cos(angles_rad), np.zeros(len(angles_rad))]
        )

    def scan(self, insertion_m: float, pullback_m: float) -> tuple[Array, Array]:
        """The next B-scan, and the true angle of each of its A-lines."""
        angles_rad = self._even_rad + self._twist_rad[self._turns % len(self._twist_rad)]
        self._turns += 1
        wall = self.wall_m(insertion_m, pullback_m, angles_rad) / (SAMPLES * SAMPLE_M)
        return self._catheter.scan(angles_rad, wall, (insertion_m - pullback_m) / TEXTURE_STEP_M), angles_rad

"""As in "Pose estimation via structure-depth information from monocular endoscopy images sequence"."""

import numpy as np
from scipy.spatial.transform import Rotation

from endosight.arrays import Array
from endosight.localization.alignment import Points, align
from endosight.localization.belief import Belief, spread
from endosight.localization.contest import COLD_STRICTNESS
from endosight.localization.depth import Depth
from endosight.localization.entropy import EntropyMatch
from endosight.localization.hypothesis import BREATHING, Hypothesis
from endosight.localization.lumen_map import LumenMap
from endosight.localization.method import Estimate, Percept
from endosight.localization.retrieval import Retrieval
from endosight.localization.settings import LocalizationSettings
from endosight.localization.shading import Shading

CHECK_VOXELS = 3


class PaperMethod:
    """See `Method`. The paper uses neither the time nor the robot."""

    def __init__(self, lumen: LumenMap, settings: LocalizationSettings) -> None:
        self._lumen, self._settings = lumen, settings
        self._retrieval: Retrieval | None = None
        self._pose: Array | None = None

    def restart(self, hint: Belief | None) -> None:
        """Forget the pose. The user may hint at a new one."""
        self._pose = hint.ct_from_camera if hint else None

    def skip(self, elapsed_s: float, insertion_m: float) -> None:
        """Keep the last pose."""

    def step(self, percept: Percept, elapsed_s: float, insertion_m: float) -> Estimate:
        """Search around the last pose. If that leaves the inscribed circle, start as on a first frame."""
        sight, depth = percept.sight, percept.depth.result().halved()
        pose = None if self._pose is None else EntropyMatch(self._lumen, depth).search(self._pose)
        if pose is None or (self._settings.relocate and not self._is_inscribed(pose)):
            if self._retrieval is None or self._retrieval.half_angle_rad != sight.half_angle_rad:
                self._retrieval = Retrieval(self._lumen, sight, self._settings.device)
            pose = self._retrieval.closest(sight)
        self._pose = pose
        return self._checked(pose, depth, percept.shading)

    def _is_inscribed(self, pose: Array) -> bool:
        place = self._lumen.centre_line.locate(pose[:3, 3])
        return place.offset_m < place.radius_m

    def _checked(self, pose: Array, depth: Depth, shading: Shading) -> Estimate:
        """The paper has no checks, so the default method's give confidence and covariance."""
        prior = Belief(pose, 0, spread(CHECK_VOXELS * self._lumen.voxel_m, 0.15, BREATHING))
        (fit,) = align(self._lumen, Points.of(depth), [prior], 4)
        checked = Hypothesis(fit.belief, agreement=fit.agreement).refined(self._lumen, shading)
        turn = Rotation.from_matrix(fit.belief.ct_from_camera[:3, :3] @ pose[:3, :3].T)
        gap = np.r_[fit.belief.position_m - pose[:3, 3], turn.as_rotvec(), 0]
        is_doubtful = checked.confidence < COLD_STRICTNESS * self._settings.min_confidence
        belief = Belief(pose, 0, fit.belief.covariance + np.outer(gap, gap))
        return Estimate(
            belief, fit.scale_m, checked.confidence, "the view does not agree with the map" * is_doubtful
        )

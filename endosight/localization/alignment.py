"""Alignment of predicted depth to the map's wall, by robust Gauss-Newton."""

from dataclasses import dataclass

import numpy as np

from endosight.arrays import Array
from endosight.localization.belief import Belief, spread
from endosight.localization.depth import Depth
from endosight.localization.lumen_map import LumenMap
from endosight.localization.virtual import cast, probe
from endosight.poses import nudge

STEPS = 5
INDEPENDENT_POINTS = 12
"""The network's errors are shared between neighbouring pixels and frames, so a view counts as this few."""
CONTRAST_SIGMA = 0.1
ERROR_FLOOR = 0.02
GRAZING = 0.2
AGREEMENT = 0.12
ROBUST = 2.0
OCCLUSION = 0.3
"""Where log ranges differ by more than this, the camera and the map see different surfaces."""
RETRY_BELOW = 0.7
RETRY_VOXELS = (-3.4, -1.7, 1.7, 3.4)
RETRY_SIGMAS = 0.4
RETRY_MARGIN = 0.1
RETRY_ACCEPTED = 0.75
"""Where every place fits badly, the least bad of them would lead the camera astray."""


@dataclass(frozen=True)
class Alignment:
    """The belief after seeing a depth, and how well that depth fits the map from there."""

    belief: Belief
    agreement: float
    """The share of the view whose range is that of the map."""
    range_m: Array
    """The depth image, brought to the map's scale."""


def align(lumen: LumenMap, depth: Depth, prior: Belief) -> Alignment:
    """Fit from the prior. If that fails, as when a fold hides the view, try a little ahead and behind."""
    best = _fit(lumen, depth, prior)
    if best.agreement < RETRY_BELOW:
        looser = prior.covariance + spread(lumen.voxel_m, 0.03)
        unit_m = max(lumen.voxel_m, RETRY_SIGMAS * prior.position_sigma_m)
        for voxels in RETRY_VOXELS:
            moved = prior.ct_from_camera.copy()
            moved[:3, 3] += voxels * unit_m * moved[:3, 2]
            other = _fit(lumen, depth, Belief(moved, looser))
            if other.agreement > max(best.agreement + RETRY_MARGIN, RETRY_ACCEPTED):
                best = other
    return best


def _fit(lumen: LumenMap, depth: Depth, prior: Belief) -> Alignment:
    """Solve for the pose, the depth's scale, and its contrast, which an unknown gamma leaves in doubt."""
    chosen = depth.valid[::2, ::2]
    rays, log_range, error = (a[::2, ::2][chosen] for a in (depth.rays, depth.log_range, depth.error))
    middle = np.median(log_range)
    log_range, error = log_range - middle, error + ERROR_FLOOR

    information = np.zeros((8, 8))
    information[:6, :6], information[7, 7] = np.linalg.inv(prior.covariance), CONTRAST_SIGMA**-2
    state = np.zeros(8)  # The pose's change, the log of the scale, and the contrast's change.
    offset = np.log(cast(lumen, prior.ct_from_camera, rays)[0] + 1e-4) - log_range
    state[6] = np.median(offset)
    shared = 1 / (1 + ((offset - state[6]) / OCCLUSION) ** 4)
    for _ in range(STEPS):
        pose = nudge(prior.ct_from_camera, state)
        range_m, directions = np.exp(state[6] + (1 + state[7]) * log_range), rays @ pose[:3, :3].T
        offsets_m = directions * range_m[:, None]
        clearance_m, normals = probe(lumen, pose[:3, 3] + offsets_m)
        along = np.einsum("ij,ij->i", normals, offsets_m)
        jacobian = np.column_stack([normals, np.cross(offsets_m, normals), along, along * log_range])

        # An error in range moves a point off the wall only as far as the wall faces the camera.
        sigma_m = error * np.hypot(along, GRAZING * range_m)
        weight = shared * INDEPENDENT_POINTS / len(rays) / (sigma_m**2 + (clearance_m / ROBUST) ** 2)
        hessian = information + jacobian.T @ (weight[:, None] * jacobian) + 1e-6 * np.eye(8)
        state -= np.linalg.solve(hessian, information @ state + jacobian.T @ (weight * clearance_m))
        state[6:] = np.clip(state[6:], (-9, -0.5), (0, 0.5))

    pose = nudge(prior.ct_from_camera, state)
    seen = np.log(cast(lumen, pose, rays)[0] + 1e-4)
    misfit = np.abs(seen - state[6] - (1 + state[7]) * log_range)
    belief = Belief(pose, np.linalg.inv(hessian)[:6, :6])
    scaled_m = np.exp(state[6] + (1 + state[7]) * (depth.log_range - middle))
    return Alignment(belief, float((misfit < AGREEMENT).mean()), scaled_m)

"""Adapts the depth network to a user's own video, with no labels.

Optical flow pairs the pixels of two frames. A depth is right if one rigid motion explains all those pairs.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch import Tensor

from endosight.arrays import Array
from endosight.camera import pixel_grid
from endosight.devices import pick_device
from endosight.errors import InputError
from endosight.images import local_contrast, off_glints
from endosight.layers import WEIGHTS, trained
from endosight.localization import view
from endosight.localization.depth import network_input
from endosight.localization.depth_net import SIDE_PX, DepthNet
from endosight.localization.view import Sight
from endosight.progress import progress
from endosight.settings import Device
from endosight.training.loop import descend, masked_mean, save_weights

GAPS_FRAMES = (4, 10)
MOST_PAIRS = 2000
MIN_PARALLAX_RAD = 0.008
MIN_MATCHED_SHARE = 0.15
ROUND_TRIP_PX = 0.7
FLOW_ERROR_RAD = 0.003
BATCH_SIZE = 12
PEAK_LEARNING_RATE = 2e-4
LOYALTY = 0.5
"""Where the flow says nothing, the network keeps to what it learnt in simulation."""


def adapt_depth(path: Path, sights: Iterable[Sight], steps: int, seed: int, device: Device) -> float:
    """Write adapted weights. Returns the last mean error of the predicted flow, in degrees."""
    rng, target, pairs = np.random.default_rng(seed), pick_device(device), []
    for count, pair in enumerate(_pairs(sights)):
        pairs.append(pair)
        if len(pairs) > MOST_PAIRS:  # An even sample of a video of any length.
            pairs.pop(min(int(rng.integers(count + 1)), MOST_PAIRS))
    if not pairs:
        raise InputError("the video shows too little motion or texture to learn from")
    columns = [torch.cat(column).to(target) for column in zip(*pairs, strict=True)]
    net, teacher = (trained(DepthNet(), WEIGHTS / "depth.safetensors").to(target).eval() for _ in range(2))

    def step() -> tuple[Tensor, Tensor]:
        chosen = torch.from_numpy(rng.integers(len(pairs), size=BATCH_SIZE))
        colour, valid, half_angle_rad, rays, seen, is_matched = (column[chosen] for column in columns)
        # A few frames would spoil the statistics that the normalizations hold.
        found = torch.cat(net.eval()(colour, valid, half_angle_rad), 1)
        with torch.no_grad():
            taught = torch.cat(teacher(colour, valid, half_angle_rad), 1)
        error_rad = _flow_error_rad(found[:, :1] - masked_mean(found[:, :1], valid), rays, seen, is_matched)
        misfit = masked_mean(torch.log1p(error_rad / FLOW_ERROR_RAD), is_matched).mean()
        drift = masked_mean((found - taught).abs(), valid).mean()
        return misfit + LOYALTY * drift, masked_mean(error_rad.rad2deg(), is_matched).mean()

    training = descend(net, target, step, steps, PEAK_LEARNING_RATE)
    return save_weights(path, net, progress(training, "Adapting", steps))


def _pairs(sights: Iterable[Sight]) -> Iterator[tuple[Tensor, ...]]:
    """The network's input for a view, its rays, the same as another view saw them, and which hold."""
    recent: deque[tuple[Sight, Array, Array]] = deque(maxlen=max(GAPS_FRAMES) + 1)
    flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow.setFinestScale(0)
    for sight in sights:
        clear = sight.mask & off_glints(sight.colour)
        recent.append((sight, local_contrast(cv2.extractChannel(sight.colour, 1), clear, 15), clear))
        for ends in ((recent[-1 - gap], recent[-1]) for gap in GAPS_FRAMES if gap < len(recent)):
            flows = [flow.calc(one[1], other[1], None) for one, other in (ends, ends[::-1])]
            for (own, _, mask), there, back in zip(ends, flows, flows[::-1], strict=True):
                if matches := _matches(own.half_angle_rad, mask, there, back):
                    yield *network_input(own), *matches


def _matches(half_angle_rad: float, mask: Array, there: Array, back: Array) -> tuple[Tensor, ...] | None:
    stride = view.SIDE_PX // SIDE_PX
    middles = (slice(stride // 2, None, stride),) * 2
    ends = (pixel_grid(view.SIDE_PX, view.SIDE_PX).reshape(there.shape) + there)[middles].astype(np.float32)
    clear = cv2.erode(mask, np.ones((9, 9), np.uint8), borderValue=0)
    round_trip_px = np.linalg.norm(there[middles] + cv2.remap(back, ends, None, cv2.INTER_LINEAR), axis=2)
    is_matched = (round_trip_px < ROUND_TRIP_PX) & (
        (clear[middles] & cv2.remap(clear, ends, None, cv2.INTER_NEAREST)) > 0
    )
    if is_matched.mean() < MIN_MATCHED_SHARE:
        return None
    rays = view.grid_rays(half_angle_rad, SIDE_PX)
    seen = view.view_rays(ends.reshape(-1, 2), half_angle_rad, view.SIDE_PX).reshape(rays.shape)
    # With most of the turn taken out, the rest of the motion is a linear problem.
    seen = seen @ Rotation.align_vectors(rays[is_matched], seen[is_matched])[0].as_matrix().T
    if np.median(np.linalg.norm(seen - rays, axis=2)[is_matched]) < MIN_PARALLAX_RAD:
        return None
    return tuple(
        torch.from_numpy(a.astype(np.float32)).permute(2, 0, 1)[None]
        for a in (rays, seen, is_matched[..., None])
    )


def _flow_error_rad(log_range: Tensor, rays: Tensor, seen: Tensor, is_matched: Tensor) -> Tensor:
    """How far each pixel lands from its match, under the motion that suits this depth best."""
    a, b = (vectors.flatten(2).mT for vectors in (rays, seen))  # (n, pixels, 3)
    axes, nearness = (
        torch.eye(3, device=a.device).expand(*a.shape, 3),
        torch.exp(-log_range).flatten(1)[..., None, None],
    )
    shifts = torch.cat([axes * nearness, torch.linalg.cross(axes, a[:, :, None])], dim=2)
    rows, wanted = torch.linalg.cross(b[:, :, None], shifts), torch.linalg.cross(b, a)
    weight = is_matched.flatten(1)
    for _ in range(3):
        normal = torch.einsum("np,npik,npjk->nij", weight, rows, rows) + 1e-3 * torch.eye(6, device=a.device)
        motion = torch.linalg.solve(normal, torch.einsum("np,npik,npk->ni", weight, rows, wanted))
        error = (wanted - torch.einsum("ni,npik->npk", motion, rows)).norm(dim=2)
        weight = is_matched.flatten(1) / (1 + (error.detach() / FLOW_ERROR_RAD) ** 2)
    return error.view_as(log_range)

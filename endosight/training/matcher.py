"""The recipe of the matcher: the keypoints of warped patches, whose true matches are known."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from endosight.arrays import Array
from endosight.devices import pick_device
from endosight.layers import WEIGHTS, for_inference, trained
from endosight.mosaic.homography import project
from endosight.mosaic.keypoint_net import KeypointNet
from endosight.mosaic.matcher_net import MatcherNet
from endosight.progress import progress
from endosight.settings import Device
from endosight.training.loop import descend, reduced_precision, save_weights
from endosight.training.tissue import draw_pairs, scenes

SIDE_PX, PAIRS, KEYPOINTS = 256, 4, 192
MATCH_PX, NO_MATCH_PX = 3.0, 6.0
PEAK_LEARNING_RATE = 1.5e-3


def train_matcher(
    path: Path,
    keypoint_weights: Path,
    pictures: Sequence[Array],
    steps: int,
    seed: int,
    device: Device,
    generic: bool,
    fine_tune: bool,
) -> float:
    """Train and write the weights. Returns the share of late true matches that were missed."""
    torch.manual_seed(seed)
    rng, target, net = np.random.default_rng(seed), pick_device(device), MatcherNet()
    if fine_tune:
        trained(net, WEIGHTS / "matcher.safetensors")
    detector, found = for_inference(KeypointNet(), keypoint_weights, target), scenes(rng, pictures, generic)

    def step() -> tuple[Tensor, Tensor]:
        detail, tissue, poses, _ = draw_pairs(rng, found, PAIRS, SIDE_PX)
        with torch.no_grad():
            keypoints = detector.detect(detail.to(target), tissue.to(target), KEYPOINTS)
        with reduced_precision(target):
            assignment = net(keypoints)
        in_scene = [
            project(pose, own) for pose, own in zip(poses, keypoints.points.cpu().numpy(), strict=True)
        ]
        return _loss(assignment, torch.cdist(*assignment.new_tensor(np.array(in_scene)).chunk(2)))

    training = descend(net, target, step, steps, PEAK_LEARNING_RATE * (0.2 if fine_tune else 1))
    return save_weights(path, net, progress(training, "Training", steps))


def _loss(assignment: Tensor, gap_px: Tensor) -> tuple[Tensor, Tensor]:
    """Mutually nearest points that lie close are to be matched, and points far from all to be binned."""
    by_row, by_column, pairs = (
        gap_px.amin(2, keepdim=True),
        gap_px.amin(1, keepdim=True),
        assignment[:, :-1, :-1],
    )
    is_match = (gap_px == by_row) & (gap_px == by_column) & (gap_px < MATCH_PX)
    binned = torch.cat(
        [assignment[:, :-1, -1:][by_row > NO_MATCH_PX], assignment[:, -1:, :-1][by_column > NO_MATCH_PX]]
    )
    missed = (pairs < pairs.amax(2, keepdim=True))[is_match].float().mean()
    return -pairs[is_match].mean() - binned.mean(), missed

"""The recipe of the keypoint network: labels by homographic adaptation, and descriptors by contrast."""

from collections.abc import Callable, Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from endosight.arrays import Array
from endosight.devices import pick_device
from endosight.images import local_contrast
from endosight.layers import WEIGHTS, trained
from endosight.mosaic.homography import project
from endosight.mosaic.keypoint_net import CELL_PX, KeypointNet, describe, heat_map
from endosight.mosaic.masking import CONTRAST_WINDOW_PX
from endosight.progress import progress
from endosight.settings import Device
from endosight.sim import patches
from endosight.training.corners import corner_response, nearest_peaks
from endosight.training.loop import descend, reduced_precision, save_weights
from endosight.training.tissue import draw_pairs, scenes

SIDE_PX, PAIRS = 144, 8
HOMOGRAPHIES = 10
LABEL_SPACING_PX = 11
DESCRIBED_POINTS = 100
SAME_POINT_PX = 5
TEMPERATURE = 0.06
PEAK_LEARNING_RATE = 5e-3


def train_keypoints(
    path: Path,
    pictures: Sequence[Array],
    steps: int,
    seed: int,
    device: Device,
    generic: bool,
    fine_tune: bool,
) -> float:
    """Train and write the weights. Returns the share of late descriptors whose nearest was a wrong one."""
    torch.manual_seed(seed)
    rng, target, net = np.random.default_rng(seed), pick_device(device), KeypointNet()
    if fine_tune:
        trained(net, WEIGHTS / "keypoints.safetensors")

    @torch.inference_mode()
    def own_response(detail: Array) -> Array:
        return heat_map(net.eval()(torch.from_numpy(detail)[None, None])[0])[0, 0].numpy()

    found = scenes(rng, pictures, generic)
    respond = own_response if fine_tune else corner_response
    labels = [adapted_keypoints(rng, scene, respond) for scene in progress(found, "Labelling", len(found))]

    def step() -> tuple[Tensor, Tensor]:
        detail, tissue, poses, chosen = draw_pairs(rng, found, PAIRS, SIDE_PX)
        wanted = [
            _heat(project(np.linalg.inv(pose), labels[n])) for pose, n in zip(poses, chosen, strict=True)
        ]
        with reduced_precision(target):
            logits, dense = net(detail.to(target))
        cells = functional.pixel_unshuffle(torch.from_numpy(np.array(wanted))[:, None] * tissue, CELL_PX)
        cells = functional.normalize(torch.cat([cells, (1 - cells.sum(1, keepdim=True)).relu()], 1), 1)
        contrast, error = _descriptor_loss(rng, dense, poses)
        return functional.cross_entropy(logits, cells.to(target)) + contrast, error

    training = descend(net, target, step, steps, PEAK_LEARNING_RATE * (0.1 if fine_tune else 1))
    return save_weights(path, net, progress(training, "Training", steps))


def adapted_keypoints(rng: np.random.Generator, scene: Array, respond: Callable[[Array], Array]) -> Array:
    """The points (n, 2) at which a detector responds most, on average over random warps of the scene."""
    side_px, size = CELL_PX * (max(scene.shape) // CELL_PX), scene.shape[::-1]
    total, seen = np.zeros((2, *scene.shape), np.float32)
    for _ in range(HOMOGRAPHIES):
        pose = patches.placing(np.array(size) / 2, rng.uniform(0, 2 * np.pi), rng.uniform(0.6, 1.1), side_px)
        pose = pose @ patches.distortion(rng, side_px)
        grey = patches.spoil(rng, patches.take(scene, pose, side_px), 0.25)
        response = respond(local_contrast(grey, np.full_like(grey, 255), CONTRAST_WINDOW_PX))
        total += cv2.warpPerspective(response, pose, size)
        seen += cv2.warpPerspective(np.ones_like(response), pose, size)
    mean = cv2.GaussianBlur(total / (seen + 0.5), (0, 0), 1)
    is_peak = (mean == cv2.dilate(mean, np.ones((LABEL_SPACING_PX,) * 2))) & (scene > 15)
    # Each is judged against its surroundings, so that faint tissue gets its share.
    return nearest_peaks(mean, np.argwhere(is_peak & (mean > 1.25 * cv2.blur(mean, (61, 61))))[:, ::-1])


def _heat(points: Array) -> Array:
    """A patch in which each point is shared among its four pixels."""
    points = points[((points > 0) & (points < SIDE_PX - 1)).all(axis=1)]
    heat, corner = np.zeros((SIDE_PX, SIDE_PX), np.float32), points.astype(int)
    for offset in (0, 0), (0, 1), (1, 0), (1, 1):
        x, y = (corner + offset).T
        heat[y, x] += (1 - np.abs(corner + offset - points)).prod(axis=1)
    return heat


def _descriptor_loss(rng: np.random.Generator, dense: Tensor, poses: Array) -> tuple[Tensor, Tensor]:
    """Each point's descriptor must pick its own twin among the points of all second patches."""
    first = rng.uniform(0, SIDE_PX - 1, (DESCRIBED_POINTS, 2))
    second = project(np.linalg.solve(poses[PAIRS:], poses[:PAIRS]), first)
    points = dense.new_tensor(np.concatenate([np.broadcast_to(first, second.shape), second]))
    is_shared = ((points[PAIRS:] > 0) & (points[PAIRS:] < SIDE_PX - 1)).all(2)
    ours, theirs = (side[is_shared] for side in describe(dense, points).chunk(2))
    # Points of different pairs lie far apart in this third coordinate.
    places = torch.cat([points[PAIRS:][is_shared], 100 * is_shared.nonzero()[:, :1]], 1)
    twins = torch.arange(len(ours), device=dense.device)
    is_close = (torch.cdist(places, places) < SAME_POINT_PX) & (twins[:, None] != twins)
    likeness = (ours @ theirs.T / TEMPERATURE).masked_fill(is_close, -100)
    loss = functional.cross_entropy(likeness, twins) + functional.cross_entropy(likeness.T, twins)
    return loss / 2, (likeness.argmax(1) != twins).float().mean()

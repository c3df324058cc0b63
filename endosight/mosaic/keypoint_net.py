"""A keypoint detector and descriptor in the style of SuperPoint, sized for a CPU."""

from functools import reduce
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from endosight.layers import block

CELL_PX = 8
DESCRIPTOR_SIZE = 64
SUPPRESSION_PX = 7


class Keypoints(NamedTuple):
    """Those of a batch of pictures, strongest first."""

    points: Tensor
    """(n, count, 2): x and y in pixels."""
    scores: Tensor
    """(n, count); zero where a picture has fewer."""
    descriptors: Tensor
    """(n, count, 64), of unit length."""


class KeypointNet(nn.Module):
    """One encoder down to cells of 8 x 8 pixels, and a decoder each for detection and description."""

    def __init__(self) -> None:
        super().__init__()
        self.encoder = nn.Sequential(
            block(1, 16, stride=2, kernel=5),
            block(16, 32, stride=2),
            block(32, 32),
            block(32, 64, stride=2),
            block(64, 64),
        )
        self.detector = nn.Sequential(block(64, 64, kernel=1), nn.Conv2d(64, CELL_PX**2 + 1, 1))
        self.context = nn.Sequential(block(64, 96, stride=2), block(96, 96), nn.Conv2d(96, 64, 1))
        self.descriptor = nn.Sequential(block(64, 96), nn.Conv2d(96, DESCRIPTOR_SIZE, 1))

    def forward(self, detail: Tensor) -> tuple[Tensor, Tensor]:
        """Per cell, logits (n, 65, h, w) for its pixels and for having no keypoint, and descriptors.

        Args:
            detail: (n, 1, 8 h, 8 w), 8-bit local contrast.
        """
        x = detail.float() - 128
        x = torch.asinh(x / (x.abs().mean((2, 3), keepdim=True) + 0.5))  # Faint tissue counts as any other.
        x = self.encoder(x.contiguous(memory_format=torch.channels_last))
        context = functional.interpolate(self.context(x), x.shape[2:], mode="bilinear")
        return self.detector(x).float(), self.descriptor(x + context).float()

    def detect(self, detail: Tensor, usable: Tensor, count: int) -> Keypoints:
        """The strongest peaks where `usable` (n, 1, 8 h, 8 w) is true, to a fraction of a pixel."""
        logits, dense = self(detail)
        heat, width = heat_map(logits), detail.shape[3]
        # A peak may straddle pixels, so its strength is the sum over them.
        mass = functional.avg_pool2d(heat, 3, 1, 1) * 9
        highest = functional.pad(mass, (SUPPRESSION_PX // 2,) * 4)
        for axis in 2, 3:  # On a CPU, max_pool2d takes 25 times as long.
            highest = reduce(torch.maximum, highest.unfold(axis, SUPPRESSION_PX, 1).unbind(-1))
        scores, index = (mass * (mass == highest) * usable).flatten(1).topk(count)

        steps = torch.arange(-2, 3, device=detail.device)
        offsets = torch.cartesian_prod(steps, steps)
        around = (index[..., None] + offsets[:, 0] + offsets[:, 1] * width).clamp(0, heat[0].numel() - 1)
        weights = heat.flatten(1).gather(1, around.flatten(1)).view_as(around)
        points = (
            torch.stack([index % width, index // width], 2)
            + functional.normalize(weights, 1, 2) @ offsets.float()
        )
        return Keypoints(points, scores, describe(dense, points))


def heat_map(logits: Tensor) -> Tensor:
    """Each pixel's probability (n, 1, 8 h, 8 w) of being a keypoint."""
    return functional.pixel_shuffle(logits.softmax(1)[:, :-1].contiguous(), CELL_PX)


def describe(dense: Tensor, points: Tensor) -> Tensor:
    """The unit descriptors (n, count, 64) at points (n, count, 2)."""
    size_px = CELL_PX * points.new_tensor(dense.shape[:1:-1])
    sampled = functional.grid_sample(
        dense, (2 * (points + 0.5) / size_px - 1)[:, None], padding_mode="border", align_corners=False
    )
    return functional.normalize(sampled[:, :, 0].mT, dim=2)

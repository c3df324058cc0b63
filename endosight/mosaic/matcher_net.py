"""NeuroGlue's matcher: attention within and between two sets of keypoints, then optimal transport."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from endosight.mosaic.keypoint_net import DESCRIPTOR_SIZE, Keypoints

WIDTH = DESCRIPTOR_SIZE
HEADS = 2
LAYERS = 3
SINKHORN_STEPS = 12
POSITION_UNIT_PX = 100


class _Attention(nn.Module):
    """Each keypoint gathers a message from a set, and adds what it makes of that to itself."""

    def __init__(self) -> None:
        super().__init__()
        self.norm, self.project = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, 3 * WIDTH)
        last = nn.Linear(2 * WIDTH, WIDTH, bias=False)
        self.merge = nn.Sequential(nn.Linear(2 * WIDTH, 2 * WIDTH), nn.GELU(), last)
        nn.init.zeros_(last.weight)  # Training starts from the plain descriptors.

    def forward(self, x: Tensor, across: bool) -> Tensor:
        """`x` is (2 n, count, width): the first pictures of n pairs, then the second ones."""
        normed = self.norm(x)
        query, key, value = self.project(normed).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        if across:
            key, value = key.roll(len(x) // 2, 0), value.roll(len(x) // 2, 0)
        message = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
        return x + self.merge(torch.cat([normed, message], 2))


class MatcherNet(nn.Module):
    """Assigns each keypoint to one of the other picture, or to the dustbin."""

    def __init__(self) -> None:
        super().__init__()
        last = nn.Linear(WIDTH, WIDTH, bias=False)
        self.encode = nn.Sequential(nn.Linear(3, WIDTH), nn.GELU(), last)
        nn.init.zeros_(last.weight)
        self.layers = nn.ModuleList(_Attention() for _ in range(2 * LAYERS))
        self.final = nn.Linear(WIDTH, WIDTH, bias=False)
        nn.init.eye_(self.final.weight)
        self.dustbin = nn.Parameter(torch.tensor(2.0))

    def forward(self, keypoints: Keypoints) -> Tensor:
        """The log assignment (n, count + 1, count + 1) of n pairs, whose first pictures come first."""
        points, scores, descriptors = keypoints
        where = torch.cat([(points - points.mean(1, keepdim=True)) / POSITION_UNIT_PX, scores[..., None]], 2)
        x = WIDTH**0.5 * descriptors + self.encode(where)
        for index, layer in enumerate(self.layers):
            x = layer(x, across=index % 2 == 1)
        first, second = self.final(x).chunk(2)
        affinity = (first @ second.mT).float() / 4
        return _sinkhorn(functional.pad(affinity - 4 * self.dustbin, (0, 1, 0, 1)).clamp(-40, 40))


def _sinkhorn(scores: Tensor) -> Tensor:
    """Scale rows and columns in turn until each sums to one, and each dustbin to all of the other side."""
    with torch.autocast(scores.device.type, enabled=False):
        kernel, mass = scores.exp(), scores.new_ones(len(scores), scores.shape[1], 1)
        mass[:, -1] = scores.shape[1] - 1
        columns = torch.ones_like(mass)
        for _ in range(SINKHORN_STEPS):
            rows = mass / (kernel @ columns)
            columns = mass / (kernel.mT @ rows)
        return scores + rows.log() + columns.log().mT

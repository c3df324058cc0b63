"""The paper's two-branch network, which reads the NURD vector off a correlation map."""

from pathlib import Path

import torch
from torch import Tensor, nn

from endosight.arrays import Array
from endosight.layers import WEIGHTS, trained

OUTPUT_LINES = 8.0
"""The shift that a unit of output stands for."""


def _layer(
    inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int], gap: int = 1
) -> nn.Sequential:
    padding = (kernel[0] // 2 * gap, (kernel[1] - stride[1] + 1) // 2)
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding, (gap, 1), bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.1, inplace=True))


class NurdNet(nn.Module):
    """From maps (n, lines, 64) to each line's shift (n, lines), in lines from the map's middle column."""

    def __init__(self) -> None:
        super().__init__()
        # The local branch keeps every line, and narrows the map to one column.
        self.local = nn.Sequential(
            _layer(1, 8, (7, 8), (1, 4)),
            _layer(8, 16, (5, 4), (1, 2)),
            _layer(16, 32, (5, 4), (1, 2), gap=2),
            _layer(32, 64, (5, 2), (1, 2), gap=4),
            _layer(64, 128, (3, 2), (1, 2), gap=3),
        )
        self.local_head = nn.Conv2d(128, 1, 1)
        # The wide branch sees across lines that hold no features. Each of its rows covers 64 lines.
        self.wide = nn.Sequential(
            _layer(1, 8, (7, 6), (2, 2)),
            _layer(8, 16, (5, 4), (2, 2)),
            _layer(16, 32, (5, 4), (2, 2)),
            _layer(32, 64, (3, 4), (2, 2)),
            _layer(64, 128, (3, 4), (2, 4)),
        )
        self.wide_head = nn.Conv2d(128, 64, (4, 1), (2, 1), (1, 0))
        self.merge = nn.Conv1d(2, 1, 3, padding=1, padding_mode="replicate", bias=False)
        nn.init.constant_(self.merge.weight, 1 / 6)

    def forward(self, maps: Tensor) -> Tensor:
        """The heads run in float32, which has the digits for a fraction of a line."""
        maps = maps[:, None].contiguous(memory_format=torch.channels_last)
        local, wide = self.local(maps).float(), self.wide(maps).float()
        with torch.autocast(maps.device.type, enabled=False):
            branches = self.local_head(local).flatten(1), self.wide_head(wide).transpose(1, 2).flatten(1)
            return OUTPUT_LINES * self.merge(torch.stack(branches, 1))[:, 0]

    @classmethod
    def load(cls, weights: str = "") -> "NurdNet":
        """With the weights in this file, or else the shipped ones."""
        return trained(cls(), Path(weights or WEIGHTS / "nurd.safetensors")).eval()

    @torch.inference_mode()
    def shift(self, correlation: Array) -> Array:
        """The NURD vector of one map."""
        return self(torch.from_numpy(correlation)[None])[0].numpy().astype(float)

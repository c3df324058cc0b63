"""The image structure difference (ISD) network: one branch of the paper's triplet, and its decoder."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from endosight.layers import Residual, block
from endosight.localization.depth_net import SIDE_PX, relative_light

WIDTHS = (16, 32, 64, 96)
DESCRIPTOR_SIZE = 128


class IsdNet(nn.Module):
    """Describes a view so that real and virtual views of one place, at one roll, lie close together."""

    def __init__(self) -> None:
        super().__init__()
        entries = [block(3, WIDTHS[0], stride=2, kernel=7)]
        entries += [nn.Sequential(nn.AvgPool2d(2), block(a, b, kernel=1)) for a, b in pairwise(WIDTHS)]
        self.encoder = nn.Sequential(
            *(
                nn.Sequential(entry, Residual(width), Residual(width))
                for entry, width in zip(entries, WIDTHS, strict=True)
            )
        )
        self.describe = nn.Sequential(
            nn.Flatten(),
            nn.Linear(WIDTHS[-1] * (SIDE_PX // 16) ** 2, DESCRIPTOR_SIZE),
            nn.BatchNorm1d(DESCRIPTOR_SIZE),
        )
        self.decoder = nn.Sequential(
            *(
                nn.Sequential(block(a, b), nn.ConvTranspose2d(b, b, 2, 2))
                for a, b in pairwise((WIDTHS[-1], 32, 16, 8, 8))
            ),
            nn.Conv2d(8, 1, 1),
        )

    def forward(self, colour: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
        """Unit descriptors (n, 128), and the features from which `decoder` draws the line structure.

        Args:
            colour: (n, 3, h, w), BGR from 0 to 1.
            valid: (n or 1, 1, h, w), 1 inside the camera's field and 0 outside.
        """
        features = self.encoder(relative_light(colour, valid).contiguous(memory_format=torch.channels_last))
        return functional.normalize(self.describe(features).float()), features

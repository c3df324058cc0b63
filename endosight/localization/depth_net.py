"""The monocular depth network: a small U-Net on the standard view."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

SIDE_PX = 64
WIDTHS = (16, 32, 48, 64, 96)


def _block(inputs: int, outputs: int, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, 3, stride, padding=1, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class DepthNet(nn.Module):
    """Predicts the logarithm of range, up to a constant, and how far off each pixel is likely to be."""

    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(WIDTHS))
        self.stem = _block(8, WIDTHS[0])
        self.down = nn.ModuleList(nn.Sequential(_block(a, b, stride=2), _block(b, b)) for a, b in steps)
        self.context = nn.Conv2d(WIDTHS[-1], WIDTHS[-1], 1)
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in reversed(steps))
        self.up = nn.ModuleList(_block(a, a) for a, _ in reversed(steps))
        self.head = nn.Conv2d(WIDTHS[0], 2, 3, padding=1)

    def forward(self, colour: Tensor, valid: Tensor, rays: Tensor) -> tuple[Tensor, Tensor]:
        """Log range and the log of its expected absolute error, each (n, 1, h, w).

        Args:
            colour: (n, 3, h, w), BGR from 0 to 1.
            valid: (n, 1, h, w), 1 inside the camera's field and 0 outside.
            rays: (n, 3, h, w), each pixel's unit ray, which tells the network the field of view.
        """
        # Logarithms less their mean are blind to exposure and white balance.
        light = torch.log(colour + 0.03)
        mean = (light * valid).sum((2, 3), keepdim=True) / valid.sum((2, 3), keepdim=True).clamp(min=1)
        glare = colour.amax(1, keepdim=True) ** 8
        x = torch.cat([2 * (light - mean) * valid, glare * valid, valid, rays], 1)

        x = self.stem(x.contiguous(memory_format=torch.channels_last))
        skips = []
        for down in self.down:
            skips.append(x)
            x = down(x)
        x = x + self.context(x.mean((2, 3), keepdim=True))
        for narrow, up in zip(self.narrow, self.up, strict=True):
            x = up(skips.pop() + functional.interpolate(narrow(x), scale_factor=2.0, mode="bilinear"))
        log_range, log_error = self.head(x).float().split(1, dim=1)
        return log_range, log_error - 2

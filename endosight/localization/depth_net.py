"""The monocular depth network: a small U-Net on the standard view."""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from endosight.layers import Residual, block

SIDE_PX = 64
WIDTHS = (16, 32, 64, 96, 128)


def relative_light(colour: Tensor, valid: Tensor) -> Tensor:
    """Logarithms less their mean over the field, which are blind to exposure and white balance."""
    light = torch.log(colour + 0.03)
    mean = (light * valid).sum((2, 3), keepdim=True) / valid.sum((2, 3), keepdim=True).clamp(min=1)
    return 2 * (light - mean) * valid


class DepthNet(nn.Module):
    """Predicts the logarithm of range, up to a constant, and how far off each pixel is likely to be."""

    def __init__(self) -> None:
        super().__init__()
        steps = list(pairwise(WIDTHS))
        self.stem = nn.Sequential(block(10, WIDTHS[0]), block(WIDTHS[0], WIDTHS[0]))
        self.down = nn.ModuleList(nn.Sequential(block(a, b, stride=2), Residual(b)) for a, b in steps)
        self.context = nn.Conv2d(WIDTHS[-1], WIDTHS[-1], 1)
        self.narrow = nn.ModuleList(nn.Conv2d(b, a, 1) for a, b in reversed(steps))
        self.up = nn.ModuleList(block(a, a) if a > 64 else Residual(a) for a, _ in reversed(steps))
        self.head = nn.Conv2d(WIDTHS[0], 2, 3, padding=1)

    def forward(self, colour: Tensor, valid: Tensor, half_angle_rad: Tensor) -> tuple[Tensor, Tensor]:
        """Log range and the log of its expected absolute error, each (n, 1, h, w).

        Args:
            colour: (n, 3, h, w), BGR from 0 to 1.
            valid: (n, 1, h, w), 1 inside the camera's field and 0 outside.
            half_angle_rad: (n,), the angle at each view's edge.
        """
        across = half_angle_rad.view(-1, 1, 1, 1) * torch.linspace(-1, 1, SIDE_PX, device=colour.device)
        right = across.expand_as(valid)
        down = right.transpose(2, 3)
        x = torch.cat(
            [relative_light(colour, valid), colour**2 * valid, valid, right, down, right**2 + down**2], 1
        )

        x = self.stem(x.contiguous(memory_format=torch.channels_last))
        skips = []
        for layer in self.down:
            skips.append(x)
            x = layer(x)
        x = x + self.context(x.mean((2, 3), keepdim=True))
        for narrow, up in zip(self.narrow, self.up, strict=True):
            x = narrow(x)
            x = up(skips.pop() + functional.interpolate(x, scale_factor=2.0, mode="bilinear").to(x.dtype))
        with torch.autocast(x.device.type, enabled=False):  # Half precision would round the range to 1 %.
            log_range, log_error = self.head(x.float()).split(1, dim=1)
        return log_range, log_error - 2

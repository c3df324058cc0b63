"""What real scopes add to a clean view: uneven light, drops, tools, blur, haze, noise and a field stop."""

import torch
from torch import Tensor
from torch.nn import functional


class Faults:
    """Random faults for one batch of square pictures (n, channels, h, w) from 0 to 1."""

    def __init__(self, like: Tensor) -> None:
        self._count, self._device = len(like), like.device
        self._x = torch.linspace(-1, 1, like.shape[-1], device=like.device)
        self._y = self._x[:, None]

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        """One random number per picture."""
        return torch.empty((self._count, channels, 1, 1), device=self._device).uniform_(low, high)

    def sometimes(self, share: float) -> Tensor:
        """One for about this share of the pictures, and zero for the rest."""
        return (self.uniform(0, 1) < share).float()

    def noise(self, colour: Tensor, sigma: Tensor | float) -> Tensor:
        """The pictures with sensor noise."""
        return (colour + sigma * torch.randn_like(colour)).clamp(0, 1)

    def blur(self, colour: Tensor, sigma_px: Tensor, reach_px: int = 3) -> Tensor:
        """The pictures, each under a Gaussian of its own width."""
        taps = torch.exp(-0.5 * (torch.arange(-reach_px, reach_px + 1, device=self._device) / sigma_px) ** 2)
        taps = (taps / taps.sum(-1, keepdim=True)).repeat_interleave(colour.shape[1], 0)
        planes = functional.pad(colour, (reach_px,) * 4, mode="replicate").flatten(0, 1)
        for kernel in taps, taps.transpose(2, 3):
            planes = functional.conv2d(planes, kernel, groups=len(kernel))
        return planes.view_as(colour)

    def field(self) -> Tensor:
        """Ones inside a round field, which the sensor's edges or an octagon's may cut."""
        x, y = self._x - self.uniform(-0.04, 0.04), self._y - self.uniform(-0.04, 0.04)
        inside = torch.hypot(x, y) < self.uniform(0.95, 1.08)
        cut = (x.abs() > self.uniform(0.55, 1)) | (y.abs() > self.uniform(0.55, 1))
        cut |= x.abs() + y.abs() > self.uniform(1, 1.8)
        return inside * (1 - self.sometimes(0.35) * cut)

    def camera(self, colour: Tensor) -> Tensor:
        """The pictures as real cameras would give them."""
        tilt = self.uniform(-1, 1) * self._x + self.uniform(-1, 1) * self._y
        colour = self._tool(self._drops(colour * (1 + 0.25 * self.uniform(0, 1) ** 3 * tilt)))
        colour = self.blur(colour, 0.2 + self.sometimes(0.3) * self.uniform(0.1, 1.1))
        smear = functional.interpolate(functional.avg_pool2d(colour, 16), scale_factor=16.0, mode="bilinear")
        colour = colour.lerp(smear, (0.3 * self.uniform(0, 1) ** 5 + self.sometimes(0.01)).clamp(max=1))
        colour = colour.lerp(smear.mean((2, 3), keepdim=True), 0.35 * self.uniform(0, 1) ** 6)
        saturation = (1 + self.sometimes(0.3) * self.uniform(-0.5, 0.4)) * (1 - self.sometimes(0.04))
        colour = colour.mean(1, keepdim=True).lerp(colour, saturation) * self.uniform(0.88, 1.12, 3)
        black = self.sometimes(0.15) * self.uniform(0, 0.12)
        return self.noise((colour - black) / (1 - black), 0.002 + 0.015 * self.uniform(0, 1) ** 3)

    def _drops(self, colour: Tensor) -> Tensor:
        """Drops and bubbles on the lens: pale discs with a brighter rim, which say nothing of the wall."""
        is_wet, drops = self.sometimes(0.15), 4
        x, y = self._x - self.uniform(-1, 1, drops), self._y - self.uniform(-1, 1, drops)
        across = torch.hypot(x, y) / self.uniform(0.04, 0.25, drops)
        rim = torch.exp(-(((across - 1) / self.uniform(0.1, 0.3, drops)) ** 2))
        opacity = self.uniform(0, 0.4, drops) * (across < 1) + self.uniform(0, 0.6, drops) * rim
        return colour.lerp(self.uniform(0.6, 1), is_wet * opacity.amax(1, keepdim=True))

    def _tool(self, colour: Tensor) -> Tensor:
        """A shaft from the working channel, which narrows towards the middle of the view."""
        bearing = self.uniform(0, 2 * torch.pi)
        along = self._x * bearing.cos() + self._y * bearing.sin()
        across = (self._y * bearing.cos() - self._x * bearing.sin()) / (
            self.uniform(0.1, 0.35) * along.abs() + 0.02
        )
        covered = self.sometimes(0.04) * (along > self.uniform(0.15, 0.7)) * (across.abs() < 1)
        shaft = self.uniform(0.3, 1) * self.uniform(0.6, 1, 3) * (1 - 0.5 * across.clamp(-1, 1) ** 2)
        return colour.lerp(shaft, covered)


def mirrored(turn: int, *pictures: Tensor) -> list[Tensor]:
    """Pictures under one of the square's eight symmetries."""
    return [(picture.flip(2) if turn % 8 > 3 else picture).rot90(turn, (2, 3)) for picture in pictures]

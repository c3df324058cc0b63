"""Depth from one view, with the shipped network."""

import warnings
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch

from endosight.arrays import Array
from endosight.devices import pick_device
from endosight.layers import WEIGHTS, for_inference
from endosight.localization.depth_net import SIDE_PX, DepthNet
from endosight.localization.view import Sight, grid_rays
from endosight.settings import Device


@dataclass(frozen=True)
class Depth:
    """Square images over the standard view."""

    half_angle_rad: float
    valid: Array
    log_range: Array
    """Less its mean."""
    error: Array
    """The expected absolute error of `log_range`."""

    @property
    def rays(self) -> Array:
        """Each pixel's unit ray."""
        return grid_rays(self.half_angle_rad, len(self.valid))

    def halved(self) -> "Depth":
        """The same at half the resolution. A pixel that spans an edge gets a larger error."""
        planes = cv2.merge([self.valid.astype(np.float32), self.log_range, self.log_range**2, self.error])
        valid, mean, square, error = cv2.split(cv2.resize(planes, None, fx=0.5, fy=0.5))
        return Depth(
            self.half_angle_rad, valid == 1, mean, np.sqrt(error**2 + 0.2 * np.abs(square - mean**2))
        )


class DepthEstimator:
    """Runs the network on standard views."""

    def __init__(self, device: Device, weights: str = "") -> None:
        self._device = pick_device(device)
        net = for_inference(DepthNet(), Path(weights or WEIGHTS / "depth.safetensors"), self._device)
        blank = Sight(np.zeros((SIDE_PX, SIDE_PX, 3), np.uint8), np.full((SIDE_PX,) * 2, 255, np.uint8), 1.0)
        # Traced, it runs without the interpreter's lock, and so truly beside the rest of a frame's work.
        with torch.no_grad(), warnings.catch_warnings(action="ignore"):
            example = tuple(tensor.to(self._device) for tensor in network_input(blank))
            self._net = torch.jit.freeze(torch.jit.trace(net, example, check_trace=False))
        for _ in range(3):  # The first passes set up kernels, and would stall a live frame.
            self.estimate(blank)

    @torch.inference_mode()
    def estimate(self, sight: Sight) -> Depth:
        """The depth of a view."""
        colour, valid, half_angle_rad = network_input(sight)
        outputs = self._net(*(tensor.to(self._device) for tensor in (colour, valid, half_angle_rad)))
        log_range, log_error = (output[0, 0].contiguous().cpu().numpy() for output in outputs)
        inside = valid[0, 0].numpy() > 0
        return Depth(sight.half_angle_rad, inside, log_range - log_range[inside].mean(), np.exp(log_error))


def network_input(sight: Sight) -> tuple[torch.Tensor, torch.Tensor, torch.Tensor]:
    """A view's colour, validity and half angle, as a batch of one at the networks' size."""
    colour, mask = (
        cv2.resize(a, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA) for a in (sight.colour, sight.mask)
    )
    return (
        torch.from_numpy(colour).permute(2, 0, 1)[None] / 255,
        torch.from_numpy(mask == 255)[None, None].float(),
        torch.tensor([sight.half_angle_rad]),
    )

"""Depth from one view, with the shipped network."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import torch
from safetensors.torch import load_file

from endosight.arrays import Array
from endosight.devices import pick_device
from endosight.localization.depth_net import SIDE_PX, DepthNet
from endosight.localization.view import grid_rays
from endosight.settings import Device

WEIGHTS = Path(__file__).parents[1] / "weights" / "depth.safetensors"


@dataclass(frozen=True)
class Depth:
    """Square images over the standard view."""

    half_angle_rad: float
    rays: Array
    valid: Array
    log_range: Array
    """Up to a constant."""
    error: Array
    """The expected absolute error of `log_range`."""


class DepthEstimator:
    """Runs the network on standard views."""

    def __init__(self, device: Device) -> None:
        self._device = pick_device(device)
        self._net = DepthNet()
        self._net.load_state_dict(load_file(WEIGHTS))
        self._net.to(self._device, memory_format=torch.channels_last).eval()  # type: ignore[call-overload]
        # The first pass sets up kernels, and would stall a live frame.
        self.estimate(np.zeros((SIDE_PX, SIDE_PX, 3), np.uint8), np.ones((SIDE_PX, SIDE_PX), np.uint8), 1.0)

    @torch.inference_mode()
    def estimate(self, view: Array, mask: Array, half_angle_rad: float) -> Depth:
        """The depth of a BGR view, inside an 8-bit mask."""
        colour, inside = (
            cv2.resize(a, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_AREA) for a in (view, mask)
        )
        rays, valid = grid_rays(half_angle_rad, SIDE_PX), inside == 255
        inputs = (
            torch.from_numpy(array.astype(np.float32)).permute(2, 0, 1)[None].to(self._device)
            for array in (colour / 255, valid[..., None], rays)
        )
        log_range, log_error = (output[0, 0].cpu().numpy().astype(float) for output in self._net(*inputs))
        return Depth(half_angle_rad, rays, valid, log_range, np.exp(log_error))

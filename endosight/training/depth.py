"""The recipe of the depth network."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from endosight.devices import pick_device
from endosight.localization.depth_net import DepthNet
from endosight.progress import progress
from endosight.settings import Device
from endosight.training.depth_data import make_batch, render_samples
from endosight.training.loop import descend, reduced_precision, save_weights

BATCH_SIZE = 32
PEAK_LEARNING_RATE = 4e-3


def train_depth(path: Path, views: int, steps: int, seed: int, device: Device) -> float:
    """Simulate, train, and write the weights. Returns the mean error over the last twentieth of the steps."""
    torch.manual_seed(seed)
    rng, target = np.random.default_rng(seed), pick_device(device)
    samples = list(progress(render_samples(rng, views), "Simulating", views))
    net = DepthNet()

    def step() -> tuple[Tensor, Tensor]:
        batch = make_batch(rng, [samples[i] for i in rng.integers(len(samples), size=BATCH_SIZE)])
        colour, valid, rays, truth = (tensor.to(target) for tensor in batch)
        with reduced_precision(target):
            log_range, log_error = net(colour, valid, rays)
        return depth_loss(log_range, log_error, truth, valid)

    training = descend(net, target, step, steps, PEAK_LEARNING_RATE)
    return save_weights(path, net, progress(training, "Training", steps))


def depth_loss(log_range: Tensor, log_error: Tensor, truth: Tensor, valid: Tensor) -> tuple[Tensor, Tensor]:
    """The loss to minimize, and the mean absolute error in log range. Both ignore overall scale."""

    def mean(values: Tensor, weights: Tensor) -> Tensor:
        return (values * weights).sum((2, 3), keepdim=True) / weights.sum((2, 3), keepdim=True)

    error = log_range - truth
    error = error - mean(error, valid * torch.exp(-log_error.detach()))
    absolute = mean(error.abs(), valid).mean()
    # Laplace likelihood. The range is detached, lest the network give up on the hard pixels.
    likelihood = mean(error.abs().detach() * torch.exp(-log_error) + log_error, valid).mean()
    slopes = mean(error.diff(dim=2).abs(), valid[:, :, 1:] * valid[:, :, :-1]).mean()
    slopes = slopes + mean(error.diff(dim=3).abs(), valid[..., 1:] * valid[..., :-1]).mean()
    return absolute + slopes + 0.03 * likelihood, absolute.detach()

"""The recipe of the depth network."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor

from endosight.localization.depth import pick_device
from endosight.localization.depth_net import DepthNet
from endosight.localization.settings import Device
from endosight.progress import progress
from endosight.training.depth_data import Sample, make_batch, render_samples

BATCH_SIZE = 32
PEAK_LEARNING_RATE = 4e-3


def train_from_scratch(path: Path, views: int, steps: int, seed: int, device: Device) -> float:
    """Simulate, train, and write the weights. Returns the mean error over the last twentieth of the steps."""
    torch.manual_seed(seed)
    rng, target = np.random.default_rng(seed), pick_device(device)
    samples = list(progress(render_samples(rng, views), "Simulating", views))
    net = DepthNet()
    errors = list(progress(train(net, samples, steps, rng, target), "Training", steps))
    path.write_bytes(save({name: tensor.cpu().contiguous() for name, tensor in net.state_dict().items()}))
    return float(np.mean(errors[-steps // 20 :]))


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


def train(
    net: DepthNet, samples: list[Sample], steps: int, rng: np.random.Generator, device: torch.device
) -> Iterator[float]:
    """Train `net` in place, and yield each step's error."""
    net.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(net.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, PEAK_LEARNING_RATE, total_steps=steps, pct_start=0.05, anneal_strategy="linear"
    )
    for _ in range(steps):
        batch = make_batch(rng, [samples[i] for i in rng.integers(len(samples), size=BATCH_SIZE)])
        colour, valid, rays, truth = (tensor.to(device) for tensor in batch)
        with torch.autocast(device.type, torch.bfloat16):
            log_range, log_error = net(colour, valid, rays)
        loss, error = depth_loss(log_range, log_error, truth, valid)
        optimizer.zero_grad()
        loss.backward()
        torch.nn.utils.clip_grad_norm_(net.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        yield float(error)

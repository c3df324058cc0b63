"""The optimization that all recipes share."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor, nn

from endosight.layers import FORMAT_VERSION


def descend(
    net: nn.Module, device: torch.device, step: Callable[[], tuple[Tensor, Tensor]], steps: int, rate: float
) -> Iterator[float]:
    """Train `net` in place, and yield each step's error. `step` gives a new batch's loss and error."""
    net.to(device, memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    optimizer = torch.optim.AdamW(net.parameters(), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimizer, rate, total_steps=steps, pct_start=0.05, anneal_strategy="linear"
    )
    for _ in range(steps):
        loss, error = step()
        optimizer.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(net.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        yield float(error.detach())


def reduced_precision(device: torch.device) -> torch.autocast:
    """A context that computes in bfloat16, except on the older CPUs for which that is far slower."""
    quick = device.type == "cuda" or torch.backends.cpu.get_cpu_capability() == "AVX512"
    return torch.autocast(device.type, torch.bfloat16, enabled=quick)


def save_weights(path: Path, net: nn.Module, training: Iterable[float]) -> float:
    """Run `training` to its end and write the weights. Returns the mean error over its last twentieth."""
    errors = list(training)
    tensors = {name: tensor.cpu().contiguous() for name, tensor in net.state_dict().items()}
    path.write_bytes(save(tensors, {"version": str(FORMAT_VERSION)}))
    return float(np.mean(errors[-len(errors) // 20 :]))


def masked_mean(values: Tensor, weights: Tensor) -> Tensor:
    """The weighted mean (n, channels, 1, 1) of each picture."""
    return (values * weights).sum((2, 3), keepdim=True) / (weights.sum((2, 3), keepdim=True) + 1e-6)

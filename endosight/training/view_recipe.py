"""What the recipes of the localizer's two networks share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from endosight.devices import pick_device
from endosight.localization.lumen_map import LumenMap
from endosight.progress import progress
from endosight.settings import Device
from endosight.training.loop import descend, save_weights
from endosight.training.views import Views, draw, simulated_patients


@dataclass(frozen=True)
class ViewRecipe:
    """Trains a network on simulated views."""

    make_net: Callable[[], nn.Module]
    loss: Callable[[Any, Views, int], tuple[Tensor, Tensor]]
    """The loss and the error of the network on a batch, in one of its eight mirror images."""
    patients_per_batch: int
    peak_rate: float

    def train(
        self, path: Path, lumens: Sequence[LumenMap], steps: int, batch_size: int, seed: int, device: Device
    ) -> float:
        """Simulate, train, and write the weights. Returns the mean error over the last steps."""
        torch.manual_seed(seed)
        rng, target, net = np.random.default_rng(seed), pick_device(device), self.make_net()
        patients = simulated_patients(seed, steps, batch_size, lumens, target)

        def step() -> tuple[Tensor, Tensor]:
            views = draw(rng, next(patients), self.patients_per_batch, batch_size // self.patients_per_batch)
            return self.loss(net, views, int(rng.integers(8)))

        training = descend(net, target, step, steps, self.peak_rate)
        return save_weights(path, net, progress(training, "Training", steps))

"""The recipe of the NURD network."""

from collections.abc import Iterable, Sequence
from itertools import count, islice
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from endosight.arrays import Array
from endosight.devices import pick_device
from endosight.oct.features import LINES
from endosight.oct.nurd_net import NurdNet
from endosight.progress import progress
from endosight.settings import Device
from endosight.training import nurd_data
from endosight.training.loop import descend, reduced_precision, save_weights

BATCH_SIZE = 12
PEAK_LEARNING_RATE = 4e-3
FINE_TUNING_SHARE = 0.1
SETTLING_SHARE = 0.6
CONTINUITY_SHARE = 0.2
MAX_FRAMES_PER_SCAN = 500
USUAL_RANGE_DEG = 20.0
"""The paper's catheter shakes by 13.6 +- 3.1 degrees from frame to frame. Users' scans may widen this."""


def nurd_loss(found: Tensor, truth: Tensor) -> tuple[Tensor, Tensor]:
    """The paper's sum of an L2 and a continuity loss, and the median absolute error in degrees."""
    continuity = found.diff(dim=1).square().mean()
    loss = CONTINUITY_SHARE * continuity + (1 - CONTINUITY_SHARE) * (found - truth).square().mean()
    return loss, (found - truth).abs().median() * 360 / LINES


def train_nurd(
    path: Path, recordings: Sequence[Iterable[Array]], steps: int, seed: int, device: Device, fine_tune: bool
) -> float:
    """Train on the simulator and on `recordings` of polar scans, write the weights, and return the error."""
    torch.manual_seed(seed)
    rng, target = np.random.default_rng(seed), pick_device(device)
    recorded = [nurd_data.recorded_pairs(islice(scans, MAX_FRAMES_PER_SCAN)) for scans in recordings]
    ranges = [nurd_data.measured_range(pairs) for pairs in recorded if len(pairs) > 1]
    pairs = list(nurd_data.simulated_pairs(rng))
    own = [pair for scan in recorded for pair in scan]
    pairs += own * max(1, len(pairs) // max(len(own), 1))  # So that they make up at least about half.
    distorter = nurd_data.Distorter(rng, pairs, max([USUAL_RANGE_DEG * LINES / 360, *ranges]))
    net = NurdNet.load() if fine_tune else NurdNet()

    done = count()

    def step() -> tuple[Tensor, Tensor]:
        # The noise of batch statistics would limit the precision, so they are frozen once they have settled.
        net.train(not fine_tune and next(done) < SETTLING_SHARE * steps)
        columns = zip(*(distorter.draw() for _ in range(BATCH_SIZE)), strict=True)
        maps, truth = (torch.from_numpy(np.array(column)).to(target) for column in columns)
        with reduced_precision(target):
            found = net(maps)
        return nurd_loss(found, truth)

    rate = PEAK_LEARNING_RATE * (FINE_TUNING_SHARE if fine_tune else 1)
    return save_weights(path, net, progress(descend(net, target, step, steps, rate), "Training", steps))

"""What the networks share: building blocks, and the loading of weights."""

from itertools import pairwise
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval

from endosight.errors import InputError, reading

WEIGHTS = Path(__file__).parent / "weights"
FORMAT_VERSION = 1
Net = TypeVar("Net", bound=nn.Module)


def block(inputs: int, outputs: int, stride: int = 1, kernel: int = 3) -> nn.Sequential:
    """A convolution, normalized and rectified."""
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, padding=kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Sequential):
    """A ResNet block: two convolutions, added to their input."""

    def __init__(self, width: int) -> None:
        super().__init__(*block(width, width), *list(block(width, width))[:2])

    def forward(self, x: Tensor) -> Tensor:
        """(n, width, h, w) in and out."""
        return super().forward(x).add_(x).relu_()


def trained(net: Net, weights: Path) -> Net:
    """The network with these weights."""
    with reading(weights, "file of weights for this network", SafetensorError, RuntimeError, ValueError):
        with safe_open(weights, "pt") as stored:
            version = int((stored.metadata() or {}).get("version", 1))
        if version > FORMAT_VERSION:
            raise InputError(f"{weights}: weights of format {version} need a newer Endosight")
        net.load_state_dict(load_file(weights))
        if not all(tensor.isfinite().all() for tensor in net.state_dict().values()):
            raise InputError(f"{weights}: the weights are damaged: some are not finite")
    return net


def for_inference(net: Net, weights: Path, device: torch.device) -> Net:
    """The network with these weights, and each normalization folded into the convolution before it."""
    for chain in [
        module for module in trained(net, weights).eval().modules() if isinstance(module, nn.Sequential)
    ]:
        for index, (first, second) in enumerate(pairwise(list(chain))):
            if isinstance(first, nn.Conv2d) and isinstance(second, nn.BatchNorm2d):
                chain[index], chain[index + 1] = fuse_conv_bn_eval(first, second), nn.Identity()
    net.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    return net

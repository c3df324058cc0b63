"""Where the networks run."""

import torch

from endosight.errors import InputError
from endosight.settings import Device


def pick_device(device: Device) -> torch.device:
    """The device that a setting stands for."""
    if device == "cuda" and not torch.cuda.is_available():
        raise InputError("device: PyTorch finds no CUDA device")
    return torch.device("cuda" if device != "cpu" and torch.cuda.is_available() else "cpu")

"""Choosing where PyTorch computes."""

import torch

from deglare.device import Device
from deglare.errors import OptionError


def choose_device(name: Device) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise OptionError("device 'cuda' was asked for, but PyTorch finds no CUDA GPU")
    return torch.device("cpu")

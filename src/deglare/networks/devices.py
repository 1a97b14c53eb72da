"""Choosing where PyTorch computes."""

from typing import Literal

import torch

from deglare.errors import OptionError


def choose_device(name: Literal["auto", "cpu", "cuda"]) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    if torch.cuda.is_available():
        return torch.device("cuda")
    if name == "cuda":
        raise OptionError("device 'cuda' was asked for, but PyTorch finds no CUDA GPU")
    return torch.device("cpu")

"""Choosing where PyTorch computes."""

import torch

from deglare.device import Device
from deglare.errors import OptionError, first_line


def choose_device(name: Device) -> torch.device:
    if name == "cpu":
        return torch.device("cpu")
    if not (problem := cuda_problem()):
        return torch.device("cuda")
    if name == "cuda":
        raise OptionError(f"device 'cuda' was asked for, but {problem}")
    return torch.device("cpu")


def cuda_problem() -> str | None:
    """Why CUDA cannot be used, if it cannot. PyTorch lists GPUs that it has no kernels for, so one is run."""
    if not torch.cuda.is_available():
        return "PyTorch finds no CUDA GPU"
    try:
        (torch.ones(1, device="cuda") + 1).item()
    except RuntimeError as error:
        return f"PyTorch cannot run on this GPU ({first_line(error)})"
    return None


def has_bfloat16(device: torch.device) -> bool:
    """Whether it computes in bfloat16 natively."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(False))
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))

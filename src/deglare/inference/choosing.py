"""Which back end runs a model, and on what."""

import logging
import shutil
from typing import get_args

import numpy as np

from deglare.device import Device
from deglare.errors import ModelError, OptionError, first_line
from deglare.extras import has_extra, require_extra
from deglare.inference.backends import Backend, OnnxBackend, TorchBackend
from deglare.overlap import thread_count
from deglare.weights.catalog import ModelFiles
from deglare.weights.graphs import ACCELERATORS, CUDA, runtime

TOLERANCE = 0.01
"""As a share of white. An accelerator that strays further from the CPU is not used."""


def load_backend(files: ModelFiles, device: Device, threads: int | None) -> Backend:
    if device not in get_args(Device):
        raise OptionError(f"unknown device {device!r}; choose from: {', '.join(get_args(Device))}")
    wanted = {"auto": list(ACCELERATORS), "cuda": [CUDA], "cpu": []}[device] if files.graph else []
    for provider in (each for each in wanted if each in runtime().get_available_providers()):
        if backend := _accelerated(files, thread_count(threads), provider):
            return backend
    if files.weights and (device == "cuda" or not files.graph or (device == "auto" and _has_gpu())):
        cuda = "without a working onnxruntime-gpu, device 'cuda'"
        require_extra("torch", cuda if files.graph else f"running {files.weights}")
        return TorchBackend(files.weights, device, threads)
    if device == "cuda":
        raise ModelError(f"{files.graph}: device 'cuda' needs onnxruntime-gpu, or the .safetensors file")
    return OnnxBackend(files, thread_count(threads))


def _accelerated(files: ModelFiles, threads: int, provider: str) -> Backend | None:
    """A provider is listed even where it cannot run, so it is tried on a highlight."""
    plain = OnnxBackend(files, threads)
    spot = np.exp(-np.square(np.hypot(*np.ogrid[-48:48, -64:64]) / 6))
    image = np.array([0.6, 0.3, 0.2])[: plain.spec.channels, None, None] + spot
    inputs, output = {"image": image.clip(0, 1).astype(np.float32)}, "diffuse"
    if plain.spec.guided:  # Forced, so that the restorer runs.
        inputs["marks"], output = np.array([spot > 0.1, 0 * spot, 0 * spot], np.float32), "correction"
    try:
        backend = OnnxBackend(files, threads, provider)
        if np.allclose(backend(output, **inputs), plain(output, **inputs), rtol=0, atol=TOLERANCE):
            return backend
        problem = "its result is not the CPU's"
    except Exception as error:  # A driver can fail in any way.
        problem = first_line(error)
    logging.getLogger("deglare").warning(f"note: {provider} is passed over ({problem})")
    return None


def _has_gpu() -> bool:
    # Looking for the driver first spares other machines the seconds that importing PyTorch takes.
    if not (shutil.which("nvidia-smi") and has_extra("torch")):
        return False
    from deglare.networks.devices import cuda_problem

    return not cuda_problem()

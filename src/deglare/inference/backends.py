"""Running a model's predictor, through ONNX Runtime or PyTorch."""

import os
import shutil
from base64 import b64decode
from pathlib import Path
from typing import Any, Protocol, get_args

import numpy as np

from deglare.device import Device
from deglare.errors import ModelError, OptionError
from deglare.extras import has_extra, require_extra
from deglare.forking import ForkGuard
from deglare.media.picture import Planes
from deglare.weights.catalog import ModelFiles
from deglare.weights.header import UPSAMPLER_KEY, Header, InputSpec

_TORCH = ForkGuard("PyTorch")


class Backend(Protocol):
    """Arrays are float32, and have no batch axis. See `networks.predictor` for their meaning."""

    spec: InputSpec

    def __call__(self, *outputs: str, **inputs: Planes) -> list[Planes]:
        """The named outputs of the model's predictor."""

    def finish_tile(self, **inputs: Planes) -> list[Planes]:
        """All outputs of a guided model's `TilePredictor`."""


def _batched(inputs: dict[str, Planes]) -> dict[str, Planes]:
    return {
        name: np.ascontiguousarray(each[None] if each.ndim == 3 else each) for name, each in inputs.items()
    }


class OnnxBackend:
    def __init__(self, graph: Path) -> None:
        try:
            self._session = _session(graph.read_bytes())
            metadata = self._session.get_modelmeta().custom_metadata_map
            if UPSAMPLER_KEY in metadata:
                # Tiles are too small to share out, so each has a thread of its own.
                self._tile_session = _session(b64decode(metadata[UPSAMPLER_KEY]), threads=1)
        except Exception as error:  # Its exceptions share no narrower base.
            raise ModelError(f"{graph}: not an ONNX model that this ONNX Runtime can load") from error
        self.spec = Header.from_metadata(metadata, graph).input_spec

    def __call__(self, *outputs: str, **inputs: Planes) -> list[Planes]:
        return [batch[0] for batch in self._session.run(outputs, _batched(inputs))]

    def finish_tile(self, **inputs: Planes) -> list[Planes]:
        return [batch[0] for batch in self._tile_session.run(None, _batched(inputs))]


def _session(graph: bytes, threads: int = 0) -> Any:
    # ONNX Runtime reads this once, as it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 3, threads
    # A plan for each shape would make memory grow with the variety of a folder.
    options.enable_mem_pattern = False
    # Idle threads would spin, on cores that decoding and other tiles can use.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


class TorchBackend:
    def __init__(self, weights: Path, device: Device) -> None:
        from deglare.networks.devices import choose_device
        from deglare.networks.guided_net import GuidedNet
        from deglare.networks.predictor import TilePredictor, predictor_for
        from deglare.networks.storage import load_network

        _TORCH.check()
        self._device = choose_device(device)
        network = load_network(weights)[0].to(self._device).requires_grad_(False)
        self._predictor, self.spec = predictor_for(network), network.input_spec
        self._tile_predictor = TilePredictor(network) if isinstance(network, GuidedNet) else None

    def __call__(self, *outputs: str, **inputs: Planes) -> list[Planes]:
        return self._run(self._predictor, inputs, outputs)

    def finish_tile(self, **inputs: Planes) -> list[Planes]:
        return self._run(self._tile_predictor, inputs, ())

    def _run(self, module: Any, inputs: dict[str, Planes], outputs: tuple[str, ...]) -> list[Planes]:
        import torch

        _TORCH.check()
        try:
            tensors = {
                name: torch.tensor(each, device=self._device) for name, each in _batched(inputs).items()
            }
            predicted = module(**tensors)
        except torch.OutOfMemoryError as error:
            raise MemoryError("the GPU is out of memory") from error
        return [getattr(predicted, name)[0].cpu().numpy() for name in outputs or predicted._fields]


def load_backend(files: ModelFiles, device: Device) -> Backend:
    if device not in get_args(Device):
        raise OptionError(f"unknown device {device!r}; choose from: {', '.join(get_args(Device))}")
    if files.weights and (device == "cuda" or not files.graph or (device == "auto" and _has_gpu())):
        if not has_extra("best"):
            require_extra("train", "device 'cuda'" if device == "cuda" else f"running {files.weights}")
        return TorchBackend(files.weights, device)
    if device == "cuda" or not files.graph:
        raise ModelError(f"{files.graph}: device 'cuda' needs the model's .safetensors file")
    return OnnxBackend(files.graph)


def _has_gpu() -> bool:
    # Looking for the driver first spares other machines the seconds that importing PyTorch takes.
    if not (shutil.which("nvidia-smi") and (has_extra("train") or has_extra("best"))):
        return False
    from deglare.networks.devices import cuda_problem

    return not cuda_problem()

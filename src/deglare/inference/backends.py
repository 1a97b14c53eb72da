"""Running a model on one tile, through ONNX Runtime or PyTorch."""

import os
import shutil
from pathlib import Path
from typing import Protocol, get_args

import numpy as np

from deglare.device import Device
from deglare.errors import ModelError, OptionError
from deglare.extras import has_extra, require_extra
from deglare.media.picture import Planes
from deglare.weights.catalog import ModelFiles
from deglare.weights.header import Header, Needs


class Backend(Protocol):
    needs: Needs

    def __call__(self, image: Planes, *outputs: str) -> list[Planes]:
        """The named fields of `networks.predictor.Outputs`."""


class OnnxBackend:
    def __init__(self, graph: Path) -> None:
        # ONNX Runtime reads this once, as it is imported.
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        # A plan for each tile shape would make memory grow with the variety of a folder.
        options.enable_mem_pattern = False
        # Idle threads would spin, on cores that decoding and other tiles can use.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        try:
            self._session = onnxruntime.InferenceSession(
                graph.read_bytes(), options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # Its exceptions share no narrower base.
            raise ModelError(f"{graph}: not an ONNX model that this ONNX Runtime can load") from error
        self.needs = Header.from_metadata(self._session.get_modelmeta().custom_metadata_map, graph).needs

    def __call__(self, image: Planes, *outputs: str) -> list[Planes]:
        return [
            batch[0] for batch in self._session.run(outputs, {"image": np.ascontiguousarray(image)[None]})
        ]


class TorchBackend:
    def __init__(self, weights: Path, device: Device) -> None:
        from deglare.networks.devices import choose_device
        from deglare.networks.predictor import Predictor
        from deglare.networks.storage import load_network

        self._device = choose_device(device)
        network, _ = load_network(weights)
        self._predictor = Predictor(network).to(self._device).eval().requires_grad_(False)
        self.needs = network.needs

    def __call__(self, image: Planes, *outputs: str) -> list[Planes]:
        import torch

        predicted = self._predictor(torch.tensor(image, device=self._device)[None])
        return [getattr(predicted, name)[0].cpu().numpy() for name in outputs]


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
    import torch

    return torch.cuda.is_available()

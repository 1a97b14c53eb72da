"""Running a model's predictor, through ONNX Runtime or PyTorch."""

import re
from base64 import b64decode
from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any, Protocol

import numpy as np

from deglare.device import Device
from deglare.errors import ModelError, first_line
from deglare.forking import ForkGuard
from deglare.media.picture import Planes
from deglare.weights.catalog import ModelFiles
from deglare.weights.graphs import ACCELERATORS, CPU, lent_tensors, open_graph
from deglare.weights.header import UPSAMPLER_KEY, Header, InputSpec

_TORCH = ForkGuard("PyTorch")
_GUARDS = {provider: ForkGuard(provider) for provider in ACCELERATORS}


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
    """If the graph comes in stages, only those that a call needs are loaded and run."""

    def __init__(self, files: ModelFiles, threads: int = 1, provider: str = CPU) -> None:
        assert files.graph
        self._graph, self._stages, self._lenders = files.graph, files.stages, files.lenders()
        self._threads, self._provider, self._sessions = threads, provider, dict[Path, Any]()
        # DirectML cannot run a session from two threads.
        self._loading, self._running = Lock(), nullcontext() if provider == CPU else Lock()
        self._metadata = self._session([*self._stages, self._graph][0]).get_modelmeta().custom_metadata_map
        self.spec = Header.from_metadata(self._metadata, self._graph).input_spec

    def __call__(self, *outputs: str, **inputs: Planes) -> list[Planes]:
        if not (self._stages and "marks" in inputs and {*outputs} <= {"gate", "attention", "correction"}):
            return self._run(self._graph, outputs, inputs)
        gate, guide = self._run(self._stages[0], ("gate", "guide"), inputs)
        found = {"gate": gate, "attention": guide}
        if "correction" in outputs and gate.any():
            given = inputs | {"gate": gate, "guide": guide}
            (found["correction"],) = self._run(self._stages[1], ("correction",), given)
        elif "correction" in outputs:
            found["correction"] = np.pad(inputs["image"], ((0, 7), (0, 0), (0, 0)))
        return [found[name] for name in outputs]

    def finish_tile(self, **inputs: Planes) -> list[Planes]:
        return [batch[0] for batch in self._tile_session.run(None, _batched(inputs))]

    @cached_property
    def _tile_session(self) -> Any:
        # Tiles are too small to share out or to send to an accelerator.
        return open_graph(b64decode(self._metadata[UPSAMPLER_KEY]), {}, threads=1)

    def _session(self, graph: Path) -> Any:
        if self._provider != CPU:
            _GUARDS[self._provider].check()
        if graph not in self._sessions:
            with self._loading:
                self._sessions[graph] = self._sessions.get(graph) or self._open(graph)
        return self._sessions[graph]

    def _open(self, graph: Path) -> Any:
        tensors = lent_tensors(*self._lenders)
        try:
            session = open_graph(graph.read_bytes(), tensors, self._threads, self._provider)
        except Exception as error:  # Its exceptions share no narrower base.
            lenders = " and ".join(map(str, self._lenders))
            fault = f"does not load with {lenders}" if lenders else "not an ONNX model that can be loaded"
            raise ModelError(f"{graph}: {fault} ({first_line(error)})") from error
        if self._provider not in session.get_providers():
            raise ModelError("its driver or libraries are missing")
        return session

    def _run(self, graph: Path, outputs: Sequence[str], inputs: dict[str, Planes]) -> list[Planes]:
        session = self._session(graph)
        try:
            with self._running:
                return [batch[0] for batch in session.run(outputs, _batched(inputs))]
        except Exception as error:  # It says so only in words.
            if re.search("Failed to allocate memory|out of memory|bad.alloc", str(error)):
                raise MemoryError(first_line(error)) from error
            raise


class TorchBackend:
    def __init__(self, weights: Path, device: Device, threads: int | None = None) -> None:
        import torch

        from deglare.networks.devices import choose_device
        from deglare.networks.guided_net import GuidedNet
        from deglare.networks.predictor import TilePredictor, predictor_for
        from deglare.networks.storage import load_network

        _TORCH.check()
        if threads:
            torch.set_num_threads(threads)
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

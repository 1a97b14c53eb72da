"""Opening graphs in ONNX Runtime. A shipped graph borrows its tensors from safetensors files."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from numpy.typing import NDArray

from deglare.errors import ModelError, OutputError, first_line
from deglare.files import atomic_path

Tensors = Mapping[str, NDArray[Any]]
"""By name, shape and type, so that a graph cannot borrow from the file of another network."""
FLOATS = {"F16": "<f2", "F32": "<f4"}
CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
ACCELERATORS: dict[str, dict[str, str]] = {
    # The default search for kernels would be repeated for each shape of picture.
    CUDA: {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": "0"},
    # The older format computes in float16.
    "CoreMLExecutionProvider": {"ModelFormat": "MLProgram"},
    "DmlExecutionProvider": {},
}
"""With their options, in order of preference."""


def runtime() -> ModuleType:
    # ONNX Runtime reads this once, as it is imported.
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    module: ModuleType = onnxruntime
    return module


def lent_tensors(*paths: Path) -> Tensors:
    """Mapped and not read, since a graph may need only some of them."""
    tensors = {}
    for path in paths:
        try:
            content = np.asarray(np.memmap(path, np.uint8, "r"))
            start = 8 + int.from_bytes(content[:8], "little")
            for name, entry in json.loads(content[8:start].tobytes()).items():
                if (kind := entry.get("dtype")) in FLOATS:
                    key = f"stored.{name}.{'x'.join(map(str, entry['shape']))}.{kind}"
                    data = content[start:][slice(*entry["data_offsets"])]
                    tensors[key] = data.view(FLOATS[kind]).reshape(entry["shape"])
        except (AttributeError, KeyError, OSError, TypeError, ValueError) as error:
            raise ModelError(f"{path}: cannot be loaded as safetensors ({first_line(error)})") from error
    return tensors


def open_graph(graph: bytes, tensors: Tensors, threads: int, provider: str = CPU) -> Any:
    """An `InferenceSession`."""
    options = runtime().SessionOptions()
    # Left to choose the number, it pins a thread to every core, whatever the process's affinity.
    options.intra_op_num_threads = threads
    # A plan for each shape would make memory grow with the variety of a folder.
    options.enable_mem_pattern = False
    # Between runs, idle threads would spin on cores that decoding and tiles can use.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    return _session(graph, tensors, options, provider)


def write_whole(graph: Path, tensors: Tensors, target: Path) -> None:
    """The graph with the tensors that it borrows inside it."""
    options = runtime().SessionOptions()
    options.intra_op_num_threads = 1
    options.graph_optimization_level = runtime().GraphOptimizationLevel.ORT_DISABLE_ALL
    with atomic_path(target) as partial:
        options.optimized_model_filepath = str(partial)
        try:
            _session(graph.read_bytes(), tensors, options, CPU)
        except Exception as error:  # Its exceptions share no narrower base.
            raise OutputError(f"{target}: cannot be exported ({first_line(error)})") from error


def _session(graph: bytes, tensors: Tensors, options: Any, provider: str) -> Any:
    ort = runtime()
    options.log_severity_level = 4
    # It refuses a tensor that the graph does not name.
    borrowed = {
        key: ort.OrtValue.ortvalue_from_numpy(np.require(each, requirements="A"))
        for key, each in tensors.items()
        if key.encode() in graph
    }
    if borrowed:
        options.add_external_initializers(list(borrowed), list(borrowed.values()))
    providers = [CPU] if provider == CPU else [(provider, ACCELERATORS[provider]), CPU]
    # Its own fallback prints to stdout.
    session = ort.InferenceSession(graph, options, providers, enable_fallback=False)
    session.borrowed = borrowed  # It goes on reading their memory.
    return session

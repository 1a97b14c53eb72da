"""ONNX graphs, made from the PyTorch networks. Run as a module, it rebuilds the named shipped models'."""

import logging
import sys
import warnings
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import TensorProto, helper, numpy_helper
from onnx.utils import Extractor
from onnxscript import optimizer
from torch import Tensor, nn

from deglare.files import atomic_path
from deglare.networks.guided_net import GuidedNet
from deglare.networks.packing import flatten_linears, pack_heads
from deglare.networks.predictor import GuidedOutputs, Outputs, TileOutputs, TilePredictor, predictor_for
from deglare.networks.rewrites import rewrite
from deglare.networks.storage import describe, load_network
from deglare.weights.catalog import locate
from deglare.weights.graphs import Tensors, lent_tensors
from deglare.weights.header import UPSAMPLER_KEY

Input = tuple[Tensor, dict[int, str]]
"""An example, and the names of its free axes."""
GRAY = {0: "batch", 2: "height", 3: "width"}
GRAY_OR_RGB = GRAY | {1: "channels"}
STAGES = ((["image", "marks"], ["gate", "guide"]), (["image", "marks", "gate", "guide"], ["correction"]))
"""The inputs and outputs of a guided graph's detector and restorer."""


def export_onnx(weights: Path, target: Path) -> None:
    """Write a graph from `image` to the fields of its predictor's outputs, with free batch and size."""
    _write(_whole_graph(weights, lent_tensors(weights)), target)


def rebuild_shipped(name: str) -> None:
    """Write the model's graph and its stages, without the tensors that they can borrow."""
    files = locate(name)
    assert files.weights
    assert files.graph
    tensors = lent_tensors(*files.lenders())
    model = _whole_graph(files.weights, tensors)
    for tensor in model.graph.initializer:
        if tensor.name in tensors:
            tensor.ClearField("raw_data")
            tensor.data_location = TensorProto.EXTERNAL
            tensor.external_data.add(key="location", value=tensor.name)
    _write(model, files.graph)
    for path, (inputs, outputs) in zip(files.stages, STAGES, strict=False):
        stage = Extractor(model).extract_model(inputs, outputs)
        stage.metadata_props.extend(model.metadata_props)
        _write(stage, path)


def _write(model: onnx.ModelProto, target: Path) -> None:
    with atomic_path(target) as partial:
        partial.write_bytes(model.SerializeToString())


def _whole_graph(weights: Path, tensors: Tensors) -> onnx.ModelProto:
    network, header = load_network(weights)
    pack_heads(network)
    flatten_linears(network)
    spec, metadata = network.input_spec, describe(network, header.training).to_metadata()
    if isinstance(network, GuidedNet):
        inputs = {
            "image": (torch.zeros(2, 3, 530, 710), GRAY_OR_RGB),
            "marks": (torch.zeros(1, 3, 5, 7), {2: "marks_height", 3: "marks_width"}),
        }
        model = _optimised(_traced(predictor_for(network), inputs, GuidedOutputs._fields), tensors)
        # An input that is also an initializer may be left out.
        model.graph.initializer.append(numpy_helper.from_array(np.zeros((1, 3, 1, 1), np.float32), "marks"))
        inputs = {
            "image": (torch.zeros(1, 3, 20, 30), {2: "height", 3: "width"}),
            "correction": (torch.zeros(1, 10, 5, 7), {2: "down", 3: "across"}),
            "rows": (torch.zeros(20, 5), {0: "height", 1: "down"}),
            "columns": (torch.zeros(7, 30), {0: "across", 1: "width"}),
        }
        tile = _optimised(_traced(TilePredictor(network).eval(), inputs, TileOutputs._fields), {})
        metadata[UPSAMPLER_KEY] = b64encode(tile.SerializeToString()).decode()
    else:
        side = 4 * max(spec.size_multiple, spec.smallest)
        example = torch.zeros(2, spec.channels, side + 3, 2 * side + 5)
        inputs = {"image": (example, GRAY if spec.channels == 1 else GRAY_OR_RGB)}
        model = _optimised(_traced(predictor_for(network), inputs, Outputs._fields), tensors)
    helper.set_model_props(model, metadata)
    return model


def _traced(module: nn.Module, inputs: dict[str, Input], outputs: Sequence[str]) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module.requires_grad_(False),
            tuple(example for example, _ in inputs.values()),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=tuple(axes for _, axes in inputs.values()),
            opset_version=18,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    return model


def _optimised(model: onnx.ModelProto, tensors: Tensors) -> onnx.ModelProto:
    """Each of `tensors` stays as it is stored, under its key. A runtime casts and folds it as it loads."""
    inputs, keys = len(model.graph.input), _as_inputs(model.graph, tensors)
    model = optimizer.optimize(model)
    graph = model.graph
    del graph.input[inputs:]
    used = {name for node in graph.node for name in node.input}
    graph.initializer.extend(numpy_helper.from_array(tensors[key], key) for key in keys if key in used)
    rewrite(graph)
    # The exporter notes a stack trace on each node, which would publish the paths of this machine.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]
    return model


def _as_inputs(graph: onnx.GraphProto, tensors: Tensors) -> list[str]:
    """Turn the initializers that are among `tensors` into inputs, which the optimiser cannot fold.

    They are matched by value, because transformers renames the backbone's tensors as it loads them.
    """
    by_value = {(each.shape, each.astype(np.float32).tobytes()): key for key, each in tensors.items()}
    keys = []
    for tensor in [each for each in graph.initializer if each.data_type == TensorProto.FLOAT]:
        if key := by_value.get((tuple(tensor.dims), tensor.raw_data)):
            graph.node.insert(0, helper.make_node("Cast", [key], [tensor.name], to=TensorProto.FLOAT))
            if key not in keys:
                kind = helper.np_dtype_to_tensor_dtype(tensors[key].dtype)
                graph.input.append(helper.make_tensor_value_info(key, kind, tensor.dims))
                keys.append(key)
            graph.initializer.remove(tensor)
    return keys


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        rebuild_shipped(argument)

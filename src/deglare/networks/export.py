"""ONNX graphs, made from the PyTorch networks."""

import logging
import warnings
from base64 import b64encode
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from onnxscript import optimizer
from torch import Tensor, nn

from deglare.files import atomic_path
from deglare.networks.guided_net import GuidedNet
from deglare.networks.packing import pack_heads
from deglare.networks.predictor import GuidedOutputs, Outputs, TileOutputs, TilePredictor, predictor_for
from deglare.networks.storage import describe, load_network
from deglare.weights.header import UPSAMPLER_KEY

Input = tuple[Tensor, dict[int, str]]
"""An example, and the names of its free axes."""
PICTURE = {0: "batch", 2: "height", 3: "width"}


def export_onnx(weights: Path, target: Path) -> None:
    """Write a graph from `image` to the fields of its predictor's outputs, with free batch and size."""
    network, header = load_network(weights)
    pack_heads(network)
    spec, metadata = network.input_spec, describe(network, header.training).to_metadata()
    if isinstance(network, GuidedNet):
        inputs = {
            "image": (torch.zeros(2, 3, 530, 710), PICTURE),
            "marks": (torch.zeros(1, 3, 5, 7), {2: "marks_height", 3: "marks_width"}),
        }
        model = _graph(predictor_for(network), inputs, GuidedOutputs._fields)
        # An input that is also an initializer may be left out.
        model.graph.initializer.append(numpy_helper.from_array(np.zeros((1, 3, 1, 1), np.float32), "marks"))
        inputs = {
            "image": (torch.zeros(1, 3, 20, 30), {2: "height", 3: "width"}),
            "correction": (torch.zeros(1, 10, 5, 7), {2: "down", 3: "across"}),
            "rows": (torch.zeros(20, 5), {0: "height", 1: "down"}),
            "columns": (torch.zeros(7, 30), {0: "across", 1: "width"}),
        }
        tile = _graph(TilePredictor(network).eval(), inputs, TileOutputs._fields)
        metadata[UPSAMPLER_KEY] = b64encode(tile.SerializeToString()).decode()
    else:
        side = 4 * max(spec.size_multiple, spec.smallest)
        example = torch.zeros(2, spec.channels, side + 3, 2 * side + 5)
        model = _graph(predictor_for(network), {"image": (example, PICTURE)}, Outputs._fields)
    helper.set_model_props(model, metadata)
    with atomic_path(target) as partial:
        partial.write_bytes(model.SerializeToString())


def _graph(module: nn.Module, inputs: dict[str, Input], outputs: Sequence[str]) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            module,
            tuple(example for example, _ in inputs.values()),
            input_names=list(inputs),
            output_names=list(outputs),
            dynamic_shapes=tuple(axes for _, axes in inputs.values()),
            opset_version=18,
            optimize=False,
            verbose=False,
        )
    assert program is not None
    # First, because the optimiser would fold batch norm into the kernels, which then need float32.
    model: onnx.ModelProto = optimizer.optimize(_with_half_kernels(program.model_proto))
    # The exporter notes a stack trace on each node, which would publish the paths of this machine.
    for part in (model.graph, *model.graph.node, *model.graph.value_info, *model.graph.initializer):
        del part.metadata_props[:]
    return model


def _with_half_kernels(model: onnx.ModelProto) -> onnx.ModelProto:
    """Store as float16 each kernel that loses nothing by it. A runtime casts it back as it loads."""
    for tensor in model.graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.ndim == 4 and values.dtype == np.float32 and (values.astype(np.float16) == values).all():
            cast = helper.make_node("Cast", [f"{tensor.name}.half"], [tensor.name], to=onnx.TensorProto.FLOAT)
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), cast.input[0]))
            model.graph.node.insert(0, cast)
    return model

"""ONNX graphs, made from the PyTorch networks."""

import logging
import warnings
from pathlib import Path

import torch

from deglare.files import atomic_path
from deglare.networks.packing import pack_heads
from deglare.networks.predictor import Outputs, Predictor
from deglare.networks.storage import describe, load_network


def export_onnx(weights: Path, target: Path) -> None:
    """Write a graph from `image` to the fields of `Outputs`, with free batch, height and width."""
    network, header = load_network(weights)
    pack_heads(network)
    side = 4 * max(network.needs.size_multiple, network.needs.smallest)
    example = torch.zeros(2, network.needs.channels, side + 3, 2 * side + 5)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            Predictor(network).eval(),
            (example,),
            input_names=["image"],
            output_names=list(Outputs._fields),
            dynamic_shapes=({0: "batch", 2: "height", 3: "width"},),
            opset_version=18,
            verbose=False,
        )
    assert program is not None
    # The exporter notes a stack trace on each node, which would publish the paths of this machine.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()
    program.model.graph.metadata_props.clear()
    program.model.metadata_props.update(describe(network, header.training).to_metadata())
    with atomic_path(target) as partial:
        partial.write_bytes(program.model_proto.SerializeToString())

"""Changes to an ONNX graph that keep its result, for the sake of the runtimes that load it."""

import numpy as np
from onnx import GraphProto, NodeProto, helper, numpy_helper

OVER_COLOURS = {"ReduceMean": "Mean", "ReduceMin": "Min"}


def rewrite(graph: GraphProto) -> None:
    """In place."""
    _halve_gelus_last(graph)
    small = (each for each in graph.initializer if each.dims == [1])
    channel_axes = {each.name for each in small if np.array_equal(numpy_helper.to_array(each), [1])}
    shapes = {each.name: each.type.tensor_type.shape.dim for each in (*graph.input, *graph.value_info)}
    colours = {name for name, shape in shapes.items() if len(shape) == 4 and shape[1].dim_value == 3}
    nodes = []
    for node in graph.node:
        if (
            node.op_type in OVER_COLOURS
            and node.input[0] in colours
            and node.input[-1] in channel_axes
            and helper.get_node_attr_value(node, "keepdims")
        ):
            nodes += _plane_by_plane(node)
        elif node.op_type == "HardSigmoid":
            nodes += _kept_apart(node)
        else:
            nodes.append(node)
    graph.CopyFrom(
        helper.make_graph(
            nodes, graph.name, graph.input, graph.output, graph.initializer, None, graph.value_info
        )
    )


def _halve_gelus_last(graph: GraphProto) -> None:
    """From x * (0.5 * (erf + 1)), on which OpenCV crashes, to x * (erf + 1) * 0.5."""
    readers = {name: node for node in graph.node for name in node.input}
    for erf in (node for node in graph.node if node.op_type == "Erf"):
        inner = readers[readers[erf.output[0]].output[0]]
        outer = readers[inner.output[0]]
        if inner.op_type == outer.op_type == "Mul" and outer.input[1] == inner.output[0]:
            half, inner.input[0] = inner.input[0], outer.input[0]
            outer.input[:] = [inner.output[0], half]


def _plane_by_plane(node: NodeProto) -> list[NodeProto]:
    """ONNX Runtime is slow to reduce a short outer axis."""
    planes = [f"{node.output[0]}.{colour}" for colour in "rgb"]
    return [
        helper.make_node("Split", node.input[:1], planes, axis=1, num_outputs=3),
        helper.make_node(OVER_COLOURS[node.op_type], planes, node.output),
    ]


def _kept_apart(node: NodeProto) -> list[NodeProto]:
    """OpenCV takes any product with a hard sigmoid for a hard swish. A ReLU between them changes nothing."""
    outputs, node.output[0] = list(node.output), f"{node.output[0]}.apart"
    return [node, helper.make_node("Relu", node.output, outputs)]

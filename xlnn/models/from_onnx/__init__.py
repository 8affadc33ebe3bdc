"""Reads a dense network from an ONNX graph.

The nodes are followed in order, with no data. Each result is either a constant or the network built so far.
A node that is not understood is an error, since skipping it would change the predictions.
"""

from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from xlnn.errors import XlnnError
from xlnn.models.chain import check_size
from xlnn.models.fitted import Model
from xlnn.models.from_onnx import constants, loading
from xlnn.models.from_onnx.graph_io import read_inputs, read_outputs
from xlnn.models.from_onnx.operators import OPERATORS
from xlnn.models.from_onnx.tensors import ONLY_DENSE, Node, Value

MAX_NODES = 5_000
STANDARD_DOMAINS = ("", "ai.onnx")


def read(model: Any) -> Model:
    """Reads the path of an ONNX file, or an onnx.ModelProto."""
    source, folder = "ONNX model", None
    if isinstance(model, Path):
        source, folder, model = model.name, model.parent, loading.parse(model)
    graph = model.graph
    opset = next((entry.version for entry in model.opset_import if entry.domain in STANDARD_DOMAINS), 0)
    if not graph.output or not model.opset_import:
        raise XlnnError(loading.NOT_ONNX)
    _check_operators(graph)
    check_size(sum(prod(tensor.dims) for tensor in graph.initializer))

    values: dict[str, Value] = {tensor.name: loading.to_array(tensor, folder) for tensor in graph.initializer}
    values |= read_inputs(graph)
    constants_size = 0
    for proto in graph.node:
        result = values[proto.output[0]] = _run(proto, values, opset, folder)
        if isinstance(result, np.ndarray):
            check_size(constants_size := constants_size + result.size)
    return read_outputs({info.name: _look_up(info.name, values) for info in graph.output}, source)


def _operator(proto: onnx.NodeProto) -> str:
    return str(proto.op_type) if proto.domain in STANDARD_DOMAINS else f"{proto.domain}.{proto.op_type}"


def _check_operators(graph: onnx.GraphProto) -> None:
    """Name all the unsupported operators at once, so that the user does not meet them one by one."""
    if len(graph.node) > MAX_NODES:
        raise XlnnError(f"it has more than {MAX_NODES:,} nodes, too many for a workbook. Use a smaller network.")
    if not all(proto.output for proto in graph.node):
        raise XlnnError(loading.NOT_ONNX)
    if unknown := [name for name in dict.fromkeys(map(_operator, graph.node)) if name not in OPERATORS]:
        raise XlnnError(f"it uses {', '.join(unknown)}, which xlnn does not support. {ONLY_DENSE}")


def _run(proto: onnx.NodeProto, values: dict[str, Value], opset: int, folder: Path | None) -> Value:
    apply, defaults = OPERATORS[_operator(proto)]
    inputs = [_look_up(name, values) if name else None for name in proto.input]
    node = Node(proto.op_type, proto.name or proto.output[0], inputs, defaults, opset)
    if unknown := [attribute.name for attribute in proto.attribute if attribute.name not in defaults]:
        raise node.refusal(f"has the attribute {unknown[0]!r}, which is not supported", "Export with a newer opset.")
    if node.operator == "BatchNormalization" and len(proto.output) > 1:  # how older opsets mark training mode
        defaults = defaults | {"training_mode": 1}
    if node.operator in constants.FOLDED and all(isinstance(value, np.ndarray) for value in inputs):
        apply = constants.fold
    try:
        attributes = {attribute.name: _attribute(attribute, folder) for attribute in proto.attribute}
        return apply(replace(node, attributes=defaults | attributes))
    except (ValueError, TypeError, LookupError, OverflowError):
        raise node.refusal("has inputs or attributes that do not fit it", "Export the model again.") from None


def _attribute(attribute: onnx.AttributeProto, folder: Path | None) -> Any:
    value = onnx.helper.get_attribute_value(attribute)
    return loading.to_array(value, folder) if isinstance(value, onnx.TensorProto) else value


def _look_up(name: str, values: dict[str, Value]) -> Value:
    if name not in values:
        raise XlnnError(f"it uses {name!r}, which has no values in the file. Export the model again, with its weights.")
    return values[name]

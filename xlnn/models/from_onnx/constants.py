"""Computes the nodes that do not depend on the inputs, such as a Transpose of the weights."""

from collections.abc import Callable
from math import prod

import numpy as np
from onnx.helper import tensor_dtype_to_np_dtype

from xlnn.columns import Array
from xlnn.models.chain import check_size
from xlnn.models.from_onnx.tensors import Node

ARITHMETIC: dict[str, Callable[..., Array]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": np.divide,
    "Sqrt": np.sqrt,
    "Reciprocal": np.reciprocal,
}
FOLDED = {*ARITHMETIC, "Cast", "Concat", "Constant", "Gather", "Slice", "Transpose"}


def fold(node: Node) -> Array:
    if any(not isinstance(value, np.ndarray) for value in node.inputs):
        raise node.refusal("is supported on constants only, not on a layer's values")
    values = [node.constant(position) for position in range(len(node.inputs))]
    match node.operator:
        case "Constant":
            (value,) = (value for value in node.attributes.values() if value is not None)
            return np.asarray(value)
        case "Cast":
            return values[0].astype(tensor_dtype_to_np_dtype(node.attributes["to"]))
        case "Slice":
            if values[0].ndim != 1:
                raise node.refusal("is supported on a list of sizes only")
            step = values[4].item() if node.has(4) else 1
            return values[0][values[1].item() : values[2].item() : step]
        case "Transpose":
            return values[0].transpose(node.attributes["perm"])
        case "Concat":
            check_size(sum(part.size for part in values))
            return np.concatenate(values, node.attributes["axis"])
        case "Gather":
            check_size(values[0].size * values[1].size)
            return np.asarray(values[0].take(values[1], node.attributes["axis"]))
    check_size(prod(np.broadcast_shapes(*(part.shape for part in values))))
    # The cast makes a division of integers truncate, as ONNX's does.
    return np.asarray(ARITHMETIC[node.operator](*values)).astype(values[0].dtype)

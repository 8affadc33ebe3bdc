"""The operators that make constants, such as the sizes that a Reshape is given."""

from math import ceil, prod

import numpy as np

from xlnn.columns import Array
from xlnn.models.chain import check_size
from xlnn.models.from_onnx.tensors import Node, shape_of


def constant(node: Node) -> Array:
    (value,) = (value for value in node.attributes.values() if value is not None)
    return np.asarray(value)


def shape(node: Node) -> Array:
    return np.array(shape_of(node.inputs[0])[node.attributes["start"] : node.attributes["end"]], np.int64)


def size(node: Node) -> Array:
    return np.array(prod(shape_of(node.inputs[0])), np.int64)


def constant_of_shape(node: Node) -> Array:
    sizes, value = node.constant(0).tolist(), node.attributes["value"]
    check_size(prod(sizes))
    return np.full(sizes, np.float32(0) if value is None else value.reshape(()))


def range_(node: Node) -> Array:
    start, limit, step = (node.constant(position).item() for position in range(3))
    check_size(ceil((limit - start) / step))
    return np.arange(start, limit, step, dtype=node.constant(0).dtype)


def non_zero(node: Node) -> Array:
    """Before opset 11, PyTorch counts with this in place of Range."""
    return np.array(np.nonzero(node.constant(0)), np.int64)

"""The operators that change a tensor's shape or type and leave its values, and their order, alone."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np
from onnx import TensorProto

from xlnn.columns import Array
from xlnn.models.chain import Chain
from xlnn.models.from_onnx.tensors import Node, Readout, Signal, Value

FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)
INTEGERS = (TensorProto.INT32, TensorProto.INT64)


def identity(node: Node) -> Value:
    value = node.inputs[0]
    return value if isinstance(value, Signal | Readout) else node.constant(0)


def cast(node: Node) -> Value:
    value, to = node.inputs[0], node.attributes["to"]
    if isinstance(value, Signal) and to in FLOATS:
        return value
    if isinstance(value, Readout) and value.kind in ("index", "label", "flags"):
        are_integers = all(isinstance(label, float) and label.is_integer() for label in value.classes or [])
        if to in (INTEGERS + FLOATS if are_integers else (TensorProto.STRING,)):
            return value
    raise node.refusal(f"rounds its values to {TensorProto.DataType.Name(to)}", "Export the model without that cast.")


def shape_of(node: Node) -> Array:
    value = node.inputs[0]
    shape = value.shape if isinstance(value, Signal) else node.constant(0).shape
    return np.array(shape[node.attributes["start"] : node.attributes["end"]], np.int64)


def reshape(node: Node) -> Value:
    """Reshape, Flatten, Squeeze and Unsqueeze. The operators that follow check that a row is still in one piece."""
    value = node.inputs[0]
    if isinstance(value, Readout):
        if value.kind in ("index", "label", "one_class"):
            return value
        value = node.signal()
    if isinstance(value, Signal):
        return replace(value, shape=_new_shape(node, value.shape))
    return node.constant(0).reshape(_new_shape(node, node.constant(0).shape))


def join_inputs(node: Node) -> Signal:
    """skl2onnx makes each column of a data frame an input of its own, and puts them side by side."""
    signals = [node.signal(position) for position in range(len(node.inputs))]
    names = tuple(name for signal in signals for name in signal.inputs)
    untouched = all(signal.chain.same_as(Chain.start(signal.chain.width)) for signal in signals)
    if not untouched or len(set(names)) < len(names):
        raise node.refusal("joins two branches, which is not supported")
    widths, rows = [signal.chain.width for signal in signals], signals[0].shape[0]
    side_by_side = (
        node.attributes.get("axis", 1) in (1, -1) and node.attributes.get("inputdimensions", widths) == widths
    )
    if not side_by_side or [signal.shape for signal in signals] != [(rows, width) for width in widths]:
        raise node.refusal("does not put its inputs side by side")
    return Signal(Chain.start(sum(widths)), (rows, sum(widths)), names)


def _new_shape(node: Node, shape: tuple[int, ...]) -> tuple[int, ...]:
    stand_in = np.broadcast_to(False, shape)  # takes no memory, and lets NumPy check the sizes
    given: Any = node.constant(1).tolist() if node.has(1) else node.attributes.get("axes")
    match node.operator:
        case "Flatten":
            axis = node.attributes["axis"]
            return prod(shape[:axis]), prod(shape[axis:])
        case "Squeeze":
            return stand_in.squeeze(None if given is None else tuple(given)).shape
        case "Unsqueeze":
            return np.expand_dims(stand_in, given).shape
    sizes = [shape[axis] if size == 0 and not node.attributes["allowzero"] else size for axis, size in enumerate(given)]
    try:
        return stand_in.reshape(sizes).shape
    except ValueError:
        raise node.refusal(f"asks for the shape {given}, which does not fit every number of rows") from None

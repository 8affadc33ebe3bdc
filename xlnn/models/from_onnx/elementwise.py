"""The operators that work number by number. Each gives a constant, a scaling, an activation, a skip or a term."""

from collections.abc import Callable
from functools import reduce
from math import erf, erfc, prod
from typing import Any

import numpy as np
from onnx import TensorProto
from onnx.helper import tensor_dtype_to_np_dtype

from xlnn.columns import Array
from xlnn.errors import XlnnError
from xlnn.models.chain import check_size
from xlnn.models.from_onnx import layout, moves, skips, terms
from xlnn.models.from_onnx.recognise import recognised
from xlnn.models.from_onnx.tensors import BRANCHES, Node, Readout, Signal, Term, Value, shape_of
from xlnn.nn.activations import NEGATIVE_SLOPE
from xlnn.reference.activations import ACTIVATIONS

FLOATS = (TensorProto.FLOAT, TensorProto.DOUBLE)
INTEGERS = (TensorProto.INT32, TensorProto.INT64)


def _divide(a: Array, b: Array) -> Array:
    return np.trunc(a / b).astype(a.dtype) if np.result_type(a, b).kind in "iu" else a / b


FUNCTIONS: dict[str, Callable[..., Any]] = {
    "Add": np.add,
    "Sub": np.subtract,
    "Mul": np.multiply,
    "Div": _divide,
    "Neg": np.negative,
    "Sum": lambda *values: reduce(np.add, values),
    "Max": lambda *values: reduce(np.maximum, values),
    "Min": lambda *values: reduce(np.minimum, values),
    "Pow": lambda a, b: np.power(a, b).astype(a.dtype),
    "Sqrt": np.sqrt,
    "Reciprocal": np.reciprocal,
    "Abs": np.abs,
    "Floor": np.floor,
    "Ceil": np.ceil,
    "Exp": np.exp,
    "Log": np.log,
    "Sin": np.sin,
    "Cos": np.cos,
    "Erf": np.vectorize(erf, otypes=[float]),
    "Erfc": np.vectorize(erfc, otypes=[float]),  # not in the standard, but tf2onnx writes it for GELU
    "PRelu": lambda x, slope: np.where(x < 0, slope * x, x),
    "Equal": np.equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Not": np.logical_not,
    "And": np.logical_and,
    "Or": np.logical_or,
}
CAUSES = {
    "Div": "divides by a layer's values",
    "Greater": "is a comparison, which is supported only within an activation, as the threshold of a softplus is",
    "Equal": "is a comparison, as in a mask such as Keras's mask_zero, which is not supported",
    "PRelu": "has more than one slope",
}


def function(node: Node) -> Value:
    kinds = [type(value) for value in node.inputs]
    if node.operator in ("Add", "Sum") and kinds == [Signal, Signal]:
        pair = node.signal(0), node.signal(1)
        total = skips.skip(*pair) or _applied(node, np.add)
        return total if isinstance(total, Signal) else skips.projected_skip(*pair) or total
    if node.operator == "Neg" and kinds == [Signal]:
        step = node.signal().step
        return Signal(step.then("multiply", -np.ones(step.width)), node.signal().cells)
    is_scaling = node.operator in ("Add", "Sub", "Mul", "Div") and set(kinds) == {Signal, np.ndarray}
    if is_scaling and (scaled := _scaling(node)):
        return scaled
    return _applied(node, FUNCTIONS[node.operator])


def activation(node: Node) -> Value:
    name, slope = {"LeakyRelu": "leaky_relu", "Swish": "silu"}.get(node.operator, node.operator.lower()), NEGATIVE_SLOPE
    if name == "leaky_relu":
        slope = node.typed("alpha")
    if not np.isfinite(slope) or (name in ("elu", "silu") and node.attributes["alpha"] != 1):
        raise node.refusal(f"has alpha={node.typed('alpha'):g}", "Use the usual alpha.")
    if name == "gelu":
        name = {b"none": "gelu", b"tanh": "gelu_tanh"}[node.attributes["approximate"]]
    if isinstance(node.inputs[0], Signal):
        return Signal(node.signal().step.activated(name, slope), node.signal().cells)
    return _applied(node, lambda values: ACTIVATIONS[name][0](values, slope))


def clip(node: Node) -> Value:
    low, high = (node.constant(at) if node.has(at) else node.attributes[key] for at, key in ((1, "min"), (2, "max")))
    refusal = node.refusal(f"keeps values from {low} to {high}, which is not a supported activation", "Use ReLU.")
    return _applied(node, lambda values, *_: np.clip(values, low, high).astype(values.dtype), refusal)


def modulo(node: Node) -> Value:
    return _applied(node, np.fmod if node.attributes["fmod"] else np.mod)


def where(node: Node) -> Value:
    if isinstance(test := node.inputs[0], np.ndarray) and (test.all() or not test.any()):
        sizes = np.broadcast_shapes(*map(shape_of, node.inputs))
        return moves.moved(node, lambda array: np.broadcast_to(array, sizes), 1 if test.all() else 2)
    return _applied(node, np.where)


def cast(node: Node) -> Value:
    value, to = node.inputs[0], node.attributes["to"]
    refusal = node.refusal(f"rounds its values to {TensorProto.DataType.Name(to)}", "Export it without that cast.")
    if isinstance(value, Readout):
        are_integers = all(isinstance(label, float) and label.is_integer() for label in value.classes or [])
        allowed = INTEGERS + FLOATS if are_integers else (TensorProto.STRING,)
        if value.kind in ("index", "label", "flags") and to in allowed:
            return value
        raise refusal
    if isinstance(value, np.ndarray):
        return value.astype(tensor_dtype_to_np_dtype(to))
    if to in FLOATS:
        return moves.identity(node)
    if to not in (*INTEGERS, TensorProto.BOOL):
        raise refusal
    rounded: Any = np.trunc if to in INTEGERS else np.bool_
    return terms.build(node, lambda values: rounded(values.astype(float)), refusal)


def cast_like(node: Node) -> Value:
    like = node.inputs[1]
    if isinstance(node.inputs[0], np.ndarray):
        return node.constant(0).astype(like.dtype if isinstance(like, np.ndarray) else float)
    if isinstance(like, np.ndarray):
        node.weights(1)
    return moves.identity(node)


def _applied(node: Node, compute: Callable[..., Any], refusal: XlnnError | None = None) -> Value:
    given = [value for value in node.inputs if value is not None]
    if all(isinstance(value, np.ndarray) for value in given):
        check_size(prod(np.broadcast_shapes(*map(shape_of, given))))
        return np.asarray(compute(*given))
    return recognised(node, terms.build(node, compute, refusal or _refusal(node)))


def _refusal(node: Node) -> XlnnError:
    if sum(isinstance(value, Signal | Term) for value in node.inputs) < 2:
        return node.refusal(CAUSES.get(node.operator, "is not part of an activation or a norm that is supported"))
    if node.operator == "Add":
        fix = "A shortcut may hold only a dense layer, or a convolution of size 1 with no stride."
        return node.refusal(BRANCHES, fix)
    return node.refusal(f"{BRANCHES}, or is part of an activation that is not")


def _scaling(node: Node) -> Signal | None:
    """Add, Sub, Mul and Div, with a constant on either side."""
    constant_first = not isinstance(node.inputs[0], Signal)
    signal, constant = node.signal(int(constant_first)), node.constant(int(not constant_first))
    if constant.dtype.kind in "iu" and node.operator == "Div":
        raise node.refusal("divides whole numbers", "Cast the input to float32 first.")
    if constant.dtype.kind not in "iu":
        constant = node.weights(int(not constant_first))
    signal = layout.flattened_if_a_row(signal) if constant.size > 1 else signal
    values, step = layout.per_value(node, signal, constant), signal.step
    match node.operator, constant_first:
        case "Add", _:
            step = step.then("add", values)
        case "Mul", _:
            step = step.then("multiply", values)
        case "Sub", False:
            step = step.then("add", -values)
        case "Sub", True:
            step = step.then("multiply", -np.ones_like(values)).then("add", values)
        case "Div", False:
            step = step.then("divide", values)
        case _:
            return None
    return Signal(step, signal.cells.reshape(np.broadcast_shapes(signal.cells.shape, constant.shape)))

"""The operators that work on a row of channels: dense layers, norms and softmax."""

from dataclasses import replace
from math import prod

import numpy as np

from xlnn.columns import Array
from xlnn.models.chain import check_size
from xlnn.models.from_onnx import layout, moves, terms
from xlnn.models.from_onnx.cuts import spread
from xlnn.models.from_onnx.tensors import Node, Signal, Term, Value, shape_of
from xlnn.nn.layers.layer_norm import LayerNorm
from xlnn.nn.shapes import IMAGE, channels


def dense(node: Node) -> Value:
    """MatMul, and Gemm: alpha·x·W + beta·b."""
    x = node.inputs[0]
    if node.attributes.get("transA"):
        raise node.refusal("has transA=1, which mixes the rows")
    if not isinstance(node.inputs[1], np.ndarray):
        if isinstance(x, np.ndarray):
            node.signal()
        raise node.refusal("multiplies two computed tensors, as attention does, which is not supported")
    W, sizes = node.weights(1), shape_of(x)
    if W.ndim < 2 or prod(W.shape[:-2]) != 1 or W.ndim > max(len(sizes), 2):
        raise node.refusal(f"has weights of shape {list(W.shape)}, which are not one matrix")
    W = W.reshape(W.shape[-2:])
    W = (W.T if node.attributes.get("transB") else W) * node.attributes.get("alpha", 1)
    b = node.weights(2) * node.attributes["beta"] if node.has(2) else None
    if len(W) != sizes[-1] or not W.size:
        if isinstance(x, Signal):
            x.step.folded().dense(W)  # which names the layer, if the fault is in its size
        raise ValueError
    if isinstance(x, np.ndarray):
        check_size(prod(sizes[:-1]) * W.shape[1])
        return x @ W + (0 if b is None else b)
    if b is not None:
        rows = np.broadcast_to(b, (sizes[0], W.shape[1]))
        if not np.array_equal(rows, np.broadcast_to(rows[0], rows.shape), equal_nan=True):
            raise node.refusal(f"has a constant of shape {list(b.shape)}, which is not one value for each unit")
        b = rows[0].copy()
    if isinstance(x, Term):
        operands = replace(node, inputs=[x, W, np.zeros(W.shape[1]) if b is None else b])
        return terms.build(operands, _weighted_sums, x.refusal, np.broadcast_to(0, (*sizes[:-1], W.shape[1])))
    return _dense_layer(node, W, b)


def scaler(node: Node) -> Signal:
    """(x − offset) × scale: unlike scikit-learn's, this scale is 1/σ."""
    signal = node.signal()
    offset, scale = (layout.per_value(node, signal, np.array(node.attributes[k], float)) for k in ("offset", "scale"))
    return replace(signal, step=signal.step.then("add", -offset).then("multiply", scale))


def batch_normalization(node: Node) -> Signal:
    signal = layout.flattened_if_a_row(node.signal())
    _refuse_training(node, bool(node.attributes["training_mode"]) or node.outputs > 1)  # as older opsets mark it
    along = (-1,) + (1,) * (signal.cells.ndim - 2) if node.attributes["spatial"] else signal.cells.shape[1:]
    gamma, beta, mean, variance = (layout.per_value(node, signal, node.weights(i).reshape(along)) for i in (1, 2, 3, 4))
    normed = signal.step.then("add", -mean).then("divide", np.sqrt(variance + node.attributes["epsilon"]))
    return replace(signal, step=normed.then("multiply", gamma).then("add", beta))


def layer_normalization(node: Node) -> Signal:
    signal, axis, epsilon = node.signal(), node.attributes["axis"], node.typed("epsilon")
    rows = layout.rows_of(signal.step, signal.cells.reshape(*signal.cells.shape[:axis], -1))
    if not (rows and rows.has_every_channel) or len(rows.step.shape) == IMAGE:
        raise node.refusal("does not run over the features of a row or of a position")
    if not 0 < epsilon < np.inf:
        raise node.refusal(f"has epsilon={epsilon:g}", "Use a small one above 0.")
    count = len(rows.channels)
    step = rows.step.then("layer", LayerNorm(epsilon=epsilon, gain=np.ones(count), shift=np.zeros(count)))
    step = step.then("multiply", layout.per_value(node, Signal(step, signal.cells), node.weights(1)))
    if node.has(2):
        step = step.then("add", layout.per_value(node, Signal(step, signal.cells), node.weights(2)))
    return Signal(step, signal.cells)


def dropout(node: Node) -> Value:
    _refuse_training(node, node.has(2) and bool(node.constant(2)))
    return moves.identity(node)


def softmax(node: Node) -> Signal:
    signal, axis = node.signal(), node.attributes["axis"]
    if node.opset < 13:  # older opsets take it over this axis and all later ones together
        axis = 1 if axis is None else axis
        cells = signal.cells.reshape(*signal.cells.shape[:axis], -1)
    else:
        axis = -1 if axis is None else axis
        cells = np.moveaxis(signal.cells, axis, -1)
    rows = layout.rows_of(signal.step, cells)
    if not (rows and rows.has_every_channel) or len(rows.step.shape) == IMAGE:
        raise node.refusal(f"runs over axis {axis}, not over each row's outputs", "Take it over the last axis.")
    return replace(signal, step=rows.step.activated("softmax" if node.operator == "Softmax" else "log_softmax"))


def _dense_layer(node: Node, W: Array, b: Array | None) -> Signal:
    """A flatten in another order than the workbook's, as Keras has it, only reorders the rows of W."""
    signal = node.signal()
    rows = layout.rows_of(signal.step, signal.cells)
    if rows is None:
        raise node.refusal("works neither on a flat row nor on the features of each position", "Flatten before it.")
    step = rows.step.mixed(spread(W, rows.channels, channels(rows.step.shape)), b)
    return Signal(step, step.cells_at(rows.places))


def _weighted_sums(x: Array, W: Array, b: Array) -> Array:
    return x @ W + b


def _refuse_training(node: Node, training: bool) -> None:
    if training:
        raise node.refusal("is in training mode", "Call model.eval() before exporting.")

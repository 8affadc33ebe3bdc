"""The operators that compute: layers, scaling and activations."""

from dataclasses import replace
from math import prod

import numpy as np

from xlnn.models.from_onnx.tensors import Node, Readout, Signal

# PyTorch's softplus returns x itself above this, where the two differ by 2e-9.
SOFTPLUS_THRESHOLD = 20


def dense(node: Node) -> Signal:
    """MatMul, and Gemm: alpha·x·W + beta·b."""
    signal, W = node.signal(), node.weights(1)
    if node.attributes.get("transA"):
        raise node.refusal("has transA=1, which mixes the rows")
    if W.ndim != 2 or not signal.row_lies_along(-1):
        raise node.refusal("works on a sequence or an image, not on a flat row", "Flatten the input before it.")
    W = (W.T if node.attributes.get("transB") else W) * node.attributes.get("alpha", 1)
    result = replace(signal, chain=signal.chain.dense(W), shape=(*signal.shape[:-1], W.shape[1]))
    if not node.has(2):
        return result
    b = node.per_unit(node.weights(2) * node.attributes["beta"], result)
    return replace(result, chain=signal.chain.dense(W, b))


def elementwise(node: Node) -> Signal:
    """Add, Sub, Mul and Div, with a constant on either side."""
    constant_first = not isinstance(node.inputs[0], Signal)
    signal, constant = node.signal(int(constant_first)), node.weights(int(not constant_first))
    values, chain = node.per_unit(constant, signal), signal.chain
    match node.operator, constant_first:
        case "Add", _:
            chain = chain.add(values)
        case "Mul", _:
            chain = chain.multiply(values)
        case "Sub", False:
            chain = chain.add(-values)
        case "Sub", True:
            chain = chain.multiply(-np.ones_like(values)).add(values)
        case "Div", False:
            chain = chain.divide(values)
        case _:
            raise node.refusal("divides by a layer's values")
    return replace(signal, chain=chain, shape=(1,) * (constant.ndim - len(signal.shape)) + signal.shape)


def scaler(node: Node) -> Signal:
    """(x − offset) × scale: unlike scikit-learn's, this scale is 1/σ."""
    signal = node.signal()
    offset, scale = (node.per_unit(np.array(node.attributes[name], float), signal) for name in ("offset", "scale"))
    return replace(signal, chain=signal.chain.add(-offset).multiply(scale))


def batch_normalization(node: Node) -> Signal:
    signal = node.signal()
    _refuse_training(node, bool(node.attributes["training_mode"]))
    channels = (-1,) + (1,) * (len(signal.shape) - 2)
    gamma, beta, mean, variance = (node.per_unit(node.weights(i).reshape(channels), signal) for i in (1, 2, 3, 4))
    deviation = np.sqrt(variance + node.attributes["epsilon"])
    return replace(signal, chain=signal.chain.add(-mean).divide(deviation).multiply(gamma).add(beta))


def dropout(node: Node) -> Signal:
    _refuse_training(node, node.has(2) and bool(node.constant(2)))
    return node.signal()


def activation(node: Node) -> Signal:
    signal = node.signal()
    return replace(signal, chain=signal.chain.activate(node.operator.lower()))


def leaky_relu(node: Node) -> Signal:
    signal = node.signal()
    slope = float(str(np.float32(node.attributes["alpha"])))  # the 0.2 that was typed, not 0.200000003
    if not np.isfinite(slope):
        raise node.refusal(f"has alpha={slope}")
    return replace(signal, chain=signal.chain.activate("leaky_relu", slope))


def softmax(node: Node) -> Signal:
    signal, axis = node.signal(), node.attributes["axis"]
    if node.opset < 13:  # older opsets take it over this axis and all later ones together
        axis = 1 if axis is None else axis
        over_row = prod(signal.shape[axis:]) == signal.chain.width
    else:
        axis = -1 if axis is None else axis
        over_row = signal.row_lies_along(axis)
    if not over_row:
        raise node.refusal(f"runs over axis {axis}, not over each row's outputs", "Take it over the last axis.")
    return replace(signal, chain=signal.chain.activate("softmax" if node.operator == "Softmax" else "log_softmax"))


def greater(node: Node) -> Readout:
    """PyTorch writes softplus as Where(Greater(x, 20), x, Softplus(x))."""
    if not (node.weights(1) >= SOFTPLUS_THRESHOLD).all():
        raise node.refusal(f"is supported only as the threshold of a softplus, at {SOFTPLUS_THRESHOLD} or more")
    return Readout("softplus_guard", node.signal())


def where(node: Node) -> Signal:
    match node.inputs:
        case [Readout("softplus_guard", tested), Signal() as x, Signal() as result] if (
            tested is x and result.shape == x.shape and result.chain.same_as(x.chain.activate("softplus"))
        ):
            return result
    raise node.refusal("is supported only as part of a softplus with beta=1")


def _refuse_training(node: Node, training: bool) -> None:
    if training:
        raise node.refusal("is in training mode", "Call model.eval() before exporting.")

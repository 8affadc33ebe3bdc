"""The operators RNN, LSTM and GRU."""

from typing import Any

import numpy as np
from msgspec import structs

from xlnn.columns import Array
from xlnn.models.from_onnx import layout
from xlnn.models.from_onnx.tensors import Node, Signal, Unsupported, Value
from xlnn.nn.layers import layer_types

PYTORCH_GATES = {"rnn": "h", "lstm": "ifgo", "gru": "rzn"}
ONNX_GATES = {"rnn": "h", "lstm": "iofg", "gru": "zrn"}
USUAL_ACTIVATIONS = {"rnn": ["tanh"], "lstm": ["sigmoid", "tanh", "tanh"], "gru": ["sigmoid", "tanh"]}


def recurrent_layer(kind: str, gates: str, W_x: Array, W_h: Array, b_x: Array, b_h: Array, activation: str) -> Any:
    """From parameters whose columns have the gates in the order of `gates`."""
    units = len(W_h)
    columns = np.concatenate([gates.index(gate) * units + np.arange(units) for gate in PYTORCH_GATES[kind]])
    biases = {"b": b_x[columns], "b_h": b_h[columns]} if kind == "gru" else {"b": (b_x + b_h)[columns]}
    keys: dict[str, Any] = {"units": units, "W_x": W_x[:, columns], "W_h": W_h[:, columns], **biases}
    if kind == "rnn":
        keys["activation"] = activation
    return layer_types()[kind](**keys)


def recurrent(node: Node) -> list[Value]:
    """Gives every state, the last state, and an LSTM's last cell state."""
    kind, signal, samples_first = node.operator.lower(), node.signal(), node.attributes["layout"] == 1
    cells = signal.cells if samples_first else signal.cells.swapaxes(0, 1)
    activation = _checked_activation(node, kind)
    if cells.shape[1] == 1 and len(cells) == signal.step.source.samples:
        layout.fold_input(signal.step, cells, cells.shape[1:])
        layout.fold_into_one_position(signal.step)
    layout.require_whole(node, signal.step, cells)
    (W_x,), (W_h,), (_, length, features) = node.weights(1), node.weights(2), cells.shape
    units = W_h.shape[1]
    width = len(ONNX_GATES[kind]) * units
    if W_x.shape != (width, features) or len(W_h) != width:
        raise ValueError
    if node.has(4) and (not isinstance(node.inputs[4], np.ndarray) or (node.constant(4) != length).any()):
        raise node.refusal("takes a length for each sequence", "Export it without packing or masking.")
    b_x, b_h = node.weights(3).reshape(2, width) if node.has(3) else np.zeros((2, width))
    states = {key: _first_state(node, at, units) for at, key in ((5, "h_0"), (6, "c_0")) if node.has(at)}
    layer = recurrent_layer(kind, ONNX_GATES[kind], W_x.T, W_h.T, b_x, b_h, activation)
    step = signal.step.then("layer", structs.replace(layer, **states))
    every = step.all_cells()[:, :, None]  # samples × positions × directions × units
    last = every[:, -1]
    if not samples_first:
        every, last = every.transpose(1, 2, 0, 3), last.swapaxes(0, 1)
    cell_state = Unsupported(last, node.refusal("hands on its cell state c", "Use its outputs or h_n alone."))
    return [Signal(step, every), Signal(step, last), cell_state]


def _checked_activation(node: Node, kind: str) -> str:
    """Refuses each setting that a workbook's cell does not have."""
    given, usual = node.attributes, USUAL_ACTIVATIONS[kind]
    if (direction := given["direction"].decode()) != "forward":
        raise node.refusal(f"is {direction}, and a workbook reads a sequence only forwards", "Use one direction.")
    names = [name.decode().lower() for name in given["activations"] or []][: len(usual)] or usual
    if names != usual and (kind != "rnn" or names[0] not in ("relu", "sigmoid")):
        raise node.refusal(f"has the activations {', '.join(names)}", f"Use the usual {', '.join(usual)}.")
    if given["clip"] is not None or given.get("input_forget"):
        raise node.refusal("clips its sums" if given["clip"] is not None else "couples its input and forget gates")
    if node.has(7) and node.weights(7).any():
        raise node.refusal("has peephole weights")
    if kind == "gru" and not given["linear_before_reset"]:
        raise node.refusal("resets the state before its weights (linear_before_reset=0)", "Use reset_after=True.")
    return names[0]


def _first_state(node: Node, position: int, units: int) -> Array | None:
    if not isinstance(node.inputs[position], np.ndarray):
        raise node.refusal("starts from a state that is computed or is an input", "Let it start from a constant.")
    rows = node.weights(position).reshape(-1, units)
    if (rows != rows[0]).any():
        raise node.refusal("starts each sample from a different state", "Let it start from zeros.")
    return rows[0] if rows.any() else None

"""Recognises a recurrent layer that was exported as the arithmetic of each time step, or as a Loop over that.

PyTorch's newer exporter does so with RNN, and Keras with most recurrent layers. The weights are
read off the last time step, and the layer that they make is then tried against the term's own values.
"""

from collections.abc import Iterator
from contextlib import suppress
from itertools import permutations
from typing import Any

import numpy as np
from msgspec import structs

from xlnn.columns import Array
from xlnn.models.from_onnx import layout, terms
from xlnn.models.from_onnx.recurrent import recurrent_layer
from xlnn.models.from_onnx.steps import Step, linear_map
from xlnn.models.from_onnx.tensors import Node, Signal, Term, shape_of
from xlnn.nn.recurrence import Recurrent
from xlnn.nn.shapes import FLAT, SEQUENCE
from xlnn.reference.activations import ACTIVATIONS

LONGEST_CELL = 12  # operators from a position's input to its state
CELLS = {"Tanh": "rnn", "Relu": "rnn", "Add": "gru", "Mul": "lstm"}  # by their last operator
GATES = {"rnn": "h", "gru": "rzn", "lstm": "ifog"}  # those with a sigmoid first


def last_state(term: Term) -> Signal | None:
    """The term as the last state of a recurrent layer, if it is that."""
    base = term.base
    if not base or term.age > LONGEST_CELL or term.operator not in CELLS:
        return None
    if len(base.shape) == FLAT and any(part.base is None for part in terms.parts(term)):  # a Loop that runs once
        layout.fold_into_one_position(base)
    if len(base.shape) != SEQUENCE or term.position != base.shape[0] - 1:
        return None
    trials = _trials(base)
    for layer in _candidates(term, base):
        if _is_state(term, -1, trials, [_states(layer, trial) for trial in trials]):
            return _state_at(base.then("layer", layer), -1, term)
    return None


def all_states(node: Node) -> Signal | None:
    """A Concat of the states up to the last, which is the only one that has been recognised."""
    *earlier, last = node.inputs
    if not (isinstance(last, Signal) and isinstance(last.step.detail, Recurrent) and last.step.parent):
        return None
    values = [value for value in earlier if isinstance(value, Signal | Term)]
    if all(isinstance(value, Signal) and isinstance(value.step.detail, Recurrent) for value in values):
        return None
    if len(values) < len(earlier) or len(values) >= last.step.shape[0]:
        return None
    trials, placed = _trials(last.step.parent), list(enumerate(values, -len(node.inputs)))
    states = [_states(last.step.detail, trial) for trial in trials]
    with suppress(terms.Opaque):
        if all(_is_state(value, position, trials, states) for position, value in placed):
            cells = [_state_at(last.step, position, value).cells for position, value in placed]
            return Signal(last.step, np.concatenate([*cells, last.cells], node.attributes["axis"]))
    return None


def _trials(base: Step) -> list[terms.Trial]:
    """Small sums keep a cell's memory alive, and large ones show a limit on its values."""
    random, size = np.random.default_rng(0), (base.source.samples, base.width)
    return [terms.Trial(base, random.normal(mean, spread, size)) for mean, spread in ((0, 1), (2, 1), (0, 10))]


def _is_state(value: Signal | Term, position: int, trials: list[terms.Trial], states: list[Array]) -> bool:
    pairs = ((trial[value].ravel(), each[:, position].ravel()) for trial, each in zip(trials, states, strict=True))
    return all(found.size == state.size and np.allclose(found, state, 1e-6, 1e-6) for found, state in pairs)


def _state_at(step: Step, position: int, like: Signal | Term) -> Signal:
    return Signal(step, step.all_cells()[:, position].reshape(like.cells.shape))


def _candidates(term: Term, base: Step) -> Iterator[Any]:
    """The gates that take a sigmoid are told apart only by trying each order."""
    kind, parts, units = CELLS[term.operator], terms.parts(term), term.cells.shape[-1]
    latest = [part for part in parts if part.position == term.position]
    sigmoids = [part for part in latest if part.operator == "Sigmoid"]
    candidate = term if kind == "rnn" else next((part for part in latest if part.operator == "Tanh"), None)
    if candidate is None or len(sigmoids) != len(GATES[kind]) - 1:
        return
    for order in permutations(sigmoids):
        sums = np.hstack([_sums(gate.operands[0], base, units) for gate in (*order, candidate)])
        if sums.shape[1] != units * len(GATES[kind]):
            return
        W_x, W_h, (b_x, b_h) = np.vsplit(sums, [base.shape[-1], -2])
        yield (layer := recurrent_layer(kind, GATES[kind], W_x, W_h, b_x, b_h, term.operator.lower()))
    if kind == "rnn":  # the exporter works h_0·W_h out, and any first state that gives the same will do
        signals = [value for part in parts for value in part.operands if isinstance(value, Signal)]
        first = next((step for step in signals[0].step.since(base) if step.kind == "activate"), None)
        if first and first.parent and (start := linear_map(base, first.parent)) and len(start[1]) == units:
            yield structs.replace(layer, h_0=np.linalg.lstsq(layer.W_h.T, start[1] - layer.b, rcond=None)[0])


def _sums(value: Array | Signal | Term, base: Step, units: int, depth: int = 0) -> Array:
    """What a gate adds up at the last position, as the rows of W_x, of W_h, of a bias and of a GRU's second bias."""
    width, features = (shape_of(value) or (1,))[-1], base.shape[-1]
    sums = np.zeros((features + units + 2, width))
    if isinstance(value, np.ndarray):
        sums[-2] = value.reshape(-1, width)[0]
    elif isinstance(value, Signal):  # with two positions, the first state and its product were taken for layers
        state = next((step for step in value.step.since(base) if step.kind == "activate"), None)
        linear, columns = (
            linear_map(state or base, value.step),
            value.step.channel_of(value.cells).reshape(-1, width)[0],
        )
        if linear is None or (state and len(linear[0]) != units):
            raise terms.Opaque
        sums[slice(features, -2) if state else slice(features)], sums[-2] = linear[0][:, columns], linear[1][columns]
    elif value.operator in ("MatMul", "Gemm") and shape_of(value.operands[1])[0] == units:
        sums[features:-2], sums[-2] = (operand for operand in value.operands if isinstance(operand, np.ndarray))
    elif depth > LONGEST_CELL or not (value.is_move or value.operator in ("Add", "Mul")):
        raise terms.Opaque
    elif value.is_move:
        before = shape_of(value.operands[0])
        columns = value.compute(np.broadcast_to(np.arange(before[-1]), before)).reshape(-1, width)[0]
        sums += _sums(value.operands[0], base, units, depth + 1)[:, columns]
    else:
        for operand in (each for each in value.operands if getattr(each, "operator", "") != "Sigmoid"):
            sums += _sums(operand, base, units, depth + 1)
        if value.operator == "Mul":  # by a GRU's reset gate
            sums[[-2, -1]] = sums[[-1, -2]]
    return sums


def _states(layer: Any, trial: terms.Trial) -> Array:
    """h at each position, as samples × positions × units."""
    sigmoid, base = ACTIVATIONS["sigmoid"][0], trial.base
    inputs = trial[Signal(base, base.all_cells())] @ layer.W_x + layer.b
    c = np.zeros((len(inputs), layer.units))
    h, states = c if layer.h_0 is None else c + layer.h_0, []
    for x in inputs.swapaxes(0, 1):
        if layer.type == "rnn":
            h = ACTIVATIONS[layer.activation][0](x + h @ layer.W_h, 0)
        elif layer.type == "lstm":
            i, f, g, o = np.hsplit(x + h @ layer.W_h, 4)
            c = sigmoid(f, 0) * c + sigmoid(i, 0) * np.tanh(g)
            h = sigmoid(o, 0) * np.tanh(c)
        else:
            (x_r, x_z, x_n), (h_r, h_z, h_n) = np.hsplit(x, 3), np.hsplit(h @ layer.W_h + layer.b_h, 3)
            z = sigmoid(x_z + h_z, 0)
            h = (1 - z) * np.tanh(x_n + sigmoid(x_r + h_r, 0) * h_n) + z * h
        states.append(h)
    return np.stack(states, 1)

"""The recurrent layers: one walk along time, and a cell for each type.

A cell takes x·W_x + b, h·W_h and the state. It returns the next state, and its way back: from ∂J/∂ that state to
∂J/∂ its two sums, and ∂J/∂ the state before other than through W_h.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from xlnn.reference.activations import Array, sigmoid
from xlnn.reference.walk import Backward, Observer, Walk, column_sums, folded, rule, transposed, unfolded

State = tuple[Any, ...]
Cell = tuple[State, Callable[..., tuple[Array, Array, State]]]


def _along_time(
    cell: Callable[..., Cell], layer: Any, x: Array, walk: Walk, label: str, tag: str
) -> tuple[Array, Backward]:
    given, length = walk.given, walk.shape[0]
    w_x, w_h, inputs = walk.weight(f"W_x_{label}"), walk.weight(f"W_h_{label}"), unfolded(x, walk.shape)
    states, ways_back = [tuple(given[name] for letter in "hc" if (name := f"{letter}_0_{label}") in given)], []

    def seen(t: int, name: str, value: Array, has_kink: bool = False) -> Array:
        return walk.observe(f"{name}_{label}_t{t + 1}", value, has_kink=has_kink)

    for t in range(length):
        from_input = inputs[..., t, :] @ w_x + given[f"b_{label}"]
        state, way_back = cell(
            partial(seen, t), from_input, states[t][0] @ w_h + given.get(f"b_h_{label}", 0), *states[t]
        )
        states.append(state)
        ways_back.append(way_back)
    shape = walk.shape = (length, layer.units) if layer.output == "all" else (layer.units,)
    hidden = [state[0] for state in states]
    k, observed = walk.output(folded(np.stack(hidden[1:], axis=-2), 2) if layer.output == "all" else hidden[-1], tag)

    def backward(grad: Array) -> Array:
        outside = unfolded(observed(grad), (1, *shape)[-2:])
        later: State = (0,) * len(states[0])
        totals: dict[str, Array] = {}
        by_input = []
        for t in reversed(range(length)):
            own = outside[..., t - length, :] if layer.output == "all" or t == length - 1 else 0
            of_input, of_hidden, later = ways_back[t](seen(t, "G_hidden", own + later[0]), *later[1:])
            later = (later[0] + of_hidden @ transposed(w_h), *later[1:])
            shares = {
                "W_x": transposed(inputs[..., t, :]) @ of_input,
                "W_h": transposed(hidden[t] + 0 * hidden[-1]) @ of_hidden,  # the first state has only one row
                "b": column_sums(of_input),
                "b_h": column_sums(of_hidden),
            }
            for key in (key for key in shares if f"{key}_{label}" in given):
                totals[key] = totals.get(key, 0) + seen(t, f"share_{key}", shares[key])
            by_input.append(of_input @ transposed(w_x))
        for key, total in totals.items():
            walk.gradient(f"{key}_{label}", total)
        return walk.to_input(label, folded(np.stack(by_input[::-1], axis=-2), 2))

    return k, backward


@rule
def rnn(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    def cell(seen: Observer, from_input: Array, from_hidden: Array, _: Array) -> Cell:
        sums = seen("sums", from_input + from_hidden, has_kink=True)
        hidden = seen("hidden", walk.activated(layer, sums))

        def backward(by_hidden: Array) -> tuple[Array, Array, State]:
            by_sums = seen("G_sums", by_hidden * seen("slope", walk.slope(layer, sums, hidden)))
            return by_sums, by_sums, (0,)

        return (hidden,), backward

    return _along_time(cell, layer, x, walk, label, tag)


@rule
def lstm(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    def cell(seen: Observer, from_input: Array, from_hidden: Array, _: Array, before: Array) -> Cell:
        i, f, g, o = np.split(seen("sums", from_input + from_hidden), 4, axis=-1)
        i, f = seen("gate_i", sigmoid(i)), seen("gate_f", sigmoid(f))
        g, o = seen("gate_g", np.tanh(g)), seen("gate_o", sigmoid(o))
        memory = seen("cell", f * before + i * g)

        def backward(by_hidden: Array, by_memory: Array) -> tuple[Array, Array, State]:
            by_memory = seen("G_cell", by_memory + by_hidden * o * (1 - np.tanh(memory) ** 2))
            gates = [
                seen("G_gate_i", by_memory * g * (i - i**2)),
                seen("G_gate_f", by_memory * before * (f - f**2)),
                seen("G_gate_g", by_memory * i * (1 - g**2)),
                seen("G_gate_o", by_hidden * np.tanh(memory) * (o - o**2)),
            ]
            by_sums = seen("G_sums", np.concatenate(gates, axis=-1))
            return by_sums, by_sums, (0, by_memory * f)

        return (seen("hidden", o * np.tanh(memory)), memory), backward

    return _along_time(cell, layer, x, walk, label, tag)


@rule
def gru(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    def cell(seen: Observer, from_input: Array, from_hidden: Array, before: Array) -> Cell:
        x_r, x_z, x_n = np.split(seen("sums", from_input), 3, axis=-1)
        h_r, h_z, h_n = np.split(seen("state_sums", from_hidden), 3, axis=-1)
        r, z = seen("gate_r", sigmoid(x_r + h_r)), seen("gate_z", sigmoid(x_z + h_z))
        n = seen("gate_n", np.tanh(x_n + r * h_n))

        def backward(by_hidden: Array) -> tuple[Array, Array, State]:
            by_n = seen("G_gate_n", (by_hidden - by_hidden * z) * (1 - n**2))
            by_z = seen("G_gate_z", by_hidden * (before - n) * (z - z**2))
            by_r = seen("G_gate_r", by_n * h_n * (r - r**2))
            by_input = seen("G_sums", np.concatenate([by_r, by_z, by_n], axis=-1))
            return by_input, seen("G_state_sums", np.concatenate([by_r, by_z, by_n * r], axis=-1)), (by_hidden * z,)

        return (seen("hidden", n + z * (before - n)),), backward

    return _along_time(cell, layer, x, walk, label, tag)

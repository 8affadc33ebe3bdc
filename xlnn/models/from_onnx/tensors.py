"""What flows along a graph's edges while it is read: constants, signals and readouts."""

from dataclasses import dataclass
from math import prod
from typing import Any, Literal

import numpy as np

from xlnn.columns import Array, Label
from xlnn.errors import XlnnError
from xlnn.models.chain import Chain

ONLY_DENSE = "Export a plain stack of dense layers; docs/your-model.md lists what it may hold."


@dataclass(frozen=True)
class Signal:
    """Numbers computed from the inputs: `chain` applied to each row, laid out row after row in `shape`."""

    chain: Chain
    shape: tuple[int, ...]
    inputs: tuple[str, ...]  # the graph's inputs that make up a row, in order

    def row_lies_along(self, axis: int) -> bool:
        return self.shape[axis] == prod(self.shape[axis:]) == self.chain.width


@dataclass(frozen=True)
class Readout:
    """A result derived from a signal, such as the predicted class. No layer may follow it."""

    kind: Literal["probability_pair", "index", "label", "probability_map", "one_class", "flags", "softplus_guard"]
    signal: Signal
    classes: list[Label] | None = None


Value = Array | Signal | Readout


@dataclass(frozen=True)
class Node:
    """One operator with its inputs worked out, and its attributes with their defaults filled in."""

    operator: str
    name: str
    inputs: list[Value | None]
    attributes: dict[str, Any]
    opset: int

    def refusal(self, cause: str, fix: str = ONLY_DENSE) -> XlnnError:
        return XlnnError(f"the {self.operator} node {self.name!r} {cause}. {fix}")

    def has(self, position: int) -> bool:
        return position < len(self.inputs) and self.inputs[position] is not None

    def signal(self, position: int = 0) -> Signal:
        value = self.inputs[position]
        if not isinstance(value, Signal):
            raise self.refusal(f"does not take the previous layer's values as its input {position + 1}")
        return value

    def constant(self, position: int) -> Array:
        value = self.inputs[position]
        if isinstance(value, Signal | Readout):
            raise self.refusal("joins two branches, as in a skip connection, which is not supported")
        return np.asarray(value)

    def weights(self, position: int) -> Array:
        values = self.constant(position)
        if values.dtype not in (np.float32, np.float64):
            raise self.refusal(f"computes in {values.dtype}", "Export the model in float32 or float64.")
        return values.astype(float)

    def per_unit(self, values: Array, signal: Signal) -> Array:
        """The constant as ONNX would broadcast it over one row of the signal."""
        tails = (signal.shape[axis:] for axis in range(len(signal.shape) + 1))
        row = next((tail for tail in tails if prod(tail) == signal.chain.width), None)
        if row is not None:
            extra_axes = max(values.ndim - len(row), 0)
            sizes = zip(values.shape[::-1], row[::-1], strict=False)
            if prod(values.shape[:extra_axes]) == 1 and all(size in (1, wanted) for size, wanted in sizes):
                return np.broadcast_to(values.reshape(values.shape[extra_axes:]), row).ravel()
        raise self.refusal(f"has a constant of shape {list(values.shape)}, which is not one value for each unit")

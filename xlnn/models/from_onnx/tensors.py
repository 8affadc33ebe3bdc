"""What flows along a graph's edges while it is read: constants, signals, terms, bundles and readouts."""

from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal

import numpy as np

from xlnn.columns import Array, Label
from xlnn.errors import XlnnError
from xlnn.models.from_onnx.steps import Step

SEE_THE_LIST = "docs/your-model.md lists what a model may hold."
BRANCHES = "joins two branches in a way that is not supported"
PADDING = -1  # in place of a cell: a zero that a Pad put there


@dataclass(frozen=True, eq=False)
class Signal:
    """A tensor of one step's results. `cells` has the tensor's shape, and says which result lies at each index.

    So an operator that only moves values about, such as Transpose or Slice, is simply applied to the cells.
    """

    step: Step
    cells: Array


@dataclass(frozen=True, eq=False)
class Term:
    """Arithmetic on signals that is no layer so far. Later nodes may complete it, as x·sigmoid(x) is a SiLU."""

    operator: str
    compute: Callable[..., Array]
    operands: tuple["Array | Signal | Term", ...]
    cells: Array  # of its shape: those of the signal that each number goes with
    base: Step | None  # the last step that all its signals share
    refusal: XlnnError  # if it is never completed
    is_pointwise: bool = False  # each number is one and the same function of its own cell
    is_move: bool = False
    has_mean: bool = False
    position: int = -1  # the latest of a sequence that it reads
    age: int = 0  # how many operators have followed since it first read that position
    groups: Array | None = None  # of a mean: its signal's cells, with a row for each number that it gives
    serial: int = field(default_factory=count().__next__)


@dataclass(frozen=True, eq=False)
class Bundle:
    """Several steps' results in one tensor, such as h_n of stacked LSTMs. A later node must pick one of them out."""

    steps: tuple[Step, ...]
    cells: Array  # each is cell × len(steps) + the index of its step
    refusal: XlnnError


@dataclass(frozen=True)
class Readout:
    """A result derived from a signal, such as the predicted class. No layer may follow it."""

    kind: Literal["probability_pair", "index", "label", "probability_map", "one_class", "flags"]
    signal: Signal
    classes: list[Label] | None = None


@dataclass(frozen=True)
class Unsupported:
    """A node's further output that a workbook does not have, such as an LSTM's cell state. It may go unused."""

    cells: Array
    refusal: XlnnError


Value = Array | Signal | Term | Bundle | Readout | Unsupported


@dataclass(frozen=True)
class Node:
    """One operator with its inputs worked out, and its attributes with their defaults filled in."""

    operator: str
    name: str
    inputs: list[Value | None]
    attributes: dict[str, Any]
    opset: int
    outputs: int = 1

    def refusal(self, cause: str, fix: str = SEE_THE_LIST) -> XlnnError:
        return XlnnError(f"the {self.operator} node {self.name!r} {cause}. {fix}")

    def has(self, position: int) -> bool:
        return position < len(self.inputs) and self.inputs[position] is not None

    def signal(self, position: int = 0, padded: bool = False) -> Signal:
        value = self.inputs[position]
        if isinstance(value, Term | Bundle | Unsupported):
            raise value.refusal
        if not isinstance(value, Signal):
            raise self.refusal(f"does not take the previous layer's values as its input {position + 1}")
        if not padded and (value.cells == PADDING).any():
            raise self.refusal("follows a Pad, which is supported only before a convolution or a pool")
        return value

    def constant(self, position: int) -> Array:
        value = self.inputs[position]
        if isinstance(value, Signal | Term | Bundle | Readout | Unsupported):
            raise self.refusal(f"{BRANCHES}: its input {position + 1} must be a constant")
        return np.asarray(value)

    def weights(self, position: int) -> Array:
        values = self.constant(position)
        if values.dtype not in (np.float32, np.float64):
            raise self.refusal(f"computes in {values.dtype}", "Export the model in float32 or float64.")
        return values.astype(float)

    def integers(self, position: int, attribute: str) -> Any:
        """A list that newer opsets give as an input and older ones as an attribute, or None."""
        return self.constant(position).ravel().tolist() if self.has(position) else self.attributes.get(attribute)

    def typed(self, attribute: str) -> float:
        """The 0.2 that was typed, not 0.200000003."""
        return as_typed(self.attributes[attribute])


def as_typed(number: float) -> float:
    return float(str(np.float32(number)))


def shape_of(value: Value | None) -> tuple[int, ...]:
    if isinstance(value, Readout) or value is None:
        raise TypeError
    return value.shape if isinstance(value, np.ndarray) else value.cells.shape

"""Builds terms, and works them out for trial values, which is how they are recognised."""

from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from math import prod
from operator import attrgetter

import numpy as np

from xlnn.columns import Array
from xlnn.errors import XlnnError
from xlnn.models.from_onnx.layout import position_of
from xlnn.models.from_onnx.steps import SCALING, Step
from xlnn.models.from_onnx.tensors import BRANCHES, Node, Signal, Term, shape_of
from xlnn.reference.activations import ACTIVATIONS

SCALINGS = {"add": np.add, "multiply": np.multiply, "divide": np.divide}
UNKNOWN_CELL = (
    "is part of a recurrent cell, or of a join of positions, that is not supported",
    "Use a plain RNN, LSTM or GRU, forwards, with its usual activations, reset_after=True and a first state of zeros.",
)


class Opaque(Exception):
    """A term reads a layer that trials do not work out, so it is none of those that can be recognised."""


def build(node: Node, compute: Callable[..., Array], refusal: XlnnError, cells: Array | None = None) -> Term:
    """A term of the node's inputs. Without `cells`, it works number by number."""
    operands = tuple(
        value if isinstance(value, np.ndarray | Term) else node.signal(position)
        for position, value in enumerate(node.inputs)
        if value is not None
    )
    flowing = [value for value in operands if isinstance(value, Signal | Term)]
    earlier = [value for value in operands if isinstance(value, Term)]
    bases = [base for value in flowing if (base := value.step if isinstance(value, Signal) else value.base)]
    base = reduce(_shared, bases) if bases else None
    is_pointwise = cells is None
    if cells is None:
        sizes = np.broadcast_shapes(*map(shape_of, operands))
        largest = max(flowing, key=lambda value: np.unique(value.cells).size)  # not a mean, nor a multiple of one
        if prod(sizes) > max(base.source.samples * base.width if base else 0, *(v.cells.size for v in flowing)):
            raise node.refusal(BRANCHES if len(flowing) > 1 else "has a constant that is not one value for each unit")
        cells = np.broadcast_to(largest.cells, sizes)
        is_pointwise = all(_goes_with(value, cells) for value in operands)
    position = max(value.position if isinstance(value, Term) else _position(value) for value in flowing)
    age = max((term.age + 1 for term in earlier if term.position == position), default=0)
    if earlier:
        refusal = min(earlier, key=attrgetter("serial")).refusal
    if len({_position(value) if isinstance(value, Signal) else value.position for value in flowing}) > 1:
        refusal = node.refusal(*UNKNOWN_CELL) if position > 0 else refusal
    has_mean = any(term.has_mean for term in earlier)
    return Term(node.operator, compute, operands, cells, base, refusal, is_pointwise, False, has_mean, position, age)


def moved(node: Node, term: Term, move: Callable[[Array], Array]) -> Term:
    cells = np.asarray(move(term.cells))
    new = Term(node.operator, move, (term,), cells, term.base, term.refusal, term.is_pointwise, True, term.has_mean)
    return replace(new, position=term.position, age=term.age)


def unfolded_constant(node: Node, values: Array) -> Term:
    """A loop's first state. As a term it is not folded away, so the first time step looks like the others."""
    cells = np.zeros(values.shape, int)
    return Term("Identity", np.asarray, (values,), cells, None, node.refusal(*UNKNOWN_CELL))


def parts(term: Term) -> list[Term]:
    """The terms that it is made of, each after those that it reads, and itself last."""
    found, waiting = {term}, [term]
    while waiting:
        new = {value for value in waiting.pop().operands if isinstance(value, Term)} - found
        found |= new
        waiting += new
    return sorted(found, key=attrgetter("serial"))


class Trial:
    """The values of terms and signals, where the results of the step `base` are the given rows."""

    def __init__(self, base: Step, rows: Array) -> None:
        self.base = base
        self._known: dict[Step | Term, Array] = {base: rows}

    def __getitem__(self, value: Array | Signal | Term) -> Array:
        if isinstance(value, np.ndarray):
            return self._constant(value)
        if isinstance(value, Signal):
            return self._picked(self._results(value.step), value.cells)
        if value not in self._known:
            for term in (part for part in parts(value) if part not in self._known):
                self._known[term] = self._computed(term, [self[operand] for operand in term.operands])
        return self._known[value]

    def _results(self, last: Step) -> Array:
        if last.shared_with(self.base) is not self.base:
            raise Opaque
        rows = self._known[self.base]
        for step in last.since(self.base):
            if step not in self._known:
                self._known[step] = self._after(step, rows)
            rows = self._known[step]
        return rows

    def _after(self, step: Step, rows: Array) -> Array:
        if step.kind in SCALING:
            return SCALINGS[step.kind](rows, self._constant(step.detail))
        if step.is_elementwise:
            return ACTIVATIONS[step.detail[0]][0](rows, step.detail[1])
        if step.kind == "residual":
            return rows + self._results(step.detail)
        if step.layer_type != "dense":
            raise Opaque
        W, b = step.detail.W, step.detail.b
        return (rows.reshape(-1, len(W)) @ W + (0 if b is None else b)).reshape(len(rows), -1)

    def _constant(self, values: Array) -> Array:
        return values

    def _picked(self, rows: Array, cells: Array) -> Array:
        return rows.ravel()[cells]

    def _computed(self, term: Term, operands: list[Array]) -> Array:
        return term.compute(*operands)


class PointTrial(Trial):
    """For a pointwise term, whose shape does not matter: the rows are just numbers to try."""

    def _after(self, step: Step, rows: Array) -> Array:
        if not step.is_elementwise and step.kind != "residual":
            raise Opaque
        return super()._after(step, rows)

    def _constant(self, values: Array) -> Array:
        if (values != values.flat[0]).any():
            raise Opaque
        return values.flat[0]

    def _picked(self, rows: Array, cells: Array) -> Array:
        return rows

    def _computed(self, term: Term, operands: list[Array]) -> Array:
        return operands[0] if term.is_move else term.compute(*operands)


def _shared(one: Step, other: Step) -> Step:
    if shared := one.shared_with(other):
        return shared
    names = ", ".join(repr(step.source.names[0]) for step in (one, other))
    raise XlnnError(f"it computes with two inputs ({names}). Export a model with one.")


def _goes_with(value: Array | Signal | Term, cells: Array) -> bool:
    if isinstance(value, np.ndarray):
        return True
    return (isinstance(value, Signal) or value.is_pointwise) and np.array_equal(value.cells.ravel(), cells.ravel())


def _position(signal: Signal) -> int:
    position = position_of(signal)
    return -1 if position is None else position

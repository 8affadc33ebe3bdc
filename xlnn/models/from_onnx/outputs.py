"""Reads a graph's outputs as the results of one network."""

from typing import NamedTuple

import numpy as np

from xlnn.columns import Array, Label
from xlnn.errors import XlnnError
from xlnn.models.from_onnx import cuts, layout
from xlnn.models.from_onnx.steps import Step
from xlnn.models.from_onnx.tensors import (
    PADDING,
    SEE_THE_LIST,
    Bundle,
    Readout,
    Signal,
    Term,
    Unsupported,
    Value,
)
from xlnn.models.labels import as_labels
from xlnn.nn.layers.flatten import Flatten
from xlnn.nn.recurrence import Recurrent
from xlnn.nn.shapes import FLAT, SEQUENCE


class Ending(NamedTuple):
    step: Step  # the network's last
    classes: list[Label] | None
    signal: Signal  # the graph's tensor that holds its results
    cells: Array  # the step's cell at each index of that tensor


def read_outputs(outputs: dict[str, Value]) -> Ending:
    # A constant output, such as skl2onnx's list of classes, predicts nothing.
    results = {name: value for name, value in outputs.items() if not isinstance(value, np.ndarray)}
    if not results:
        raise XlnnError(f"none of its outputs depends on its input. {SEE_THE_LIST}")
    signals: dict[str, Signal] = {}
    for name, value in results.items():
        if isinstance(value, Term | Bundle | Unsupported):
            are_states = isinstance(value, Bundle) and all(isinstance(step.detail, Recurrent) for step in value.steps)
            if signals and (are_states or isinstance(value, Unsupported)):
                continue  # the last states that a recurrent model returns beside its prediction
            raise value.refusal
        signals[name] = value.signal if isinstance(value, Readout) else value
    first, signal = next(iter(signals.items()))
    for name, other in signals.items():
        if other.step is not signal.step and not _is_state_within(other, signal):
            raise XlnnError(f"its outputs {first!r} and {name!r} come from different branches. Export only one.")
    signal = max((other for other in signals.values() if other.step is signal.step), key=lambda s: s.cells.size)

    readouts = {value.kind: value for value in results.values() if isinstance(value, Readout)}
    has_numbers = any(isinstance(value, Signal) for value in results.values())
    if "flags" in readouts and not has_numbers:
        raise XlnnError("it ends in a comparison (Binarizer). Export the model without that step.")
    if readouts.keys() == {"one_class"} and not has_numbers:
        raise XlnnError("it ends in a Slice of its outputs. Export the model without that step.")
    named = (readouts[kind].classes for kind in ("label", "probability_map", "index") if kind in readouts)
    classes = next(named, as_labels((0, 1)) if "probability_pair" in readouts else None)
    step, cells = _last_step(first, signal)
    return Ending(step, classes, signal, cells)


def _is_state_within(state: Signal, prediction: Signal) -> bool:
    is_recurrent = isinstance(state.step.detail, Recurrent)
    return is_recurrent and state.step in prediction.step.path and layout.position_of(state) is not None


def _last_step(name: str, signal: Signal) -> tuple[Step, Array]:
    """A sequence or an image keeps the workbook's order. A flat output has the model's."""
    step, cells = signal.step, signal.cells
    order = None if (cells == PADDING).any() else layout.sample_order(step, cells)
    if order is None:
        raise XlnnError(f"its output {name!r} is padded, or does not hold the same values for each sample of a batch.")
    samples = cells // step.width
    if len(step.shape) == SEQUENCE and (position := layout.position_of(signal)) is not None:
        step, order = cuts.at_position(step, position), step.channel_of(order)
    elif len(step.shape) > FLAT and layout.is_permutation(order, step.width):
        if step.width not in cells.shape or step.shape[1:] == (1,):
            return step, cells
        step = step.then("layer", Flatten())
    if not np.array_equal(order, np.arange(step.width)):
        if step.kind == "activate" and not step.is_elementwise:
            raise XlnnError("it ends in a Slice of its outputs. Export the model without that step.")
        step = cuts.picking(step, order)
    new = np.empty(cells.size, int)
    new[np.argsort(samples, axis=None, kind="stable")] = np.arange(cells.size)
    return step, new.reshape(cells.shape)

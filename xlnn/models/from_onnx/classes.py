"""The operators that turn a classifier's outputs into classes."""

from dataclasses import replace

import numpy as np

from xlnn.columns import Array
from xlnn.models.from_onnx import layout
from xlnn.models.from_onnx.steps import Step
from xlnn.models.from_onnx.tensors import Node, Readout, Signal
from xlnn.models.labels import as_labels
from xlnn.nn.shapes import IMAGE


def probability_pair(node: Node) -> Readout | None:
    """Two classes have one sigmoid output p, which skl2onnx widens to [1 − p, p] with a Concat."""
    match node.inputs:
        case [Signal() as other, Signal(step) as p] if step.shape == (1,) and _is_sigmoid(step):
            one_minus_p = step.then("multiply", -np.ones(1)).then("add", np.ones(1))
            is_column = np.array_equal(p.cells, step.all_cells()) and np.array_equal(other.cells, p.cells)
            if node.attributes["axis"] in (1, -1) and other.step is one_minus_p and is_column:
                return Readout("probability_pair", p)
    return None


def arg_max(node: Node) -> Readout:
    signal, count = _scores(node, node.attributes["axis"])
    if node.attributes["select_last_index"]:
        raise node.refusal("has select_last_index=1, but a workbook takes the first of equal outputs")
    return Readout("index", signal, as_labels(range(count)))


def array_feature_extractor(node: Node) -> Readout:
    """Supported only where it turns the index from an ArgMax into a class."""
    match node.inputs:
        case [np.ndarray() as classes, Readout("index") as index] if classes.ndim == 1:
            return replace(index, kind="label", classes=as_labels(classes))
    raise node.refusal("picks columns, as a ColumnTransformer does", "Pick the columns before fitting the model.")


def zip_map(node: Node) -> Readout:
    classes = node.attributes["classlabels_strings"] or node.attributes["classlabels_int64s"]
    return Readout("probability_map", _scores(node, -1)[0], as_labels(classes))


def slice_class(node: Node) -> Readout:
    """A Slice that picks a class's probability: skl2onnx's zipmap="columns" makes an output of each."""
    start, end, axis = (node.constant(position).item() if node.has(position) else None for position in (1, 2, 3))
    if start is None or axis is None or node.has(4) or end != start + 1:
        raise node.refusal("does not pick one output of the last layer")
    return Readout("one_class", _scores(node, axis)[0])


def label_encoder(node: Node) -> Array:
    """skl2onnx's output_class_labels option encodes the constant list of classes, only to output it."""
    keys, values = (
        node.attributes[f"{kind}_int64s"] or node.attributes[f"{kind}_strings"] or node.attributes[f"{kind}_floats"]
        for kind in ("keys", "values")
    )
    if not isinstance(codes := node.inputs[0], np.ndarray):
        raise node.refusal("encodes the inputs or the classes", "Encode them outside the model.")
    return np.array([values[keys.index(code)] for code in codes.tolist()])


def binarizer(node: Node) -> Readout:
    """A multilabel classifier's yes or no for each label. The workbook shows the probabilities behind them."""
    if not _is_sigmoid(node.signal().step):
        raise node.refusal("is supported only on a multilabel classifier's probabilities")
    return Readout("flags", node.signal())


def _scores(node: Node, axis: int) -> tuple[Signal, int]:
    """The signal that ranks the classes, and how many there are."""
    value = node.inputs[0]
    if isinstance(value, Readout) and value.kind == "probability_pair" and axis in (1, -1):
        return value.signal, 2
    signal = node.signal()
    cells = np.moveaxis(signal.cells, axis, -1)
    rows = layout.rows_of(signal.step, cells)
    in_order = rows and rows.has_every_channel and (np.diff(rows.channels) == 1).all()
    if not (rows and in_order) or len(rows.step.shape) == IMAGE or len(rows.channels) < 2:
        raise node.refusal("does not choose among the outputs of a layer, row by row")
    if rows.step.folded().simplified().activation is None:
        raise node.refusal("chooses among scaled values, not among the outputs of a layer")
    return replace(signal, step=rows.step), len(rows.channels)


def _is_sigmoid(step: Step) -> bool:
    return step.kind == "activate" and step.detail[0] == "sigmoid"

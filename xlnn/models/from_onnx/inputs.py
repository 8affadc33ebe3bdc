"""Reads a graph's inputs as a batch of samples."""

from dataclasses import replace
from math import prod

import numpy as np
import onnx

from xlnn.errors import XlnnError
from xlnn.models.chain import check_size
from xlnn.models.from_onnx.elementwise import FLOATS, INTEGERS
from xlnn.models.from_onnx.layout import Refold
from xlnn.models.from_onnx.steps import MOST_CELLS, Source, Step
from xlnn.models.from_onnx.tensors import Signal

ANY_SAMPLES = 3  # stands for a batch of any size; with more than one, a node that mixes them shows
MOST_SAMPLES = 128  # a larger batch is read as one of any size, since each tensor's cells are held
JOINING = ("Cast", "Concat", "FeatureVectorizer")
NUMBERS = (*FLOATS, *INTEGERS, onnx.TensorProto.UINT8)


def declared_inputs(graph: onnx.GraphProto) -> dict[str, list[int]]:
    """Each input's sizes, with 0 for one that is left open."""
    stored = {tensor.name for tensor in graph.initializer}  # older exporters list the weights as inputs too
    inputs = [info for info in graph.input if info.name not in stored]
    joined = {name for node in graph.node if node.op_type in JOINING for name in node.input}
    if unjoined := [info.name for info in inputs[1:] if info.name not in joined]:
        raise XlnnError(
            f"the input {unjoined[0]!r} has no values in the file, and only one table of inputs is supported. "
            "If it comes from a Keras Normalization layer, use Rescaling in its place. "
            "If it is a recurrent layer's first state, let the model make that itself."
        )
    return {info.name: _sizes(info) for info in inputs}


def batch_axes(inputs: dict[str, list[int]]) -> list[int | None]:
    """The axes that may count the samples, the likeliest first. None is for a single sample with no such axis."""
    if len(inputs) != 1:
        return [0]
    (sizes,) = inputs.values()
    if 0 in sizes:
        return [sizes.index(0)]
    return [None] if len(sizes) == 1 else [0, 1, None]  # the shape [4] is one row, not four


def input_signal(name: str, sizes: list[int], batch_axis: int | None, fold: Refold | None) -> Signal:
    sample = [size for axis, size in enumerate(sizes) if axis != batch_axis]
    if not all(sample):
        raise open_size(name)
    source = Source((name,), 1 if batch_axis is None else sizes[batch_axis] or ANY_SAMPLES)
    if source.samples > MOST_SAMPLES or source.samples * prod(sample) > MOST_CELLS:
        source = replace(source, samples=ANY_SAMPLES, stated_samples=source.samples)
    check_size(prod(sample))
    step = Step("input", source, fold.shape if fold else (prod(sample),))
    cells = step.all_cells().reshape(source.samples, -1)
    cells = (cells[:, np.argsort(fold.order)] if fold else cells).reshape(-1, *sample)
    return Signal(step, cells[0] if batch_axis is None else np.moveaxis(cells, 0, batch_axis))


def open_size(name: str) -> XlnnError:
    return XlnnError(
        f"the input {name!r} has no fixed number of columns or positions. Export it with only the batch size left open."
    )


def _sizes(info: onnx.ValueInfoProto) -> list[int]:
    tensor = info.type.tensor_type
    if tensor.elem_type not in NUMBERS:
        kind = {number: name for name, number in onnx.TensorProto.DataType.items()}.get(tensor.elem_type, "unknown")
        raise XlnnError(f"the input {info.name!r} is of type {kind}. Export the model with float32 or float64 inputs.")
    sizes = [max(dimension.dim_value, 0) for dimension in tensor.shape.dim]
    if not sizes or 0 in sizes[2:] or sizes == [1, 0]:
        raise open_size(info.name)
    return sizes

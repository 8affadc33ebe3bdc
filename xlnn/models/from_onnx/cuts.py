"""Where a model keeps only part of a layer's results, the layers are changed to give just that part."""

import numpy as np
from msgspec import structs

from xlnn.columns import Array
from xlnn.models.chain import check_size
from xlnn.models.from_onnx.steps import SCALING, Step
from xlnn.models.from_onnx.tensors import PADDING, Signal
from xlnn.nn.layers.flatten import Flatten
from xlnn.nn.recurrence import Recurrent
from xlnn.nn.shapes import FLAT, SEQUENCE

EVERY_POSITION = slice(None)


def with_cut_padding(signal: Signal) -> Signal:
    """A causal convolution is often padded on both sides and then cut short. That is one with less padding."""
    step, cells = signal.step, signal.cells
    if len(step.shape) != SEQUENCE or (cells == PADDING).any():
        return signal
    conv = next(earlier for earlier in reversed(step.path) if not earlier.is_elementwise)
    if conv.layer_type != "conv" or conv.detail.stride != [1]:
        return signal
    (length, width), ((before, after),) = step.shape, conv.detail.padding
    samples, positions = np.divmod(step.place_of(cells), length)
    first, end = int(positions.min()), int(positions.max()) + 1
    if not 1 < end - first < length or first > before or length - end > after:
        return signal
    assert conv.parent
    start = conv.parent.then("layer", structs.replace(conv.detail, padding=[[before - first, after - length + end]]))
    new = repeated(step.since(conv), start, slice(first, end))
    return Signal(new, (samples * (end - first) + positions - first) * width + step.channel_of(cells))


def at_position(step: Step, position: int) -> Step:
    """The flat step that gives one position of a sequence, as out[:, -1] does."""
    origin = next(earlier for earlier in reversed(step.path) if not _works_by_position(earlier))
    later, (length, width) = step.since(origin), origin.shape
    if isinstance(origin.detail, Recurrent) and position == length - 1:
        assert origin.parent
        return repeated(later, origin.parent.then("layer", structs.replace(origin.detail, output="last")), position)
    dense = next((each for each in later if each.layer_type == "dense"), None)
    if dense and dense.parent:  # it can do the picking too
        origin, later, width = dense.parent, step.since(dense), dense.parent.shape[-1]
        start = picking(origin, np.arange(width) + position * width, dense.detail.W, dense.detail.b)
        return repeated(later, start, position)
    return repeated(later, picking(origin, np.arange(width) + position * width), position)


def picking(step: Step, values: Array, W: Array | None = None, b: Array | None = None) -> Step:
    """A dense layer on just these values of a flattened sample. With no W, it hands them on as they are."""
    if W is None:
        check_size(step.width * len(values))
    flat = step.then("layer", Flatten()) if len(step.shape) > FLAT else step
    return flat.mixed(spread(np.eye(len(values)) if W is None else W, values, step.width), b)


def spread(W: Array, rows: Array, count: int) -> Array:
    """W with each of its rows moved to the given one of `count`. The others are zeros."""
    if np.array_equal(rows, np.arange(count)):
        return W
    check_size(count * W.shape[1])
    whole = np.zeros((count, W.shape[1]))
    np.add.at(whole, rows, W)
    return whole


def _works_by_position(step: Step) -> bool:
    if step.kind == "residual":
        assert step.parent
        return all(map(_works_by_position, step.detail.since(step.parent)))
    return step.kind in (*SCALING, "activate") or step.layer_type in ("dense", "layer_norm")


def repeated(steps: list[Step], start: Step, positions: int | slice = EVERY_POSITION) -> Step:
    """The same steps, from another start, which has only these positions."""
    for step in steps:
        detail = step.detail
        if step.kind in SCALING:
            detail = detail.reshape(step.shape)[positions].ravel()
        elif step.kind == "residual":
            assert step.parent
            detail = repeated(detail.since(step.parent), start, positions)
        start = start.then(step.kind, detail)
    return start

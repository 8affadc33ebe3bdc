"""The sum of two branches, as a residual layer."""

import numpy as np
from msgspec import structs

from xlnn.columns import Array
from xlnn.models.chain import check_size
from xlnn.models.from_onnx.cuts import repeated
from xlnn.models.from_onnx.steps import Step, linear_map
from xlnn.models.from_onnx.tensors import Signal
from xlnn.nn.shapes import channels, extent


def skip(one: Signal, other: Signal) -> Signal | None:
    """For a step's results, added to what later steps made of them."""
    short, long = sorted((one, other), key=lambda signal: signal.step.depth)
    if short.step not in long.step.path or (cells := _shared_cells(short, long)) is None:
        return None
    return Signal(short.step.then("residual", long.step), cells)


def projected_skip(one: Signal, other: Signal) -> Signal | None:
    """For x·A + f(x). A residual has no layer on its shortcut, so x and x·A go through it side by side:

    [x, x·A] + [0, f(x)], of which the second part is kept.
    """
    base, cells = one.step.shared_with(other.step), _shared_cells(one, other)
    if base is None or cells is None or extent(base.shape) != extent(one.step.shape):
        return None
    for short, long in ((one.step, other.step), (other.step, one.step)):
        if shortcut := linear_map(base, short):
            (A, b), inputs = shortcut, channels(base.shape)
            check_size((inputs + len(b)) ** 2)
            both = np.eye(inputs + len(b))
            wide = base.mixed(np.hstack([np.eye(inputs), A]), np.concatenate([np.zeros(inputs), b]))
            branch = _on_first_channels(long.since(base), wide, inputs).mixed(both[inputs:])
            return Signal(wide.then("residual", branch).mixed(both[:, inputs:]), cells)
    return None


def _shared_cells(one: Signal, other: Signal) -> Array | None:
    if one.step.shape != other.step.shape:
        return None
    cells, others = np.broadcast_arrays(one.cells, other.cells)
    return cells if np.array_equal(cells, others) else None


def _on_first_channels(steps: list[Step], start: Step, count: int) -> Step:
    first, extra = steps[0], channels(start.shape) - count
    if first.layer_type not in ("dense", "conv"):
        return repeated(steps, start.mixed(np.eye(count + extra, count)))
    margins = [(0, extra * (axis == (first.layer_type == "conv"))) for axis in range(first.detail.W.ndim)]
    return repeated(steps[1:], start.then("layer", structs.replace(first.detail, W=np.pad(first.detail.W, margins))))

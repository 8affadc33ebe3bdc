"""The operators that move, pick or repeat a tensor's values and change none. They apply to any kind of tensor."""

from collections.abc import Callable
from dataclasses import replace
from math import prod

import numpy as np

from xlnn.columns import Array
from xlnn.models.chain import check_size
from xlnn.models.from_onnx import classes, terms, written_out
from xlnn.models.from_onnx.cuts import with_cut_padding
from xlnn.models.from_onnx.layout import fold_into_rows
from xlnn.models.from_onnx.steps import Step
from xlnn.models.from_onnx.tensors import BRANCHES, PADDING, Bundle, Node, Readout, Signal, Term, Unsupported, Value
from xlnn.models.from_onnx.tensors import shape_of as shape
from xlnn.models.from_onnx.tokens import embedding

Move = Callable[[Array], Array]


def moved(node: Node, move: Move, position: int = 0) -> Value:
    value = node.inputs[position]
    if isinstance(value, np.ndarray):
        return np.asarray(move(value))
    if isinstance(value, Term):
        return terms.moved(node, value, move)
    if isinstance(value, Unsupported):
        return replace(value, cells=move(value.cells))
    if isinstance(value, Bundle):
        cells, count = move(value.cells), len(value.steps)
        if len(owners := np.unique(cells % count)) == 1:
            return Signal(value.steps[owners[0]], cells // count)
        return replace(value, cells=cells)
    signal = node.signal(position, padded=True)
    if not (cells := np.asarray(move(signal.cells))).size:
        raise node.refusal("leaves no values")
    return Signal(signal.step, cells)


def identity(node: Node) -> Value:
    value = node.inputs[0]
    return node.constant(0) if value is None else value


def transpose(node: Node) -> Value:
    return moved(node, lambda array: array.transpose(node.attributes["perm"]))


def reshape(node: Node) -> Value:
    """Reshape, Flatten, Squeeze and Unsqueeze."""
    value = node.inputs[0]
    if isinstance(value, Readout) and value.kind in ("index", "label", "one_class"):
        return value
    sizes = _new_shape(node, node.signal().cells.shape if isinstance(value, Readout) else shape(value))
    return moved(node, lambda array: array.reshape(sizes))


def expand(node: Node) -> Value:
    """Expand and Tile."""
    before, given = shape(node.inputs[0]), node.constant(1).tolist()
    if node.operator == "Tile":
        check_size(prod(before) * prod(given))
        return moved(node, lambda array: np.tile(array, given))
    sizes = np.broadcast_shapes(before, tuple(given))
    if prod(sizes) > prod(before):
        check_size(prod(sizes))
    return moved(node, lambda array: np.broadcast_to(array, sizes))


def gather(node: Node) -> Value:
    if not isinstance(node.inputs[1], np.ndarray):
        return embedding(node)
    indices, axis, sizes = node.constant(1), node.attributes["axis"], shape(node.inputs[0])
    if indices.size > sizes[axis]:
        check_size(prod(sizes) // max(sizes[axis], 1) * indices.size)
    return _picked(node, lambda array: np.asarray(array.take(indices, axis)))


def slice_(node: Node) -> Value:
    if isinstance(node.inputs[0], Readout):
        return classes.slice_class(node)
    starts, ends, sizes = node.integers(1, "starts"), node.integers(2, "ends"), shape(node.inputs[0])
    axes, steps = node.integers(3, "axes") or range(len(starts)), node.integers(4, "steps") or [1] * len(starts)
    cuts = [slice(None)] * len(sizes)
    for start, end, axis, step in zip(starts, ends, axes, steps, strict=True):
        cuts[axis] = slice(max(start, -sizes[axis]), end, step)  # going backwards, ONNX stops a start at 0
    return _picked(node, lambda array: array[tuple(cuts)])


def split(node: Node) -> list[Value]:
    axis = node.attributes["axis"]
    size = shape(node.inputs[0])[axis]
    ends = np.cumsum(node.integers(1, "split") or [-(-size // node.outputs)] * node.outputs)

    def part(start: int, end: int) -> Value:
        return _picked(node, lambda array: array.take(np.arange(start, min(end, size)), axis))

    return [part(start, end) for start, end in zip([0, *ends], ends, strict=False)]


def pad(node: Node) -> Value:
    rank, given = len(shape(node.inputs[0])), node.integers(1, "pads")
    margins = np.zeros((rank, 2), int)
    margins[node.integers(3, "axes") or slice(None)] = np.reshape(given, (2, -1)).T
    if not margins.any():
        return identity(node)
    mode, filler = node.attributes["mode"].decode(), node.constant(2) if node.has(2) else node.attributes["value"]
    if mode != "constant" or np.any(filler):
        raise node.refusal(f"pads with {filler if mode == 'constant' else f'mode={mode}'}", "Pad with zeros.")
    sizes = shape(node.inputs[0])
    check_size(prod(sizes[1:] + margins[1:].sum(axis=1).astype(object)) * (1 + int(abs(margins[0]).sum())))
    kept = tuple(
        slice(max(-before, 0), size + min(after, 0)) for size, (before, after) in zip(sizes, margins, strict=True)
    )
    if isinstance(node.inputs[0], np.ndarray):
        return np.pad(node.constant(0)[kept], margins.clip(0))
    signal = node.signal(padded=True)
    return Signal(signal.step, np.pad(signal.cells[kept], margins.clip(0), constant_values=PADDING))


def concat(node: Node) -> Value:
    axis = node.attributes["axis"]
    if all(isinstance(value, np.ndarray) for value in node.inputs):
        parts = [node.constant(position) for position in range(len(node.inputs))]
        check_size(sum(part.size for part in parts))
        return np.concatenate(parts, axis)
    if len(node.inputs) == 1:
        return identity(node)
    if whole := classes.probability_pair(node) or written_out.all_states(node):
        return whole
    if isinstance(first := node.inputs[0], Unsupported):
        return replace(first, cells=np.concatenate([np.zeros(shape(value), bool) for value in node.inputs], axis))
    if any(isinstance(value, np.ndarray) for value in node.inputs):
        raise node.refusal("joins a constant to a layer's values")
    signals = [node.signal(position) for position in range(len(node.inputs))]
    steps = tuple(dict.fromkeys(signal.step for signal in signals))
    if len(steps) == 1:
        return Signal(steps[0], np.concatenate([signal.cells for signal in signals], axis))
    if len({step.source for step in steps}) > 1:
        return join_inputs(node)
    cells = np.concatenate([signal.cells * len(steps) + steps.index(signal.step) for signal in signals], axis)
    return Bundle(steps, cells, node.refusal(BRANCHES))


def join_inputs(node: Node) -> Signal:
    """skl2onnx makes each column of a data frame an input of its own, and puts them side by side."""
    signals = [node.signal(position) for position in range(len(node.inputs))]
    names = tuple(name for signal in signals for name in signal.step.source.names)
    if any(signal.step.parent for signal in signals) or len(set(names)) < len(names):
        raise node.refusal(BRANCHES)
    widths, samples = [signal.step.width for signal in signals], signals[0].step.source.samples
    side_by_side = (
        node.attributes.get("axis", 1) in (1, -1) and node.attributes.get("inputdimensions", widths) == widths
    )
    in_order = all(np.array_equal(s.cells, s.step.all_cells()) and len(s.cells) == samples for s in signals)
    if not side_by_side or not in_order:
        raise node.refusal("does not put its inputs side by side")
    step = Step("input", replace(signals[0].step.source, names=names), (sum(widths),))
    return Signal(step, step.all_cells())


def _picked(node: Node, move: Move) -> Value:
    before, after = node.inputs[0], moved(node, move)
    if not (isinstance(before, Signal) and isinstance(after, Signal)) or after.cells.size >= before.cells.size:
        return after
    if before.cells.ndim == 3 and after.cells.shape[-1:] == before.cells.shape[-1:]:  # some positions of a sequence
        fold_into_rows(before.step, before.cells)
    return with_cut_padding(after)


def _new_shape(node: Node, sizes: tuple[int, ...]) -> tuple[int, ...]:
    stand_in, given = np.broadcast_to(False, sizes), node.integers(1, "axes")  # it lets NumPy check the sizes
    match node.operator:
        case "Flatten":
            axis = node.attributes["axis"]
            return prod(sizes[:axis]), prod(sizes[axis:])
        case "Squeeze":
            return stand_in.squeeze(tuple(given) if given else None).shape
        case "Unsqueeze":
            return np.expand_dims(stand_in, given).shape
    asked = [sizes[axis] if size == 0 and not node.attributes["allowzero"] else size for axis, size in enumerate(given)]
    source = signal.step.source if isinstance(signal := node.inputs[0], Signal) else None
    if source and source.stated_samples in asked and asked[0] != -1:  # a first −1 stands for the batch already
        asked[asked.index(source.stated_samples)] = source.samples
    try:
        return stand_in.reshape(asked).shape
    except ValueError:
        raise node.refusal(f"asks for the shape {given}, which does not fit every number of rows") from None

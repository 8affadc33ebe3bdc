"""Means, sums and maxima. Over positions each is a pool. A mean over channels may be the start of a layer norm."""

from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from xlnn.columns import Array
from xlnn.models.from_onnx import layout, moves, terms
from xlnn.models.from_onnx.steps import Step
from xlnn.models.from_onnx.tensors import Node, Signal, Term, Value, shape_of
from xlnn.models.from_onnx.windows import Axis, pooled
from xlnn.nn.shapes import FLAT, IMAGE, extent

REDUCTIONS: dict[str, Any] = {
    "ReduceMean": np.mean,
    "ReduceSum": np.sum,
    "ReduceMax": np.max,
    "ReduceProd": np.prod,
    "GlobalAveragePool": np.mean,
    "GlobalMaxPool": np.max,
}


def reduction(node: Node) -> Value:
    value, function = node.inputs[0], REDUCTIONS[node.operator]
    sizes = shape_of(value)
    given = range(2, len(sizes)) if node.operator.startswith("Global") else node.integers(1, "axes")
    if not given and node.attributes.get("noop_with_empty_axes"):
        return moves.identity(node)
    axes = tuple(sorted(range(len(sizes))[axis] for axis in given or range(len(sizes))))
    keep = bool(node.attributes.get("keepdims", 1))
    left = [1 if axis in axes else size for axis, size in enumerate(sizes) if keep or axis not in axes]

    def compute(values: Array) -> Array:
        return np.asarray(function(values, axes, keepdims=keep))

    def grouped(cells: Array) -> Array:
        return np.moveaxis(cells, axes, range(-len(axes), 0)).reshape(*left, -1)

    if isinstance(value, np.ndarray):
        return compute(value).astype(value.dtype)
    if prod(left) == prod(sizes):
        return moves.moved(node, lambda array: array.reshape(left))
    flowing = value if isinstance(value, Term) else node.signal()
    groups = grouped(flowing.cells)
    if isinstance(flowing, Signal) and function is not np.prod:
        if len(sizes) == 3 and 2 not in axes:
            layout.fold_into_rows(flowing.step, flowing.cells)
        if result := _pool_of_groups(flowing.step, groups, function is np.max):
            count = np.full(result.step.width, float(groups.shape[-1]))
            return replace(result, step=result.step.then("multiply", count)) if function is np.sum else result
    refusal = node.refusal("is neither a pool over all of a channel's positions nor part of a layer norm")
    term = terms.build(replace(node, inputs=[flowing]), compute, refusal, groups[..., 0])
    return replace(term, has_mean=True, groups=groups)


def _pool_of_groups(step: Step, groups: Array, is_max: bool) -> Signal | None:
    """The pool that reduces the last axis of these cells: all of a channel, or a whole row or column of an image."""
    if len(step.shape) == FLAT:
        return None
    everything, lengths = step.all_cells(), extent(step.shape)
    choices = [(2, 3), (2,), (3,)] if len(step.shape) == IMAGE else [(1,)]
    for over in choices:
        ends = tuple(range(-len(over), 0))
        windows = np.moveaxis(everything, over, ends).reshape(-1, prod(everything.shape[axis] for axis in over))
        found = np.searchsorted(windows[:, 0], groups.min(axis=-1)).clip(max=len(windows) - 1)
        if np.array_equal(windows[found], np.sort(groups)):
            sizes = [n if len(over) == len(lengths) or 2 + i in over else 1 for i, n in enumerate(lengths)]
            axes = [Axis(length, size, size, 0, 0) for length, size in zip(lengths, sizes, strict=True)]
            return Signal(pooled(step, is_max, axes), found)
    return None

"""Convolutions and pools."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any

import numpy as np

from xlnn.columns import Array
from xlnn.models.chain import check_size
from xlnn.models.from_onnx import layout
from xlnn.models.from_onnx.steps import Step
from xlnn.models.from_onnx.tensors import PADDING, Node, Signal
from xlnn.nn.layers.conv import Conv
from xlnn.nn.layers.pools import AveragePool, MaxPool
from xlnn.nn.shapes import FLAT, SEQUENCE, channels, extent


@dataclass(frozen=True)
class Axis:
    """How a window slides along one axis."""

    length: int  # without padding
    size: int
    stride: int
    before: int
    after: int

    @property
    def places(self) -> int:
        return (self.before + self.length + self.after - self.size) // self.stride + 1

    @property
    def is_idle(self) -> bool:
        return self.length == self.size == self.places == 1 and not self.before


def convolution(node: Node) -> Signal:
    """A dilation or groups become zeros in the kernels."""
    signal, W, groups = node.signal(padded=True), node.weights(1), node.attributes["group"]
    dilations = node.attributes["dilations"] or [1] * (W.ndim - 2)
    sizes = [(size - 1) * dilation + 1 for size, dilation in zip(W.shape[2:], dilations, strict=True)]
    filters, count = len(W), signal.cells.shape[1]
    b = node.weights(2).reshape(filters) if node.has(2) else None
    if groups < 1 or W.shape[1] * groups != count or filters % groups:
        raise ValueError
    check_size(filters * count * prod(sizes))
    kernels = np.zeros((filters, count, *sizes))
    spaced: Any = (..., *(slice(None, None, dilation) for dilation in dilations))
    taps = kernels[spaced]
    for number, kernel in enumerate(W):
        first = number // (filters // groups) * W.shape[1]
        taps[number, first : first + W.shape[1]] = kernel
    axes, sliding = _axes(node, signal, sizes)
    if not sliding:  # a 1 × 1 convolution after a global pool
        return _laid_out(signal.step.mixed(kernels.reshape(filters, count).T, b), axes)
    return _laid_out(_convolved(signal.step, sliding, kernels, b), axes)


def pool(node: Node) -> Signal:
    signal, sizes = node.signal(padded=True), node.attributes["kernel_shape"]
    if any(dilation != 1 for dilation in node.attributes["dilations"] or []):
        raise node.refusal("has a dilation", "Pool without one.")
    (axes, sliding), step = _axes(node, signal, sizes), signal.step
    if not sliding:
        return _laid_out(step, axes)
    if not any(axis.before or axis.after for axis in sliding):
        return _laid_out(pooled(step, node.operator == "MaxPool", sliding), axes)
    # A workbook's pools have no padding, so a convolution supplies the zeros.
    plain = _axes(replace(node, attributes=node.attributes | {"ceil_mode": 0}), signal, sizes)[0]
    own_padding = [axis.places for axis in axes] != [axis.places for axis in plain]
    by_pad = (signal.cells == PADDING).any() and not any(node.attributes["pads"] or []) and _auto_pad(node) is None
    count = channels(step.shape)
    check_size(count**2 * prod(sizes))
    if node.operator == "AveragePool":
        if own_padding or not (by_pad or node.attributes["count_include_pad"]):
            raise node.refusal(
                "averages fewer values at the edges than elsewhere", "Pool without padding or ceil_mode."
            )
        kernels = np.multiply.outer(np.eye(count), np.full(sizes, 1 / prod(sizes)))
        return _laid_out(_convolved(step, sliding, kernels), axes)
    if (own_padding or not by_pad) and not _is_never_negative(step):
        fix = "Pool without padding or ceil_mode, or directly after a ReLU."
        raise node.refusal("has windows that reach past the edge, on values that may be negative", fix)
    padded = _convolved(step, [replace(axis, size=1, stride=1) for axis in sliding], np.eye(count))
    within = [
        Axis(length, axis.size, axis.stride, 0, 0) for length, axis in zip(extent(padded.shape), sliding, strict=True)
    ]
    return _laid_out(pooled(padded, True, within), axes)


def pooled(step: Step, is_max: bool, axes: list[Axis]) -> Step:
    kind = MaxPool if is_max else AveragePool
    if all(axis.size == axis.length for axis in axes):
        return step.then("layer", kind(size="all"))
    return step.then("layer", kind(size=[axis.size for axis in axes], stride=[axis.stride for axis in axes]))


def _axes(node: Node, signal: Signal, sizes: list[int]) -> tuple[list[Axis], list[Axis]]:
    """The tensor's axes after the channels, and those of them that the workbook's layer has."""
    cells, step, axes = signal.cells, signal.step, []
    count = cells.ndim - 2
    strides, pads = node.attributes["strides"] or [1] * count, node.attributes["pads"] or [0] * 2 * count
    if count < 1 or len(pads) != 2 * count or min(*sizes, *strides) < 1 or min(pads) < 0:
        raise ValueError
    for number, (size, stride) in enumerate(zip(sizes, strides, strict=True)):
        whole = cells.shape[2 + number]
        before, after = _margins(node, whole, size, stride, pads[number], pads[count + number])
        filled = np.flatnonzero((np.moveaxis(cells, 2 + number, 0).reshape(whole, -1) != PADDING).any(axis=1))
        first, end = int(filled[0]), int(filled[-1]) + 1
        cells = cells.take(np.arange(first, end), 2 + number)
        axis = Axis(end - first, size, stride, before + first, after + whole - end)
        if axis.places < 1:
            raise node.refusal("has a window that is larger than its input", "Use a smaller window.")
        reached = (axis.places - 1) * stride + size - axis.before - axis.length
        axes.append(replace(axis, after=max(reached, 0)))
    if len(axes) != count or (cells == PADDING).any():
        raise node.refusal("follows a Pad of its channels or samples")
    # Keras gives a sequence an axis of length 1, and slides along the other.
    sliding = [axis for axis in axes if not axis.is_idle]
    if len(step.shape) > FLAT or layout.is_unfolded(step):
        wanted = len(step.shape) - 1 or max(len(sliding), 1)
        idle = [number for number, axis in enumerate(axes) if axis.is_idle][: max(count - wanted, 0)]
        sliding = [axis for number, axis in enumerate(axes) if number not in idle]
    if len(sliding) > 2:
        raise node.refusal(f"slides along {len(sliding)} axes", "Use sequences or flat images.")
    cells = cells.reshape(*cells.shape[:2], *(axis.length for axis in sliding))
    layout.require_whole(node, step, cells.swapaxes(1, 2) if len(sliding) == 1 else cells)
    return axes, sliding


def _margins(node: Node, length: int, size: int, stride: int, before: int, after: int) -> tuple[int, int]:
    """The padding of one axis, once auto_pad and ceil_mode have had their say."""
    mode, rounds_up = _auto_pad(node), node.attributes.get("ceil_mode")
    if mode is None:
        start = -(-(before + length + after - size) // stride) * stride  # of the last window, if their count rounds up
        return before, max(after, start + size - before - length) if rounds_up and start < before + length else after
    missing = 0 if mode == "VALID" else (-(-length // stride) - 1) * stride + size - length
    skips_values = missing < 0 and node.operator != "Conv"
    if skips_values or (mode == "VALID" and rounds_up and (length - size) % stride):
        raise node.refusal(f"has auto_pad={mode} with settings that runtimes read differently", "Give its pads.")
    missing = max(missing, 0)
    before = {"VALID": 0, "SAME_UPPER": missing // 2, "SAME_LOWER": missing - missing // 2}[mode]
    return before, missing - before


def _auto_pad(node: Node) -> str | None:
    mode = node.attributes["auto_pad"].decode()
    return None if mode in ("NOTSET", "") else mode


def _convolved(step: Step, axes: list[Axis], kernels: Array, b: Array | None = None) -> Step:
    sizes = [axis.size for axis in axes]
    padding: Any = [[axis.before, axis.after] for axis in axes]
    W, strides = kernels.reshape(*kernels.shape[:2], *sizes), [axis.stride for axis in axes]
    return step.then("layer", Conv(len(W), sizes, strides, padding, "linear", W=W, b=b))


def _laid_out(step: Step, axes: list[Axis]) -> Signal:
    """With the channels before the positions, as ONNX has them."""
    cells = step.all_cells().swapaxes(1, 2) if len(step.shape) == SEQUENCE else step.all_cells()
    return Signal(step, cells.reshape(*cells.shape[:2], *(axis.places for axis in axes)))


def _is_never_negative(step: Step) -> bool:
    last = next(earlier for earlier in reversed(step.path) if not earlier.layer_type.endswith("pool"))
    return last.kind == "activate" and last.detail[0] in ("relu", "sigmoid", "softplus")

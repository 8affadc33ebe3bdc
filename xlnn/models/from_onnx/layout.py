"""Tells from a tensor's cells which of its axes are samples, positions and channels."""

from math import prod
from typing import NamedTuple

import numpy as np

from xlnn.columns import Array
from xlnn.models.from_onnx.steps import Step
from xlnn.models.from_onnx.tensors import Node, Signal
from xlnn.nn.layers.flatten import Flatten
from xlnn.nn.shapes import FLAT, IMAGE, SampleShape, channels, in_words

MIXES_SAMPLES = "mixes the samples of a batch"


class Refold(Exception):
    """An input counts as a flat row until a layer shows it to be a sequence or an image. Then reading starts anew."""

    def __init__(self, shape: SampleShape, order: Array) -> None:
        self.shape = shape
        self.order = order  # for each value in the workbook's order, its index in the model's


class Rows(NamedTuple):
    """A tensor whose last axis runs over the channels of one place."""

    step: Step
    places: Array  # of the tensor's shape, with 1 for the last axis
    channels: Array  # that lie along the last axis

    @property
    def has_every_channel(self) -> bool:
        return is_permutation(self.channels, channels(self.step.shape))


def is_permutation(numbers: Array, count: int) -> bool:
    return numbers.size == count and np.array_equal(np.sort(numbers, axis=None), np.arange(count))


def is_unfolded(step: Step) -> bool:
    """Whether it is still the flat input, to which nothing has been done that depends on a shape."""
    return len(step.shape) == FLAT and all(later.is_elementwise for later in step.path[1:])


def sample_order(step: Step, cells: Array) -> Array | None:
    """The values of a sample in the order of the tensor, if that is the same for all the samples."""
    flat, samples = cells.ravel(), step.source.samples
    if not flat.size or flat.size % samples:
        return None
    rows = flat[np.argsort(flat // step.width, kind="stable")].reshape(samples, -1)
    rows = rows - np.arange(samples)[:, None] * step.width
    return rows[0] if (rows == rows[0]).all() and 0 <= rows[0].min() <= rows[0].max() < step.width else None


def fold_input(step: Step, cells: Array, shape: SampleShape) -> None:
    """Gives the input this shape, if it has none yet and the cells hold all of it."""
    if is_unfolded(step) and prod(shape) == step.width:
        order = sample_order(step, cells)
        if order is not None and is_permutation(order, step.width):
            raise Refold(shape, order)


def fold_into_rows(step: Step, cells: Array) -> None:
    """Makes the input a sequence, with the last axis as its features."""
    if (features := cells.shape[-1]) < step.width:
        fold_input(step, cells, (step.width // features, features))


def fold_into_one_position(step: Step) -> None:
    """For a recurrent layer that is given a flat row."""
    if all(len(earlier.shape) == FLAT for earlier in step.path):
        raise Refold((1, step.path[0].width), np.arange(step.path[0].width))


def require_whole(node: Node, step: Step, cells: Array) -> None:
    """That the cells, with the samples first and then the axes of a workbook, are all of the step's and in order."""
    fold_input(step, cells, cells.shape[1:])
    if np.array_equal(cells, step.all_cells()):
        return
    if len(cells) != step.source.samples or not _is_level(cells.reshape(len(cells), -1) // step.width):
        raise node.refusal(MIXES_SAMPLES, "Check the order of the axes, such as batch_first.")
    raise node.refusal(f"takes {in_words(step.shape)} reshaped, cut or in another order")


def rows_of(step: Step, cells: Array) -> Rows | None:
    """None unless the last axis runs over the same channels everywhere. One that spans a whole sample flattens it."""
    fold_into_rows(step, cells)
    spans_places = not _is_level(step.place_of(cells)) or (len(step.shape) == IMAGE and step.shape[1:] == (1, 1))
    if len(step.shape) > FLAT and spans_places and _is_level(cells // step.width):
        if cells.size != cells.shape[-1] * step.source.samples:
            return None
        step = step.then("layer", Flatten())
    places, columns = step.place_of(cells), step.channel_of(cells).reshape(-1, cells.shape[-1])
    if not _is_level(places) or (columns != columns[0]).any():
        return None
    return Rows(step, places[..., :1], columns[0])


def position_of(signal: Signal) -> int | None:
    """The one position of a sequence that the tensor holds, if it holds only one."""
    positions = signal.step.place_of(signal.cells) % (signal.step.width // channels(signal.step.shape))
    return int(positions.flat[0]) if positions.size and (positions == positions.flat[0]).all() else None


def flattened_if_a_row(signal: Signal) -> Signal:
    """For a scaling that comes after the model's flatten, and so may differ from place to place."""
    step = signal.step
    is_row = signal.cells.shape[1:] == (step.width,) and step.width > channels(step.shape)
    if is_row and any(earlier.kind == "layer" for earlier in step.path):
        return Signal(step.then("layer", Flatten()), signal.cells)
    return signal


def per_value(node: Node, signal: Signal, constant: Array) -> Array:
    """A constant as ONNX would broadcast it over the tensor, with a number for each value of a sample."""
    step = signal.step
    sizes = zip(constant.shape[::-1], (*signal.cells.shape[::-1], *(1,) * constant.ndim), strict=False)
    if all(size in (1, wanted) for size, wanted in sizes):
        cells, numbers = np.broadcast_arrays(signal.cells, constant)
        everything = np.arange(step.width)
        for key in (step.channel_of, lambda cells: cells % step.width):  # by channel covers positions that were cut off
            table = np.ones(step.width)
            table[key(cells)] = numbers
            if np.array_equal(table[key(cells)], numbers, equal_nan=True):
                return table[key(everything)]
    raise node.refusal(f"has a constant of shape {list(constant.shape)}, which is not one value for each unit")


def _is_level(numbers: Array) -> bool:
    return bool((numbers == numbers[..., :1]).all())

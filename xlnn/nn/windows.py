"""Sliding windows, for convolution and pooling. A sequence counts as an image that is one column wide."""

from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta
from numpy.lib.stride_tricks import sliding_window_view

from xlnn.expr.fold import Fold
from xlnn.expr.node import Array, Expr, Shape
from xlnn.expr.pieces import Read, windowed
from xlnn.expr.primitives import column_sums, total
from xlnn.nn.shapes import IMAGE, extent, times
from xlnn.nn.stages import Stage

Size = Annotated[int, Meta(ge=1, le=100_000)]
Sizes = Size | list[Size]  # one for all the axes, or one for each


class Maps(NamedTuple):
    """A matrix as samples × channels × rows × columns, or as filters × channels × rows × columns."""

    matrix: Expr
    cells: Array  # the numbers of its cells, with those four axes

    @property
    def swapped(self) -> "Maps":
        """With the first two axes changed over."""
        return Maps(self.matrix, self.cells.swapaxes(0, 1))


def image_cells(fold: Fold) -> Array:
    cells = fold.cells
    if "feature" in fold.axes:
        cells = np.moveaxis(cells, -1, 1)
    return cells.reshape(*cells.shape, *(1,) * (1 + IMAGE - cells.ndim))


def laid(values: Array, cells: Array, shape: Shape) -> Array:
    """The matrix that has each of the values in the cell that goes with it."""
    matrix = np.empty(cells.size, values.dtype)
    matrix[cells] = values
    return matrix.reshape(shape)


def windows(maps: Array, size: Shape, stride: Shape) -> Array:
    """With two more axes, for the rows and columns within each window."""
    return sliding_window_view(maps, size, axis=(2, 3))[:, :, :: stride[0], :: stride[1]]


def per_axis(stage: Stage, key: str, given: Any) -> list[Any]:
    count = len(extent(stage.inputs))
    values = list(given) if isinstance(given, list | tuple) else [given] * count
    if len(values) != count:
        raise stage.misfit(f"but its {key} is {given}", f"Give one number{' or two' * (count > 1)} for it.")
    return values


def in_short(values: Any) -> str:
    """One number if it is the same for every axis. Margins before and after read as 0+1."""
    texts = [str(value) if isinstance(value, int) else "+".join(map(str, value)) for value in values]
    return "×".join(texts if len(set(texts)) > 1 else texts[:1])


def pair(values: Any, otherwise: Any = 1) -> Any:
    """For the rows and the columns."""
    return (*values, otherwise)[:2]


def require_fit(stage: Stage, sizes: tuple[int, ...], window: list[int], fix: str) -> None:
    """Refuses a window that is larger than what it slides over."""
    if any(size < wide for size, wide in zip(sizes, window, strict=True)):
        raise stage.misfit(f"but its window of {times(tuple(window))} does not fit in {times(sizes)}", fix)


def places(sizes: tuple[int, ...], window: Any, stride: Any) -> tuple[int, ...]:
    """How many windows fit along each axis."""
    return tuple((size - wide) // step + 1 for size, wide, step in zip(sizes, window, stride, strict=True))


def channel_sums(values: Expr, fold: Fold) -> Expr:
    """A row with the sum of each channel, over the samples and positions."""
    (height, width), count = fold.shape, fold.size_of(fold.across[0])
    if width == count:
        return column_sums(values)

    def compute(cells: Array) -> Array:
        return cells.reshape(height, count, -1).sum(axis=(0, 2))[None]

    firsts = np.arange(0, width, width // count)[None]
    return windowed(total, compute, "channel sum({0})", [Read(values, firsts, (height, width // count))])

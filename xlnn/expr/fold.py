"""How an array with more than two axes lies in a matrix."""

from dataclasses import dataclass
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Fold:
    """Images with ("sample", "row") down and ("channel", "column") across look like images, a grid for each channel."""

    axes: tuple[str, ...]  # in the array's own order
    sizes: tuple[int, ...]
    down: tuple[str, ...]  # the slowest first
    across: tuple[str, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return prod(map(self.size_of, self.down)), prod(map(self.size_of, self.across))

    def size_of(self, axis: str) -> int:
        return self.sizes[self.axes.index(axis)]

    @property
    def _order(self) -> list[int]:
        return [self.axes.index(axis) for axis in self.down + self.across]

    def matrix(self, array: NDArray[Any]) -> NDArray[Any]:
        """Of one array with these numbers in their own order, whatever its shape."""
        return self.matrices(array.reshape(1, -1))

    def matrices(self, arrays: NDArray[Any]) -> NDArray[Any]:
        """Likewise for each array in the last two axes."""
        many = arrays.reshape(-1, *self.sizes).transpose(0, *(1 + axis for axis in self._order))
        return many.reshape(*arrays.shape[:-2], *self.shape)

    def rows(self, matrices: NDArray[Any]) -> NDArray[Any]:
        """The way back, with a row for each entry of the first axis."""
        return matrices.reshape(*matrices.shape[:-2], -1)[..., self.cells.reshape(self.sizes[0], -1)]

    @cached_property
    def cells(self) -> NDArray[Any]:
        """For each entry of the array, its cell's number in the matrix, counted from 0 in reading order."""
        numbers = np.arange(prod(self.sizes)).reshape([self.sizes[axis] for axis in self._order])
        return numbers.transpose(np.argsort(self._order))

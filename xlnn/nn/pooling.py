"""The windows of a pool, and the way back from each window to its cells."""

from collections.abc import Callable
from math import ceil, prod
from typing import Any

import numpy as np

from xlnn import limits
from xlnn.expr.node import Array, Block, Expr
from xlnn.expr.pieces import NOWHERE, Read, gathered, windowed
from xlnn.expr.primitives import added, largest, numbered, smallest, where
from xlnn.expr.text import first_case
from xlnn.nn.shapes import batch_fold, extent
from xlnn.nn.tape import Tape
from xlnn.nn.windows import image_cells, laid, pair, windows

SAME = 1e-14  # of a number. NumPy's products can round two equal windows differently, where a sheet does not
MOST_COMPARED = 9  # cells of a window in one array formula. A larger window has a formula for each cell of the result


class Pooling:
    """The windows of one pool. A place is a cell's number within its window, from 1 in reading order."""

    def __init__(self, tape: Tape, size: Any, stride: Any) -> None:
        self.tape, self.x, fold = tape, tape.x, tape.input_fold
        self.size = pair(extent(tape.stage.inputs) if size == "all" else size)
        self.stride, self.count = pair(stride or self.size), prod(self.size)
        self.on_grids = not (tape.is_compact and 1 < self.count <= MOST_COMPARED)
        if self.on_grids:
            fold = batch_fold(tape.samples, tape.stage.inputs, "sample")
            self.x = tape.refolded("grids", tape.x, fold, tape.input_fold)
        self.windows = windows(image_cells(fold), self.size, self.stride)
        self.cells, self.shape = image_cells(tape.output_fold), tape.output_fold.shape

    def _each_place(self) -> list[Read]:
        return [Read(self.x, laid(self.windows[..., i, j], self.cells, self.shape)) for i, j in np.ndindex(self.size)]

    def reduced(
        self,
        compute: Callable[..., Array],
        of_window: Callable[..., Expr],
        of_cells: Callable[..., Expr],
        equation: str,
    ) -> Expr:
        if not self.on_grids:
            return gathered(of_cells, equation, self._each_place())
        return self._on_grids(compute, of_window, equation)

    def _on_grids(self, compute: Callable[..., Array], rule: Callable[..., Expr], equation: str) -> Expr:
        def of_all(x: Array) -> Array:
            values = x.ravel()[self.windows].reshape(*self.cells.shape, self.count)
            return laid(compute(values, axis=-1), self.cells, self.shape)

        return windowed(
            rule, of_all, equation, [Read(self.x, laid(self.windows[..., 0, 0], self.cells, self.shape), self.size)]
        )

    def winners(self, maxima: Block) -> Expr:
        own, equation = Read(maxima, np.arange(maxima.size).reshape(self.shape)), "argmax pool({0})"

        def of_cells(*parts: Expr) -> Expr:
            *cells, best = parts
            return first_case(((cell >= best, place) for place, cell in enumerate(cells[:-1], 1)), self.count)

        def of_window(window: Expr) -> Expr:
            return smallest(where(window >= largest(window), numbered(self.size, 1), self.count))

        if not self.on_grids:
            return gathered(of_cells, equation, [*self._each_place(), own])
        return self._on_grids(_first_largest, of_window, equation)

    def sent_back(self, share: Callable[..., Expr], equation: str, *sources: Block) -> Expr:
        """In the input's shape: the sum of share(place, *the sources at a window), over the windows of each cell."""
        fold, (down, across) = self.tape.input_fold, self.stride
        overlap = ceil(self.size[0] / down) * ceil(self.size[1] / across)
        limits.require(
            overlap, limits.POOL_OVERLAP, f"windows over one cell in {self.tape.stage}", "Use a larger stride."
        )
        covered = windows(image_cells(fold), self.size, self.stride)
        rounds: dict[tuple[int, int], Array] = {}  # in one round, no two windows send to the same cell
        for place, (i, j) in enumerate(np.ndindex(self.size), 1):
            if (turn := (i // down, j // across)) not in rounds:
                rounds[turn] = np.full((2, prod(fold.shape)), NOWHERE)
            rounds[turn][0, covered[..., i, j]], rounds[turn][1, covered[..., i, j]] = self.cells, place
        reads = [Read(source, cells.reshape(fold.shape)) for cells, _ in rounds.values() for source in sources]

        def rule(*parts: Any) -> Expr:
            each = [parts[start : start + len(sources)] for start in range(0, len(reads), len(sources))]
            return added([share(place, *own) for place, own in zip(parts[len(reads) :], each, strict=True) if own[0]])

        return gathered(rule, equation, reads, [places.reshape(fold.shape) for _, places in rounds.values()])

    def shared_out(self, gradient: Block) -> Expr:
        return self.sent_back(
            lambda place, g: g / self.count, f"{{0}} / {self.count} at each cell of its window", gradient
        )


def _first_largest(values: Array, axis: int) -> Array:
    best = values.max(axis, keepdims=True)
    return 1.0 + (values >= best - SAME * np.abs(best)).argmax(axis)

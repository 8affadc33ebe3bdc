"""Matrices that no one formula can fill, because each part of them reads other cells.

Which cells those are is worked out in NumPy, on arrays of cell numbers (see `Fold.cells`): to pad, flip or slice a
matrix, pad, flip or slice its numbers. The formulas follow from them. Such a matrix can only be a whole block.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, cast

import numpy as np

from xlnn.expr.evaluate import Values
from xlnn.expr.node import Array, Block, Constant, Expr, Part, Piece, Primitive, Shape, lift
from xlnn.expr.primitives import spelled, sqrt

NOWHERE = -1  # in place of a cell's number: there is nothing to read, as in padding


class Read(NamedTuple):
    """What each cell of a result reads in another matrix."""

    source: Expr
    cells: Array  # in the result's shape: the number of the cell, or of the window's first
    window: Shape = (1, 1)


def in_pieces(
    shape: Shape, compute: Callable[..., Array], pieces: Callable[..., Iterable[Piece]], equation: str, *args: Expr
) -> Expr:
    return Primitive(compute, None, equation, pieces=pieces, shape=shape)(*args)


def moving(source: Expr, tops: Array, left: int, shape: Shape) -> Expr:
    """A rectangle of the source that starts in another row for each formula of a piece."""
    return Part(source, (cast(int, tops), left), shape)


def picked(source: Expr, cells: Array, equation: str = "") -> Expr:
    """The source's cells in another arrangement, with 0 for NOWHERE."""
    (top, left), (height, width) = divmod(int(cells[0, 0]), source.shape[1]), cells.shape
    rectangle = np.arange(height)[:, None] * source.shape[1] + np.arange(width) + cells[0, 0]
    if top < 0 or left + width > source.shape[1] or not np.array_equal(cells, rectangle):
        return gathered(lambda cell: cell, equation, [Read(source, cells)])
    part = source[top : top + height, left : left + width]
    return spelled(part, equation.replace("{0", "{1"), source) if equation else part


def gathered(rule: Callable[..., Expr], equation: str, reads: Sequence[Read], marks: Sequence[Array] = ()) -> Expr:
    """A rule that works cell by cell, on what is read and then on the marks, which are whole numbers.

    One formula fills each rectangle that reads rectangles. There the rule gets None for NOWHERE, and must give 0
    if all are. In the equation, {0} is the first source, {1} the next different one, and so on.
    """
    sources, shape = list(dict.fromkeys(read.source for read in reads)), reads[0].cells.shape
    inputs = [Block("", Constant(np.broadcast_to(0.0, shape))) for _ in reads]
    whole = rule(*inputs, *map(lift, marks))

    def compute(*values: Array) -> Array:
        padded = {source: np.append(cells, 0.0) for source, cells in zip(sources, values, strict=True)}  # for NOWHERE
        given = {block: padded[read.source][read.cells] for block, read in zip(inputs, reads, strict=True)}
        return Values(given)[whole]

    return _from_reads(rule, compute, equation, reads, marks, merge=True)


def windowed(rule: Callable[..., Expr], compute: Callable[..., Array], equation: str, reads: Sequence[Read]) -> Expr:
    """A formula in each cell, which makes one number of the windows that it reads. `compute` takes the sources."""
    return _from_reads(rule, compute, equation, reads, (), merge=False)


def _from_reads(
    rule: Callable[..., Expr],
    compute: Callable[..., Array],
    equation: str,
    reads: Sequence[Read],
    marks: Sequence[Array],
    merge: bool,
) -> Expr:
    sources, (height, width) = list(dict.fromkeys(read.source for read in reads)), reads[0].cells.shape

    def pieces(*args: Expr) -> Iterator[Piece]:
        now = dict(zip(sources, args, strict=True))  # a quiz puts the student's matrices in their place
        cells, widths = np.array([read.cells for read in reads]), np.array([[read.source.shape[1]] for read in reads])
        numbers = np.array(marks, dtype=int).reshape(-1, height, width)
        joined = np.zeros(width - 1, bool)
        if merge:
            follows = _follows(cells[..., :-1], cells[..., 1:], 1) & (cells[..., 1:] % widths[..., None] != 0)
            both_nowhere = (cells[..., :-1] == NOWHERE) & (cells[..., 1:] == NOWHERE)
            joined = (follows | both_nowhere).all(axis=(0, 1)) & (np.diff(numbers) == 0).all(axis=(0, 1))
        for left, right in pairwise([*run_starts(joined).tolist(), width]):
            first, mark = cells[..., left], numbers[..., left]
            down = merge & _follows(first[:, :-1], first[:, 1:], widths).all(axis=0) & (np.diff(mark) == 0).all(axis=0)
            tops = run_starts(down)
            rows, columns = np.divmod(first[:, tops], widths)
            kinds = np.vstack([np.diff(tops, append=height), np.where(rows < 0, NOWHERE, columns), mark[:, tops]])
            for (tall, *rest), alike in _alike(kinds):
                parts: list[Any] = [
                    None
                    if column == NOWHERE
                    else moving(now[read.source], row[alike], column, (tall, right - left) if merge else read.window)
                    for read, row, column in zip(reads, rows, rest, strict=False)
                ]
                if any(parts):
                    yield Piece(tops[alike], left, rule(*parts, *map(lift, rest[len(reads) :])))

    return in_pieces((height, width), compute, pieces, equation, *sources)


def _follows(before: Array, after: Array, step: Array | int) -> Array:
    return np.where(before == NOWHERE, after == NOWHERE, after == before + step)


def run_starts(joined: Array) -> Array:
    """Where each run starts, given whether each item is joined to the next."""
    return np.flatnonzero(np.append(True, ~joined))


def _alike(kinds: Array) -> Iterator[tuple[list[int], Array]]:
    """Each different column of `kinds`, and where it is."""
    if (kinds == kinds[:, :1]).all():
        yield kinds[:, 0].tolist(), np.arange(kinds.shape[1])
        return
    different, which = np.unique(kinds, axis=1, return_inverse=True)
    for number, kind in enumerate(different.T.tolist()):
        yield kind, np.flatnonzero(which.ravel() == number)


def sample_products(samples: int, left: Expr, right: Expr, transposed: str = "", over_root: int = 0) -> Expr:
    """left·right for each sample, whose rows lie one under another in both. "left" or "right" may be transposed.

    With `over_root`, the product is divided by the square root of that number.
    """

    def rule(a: Any, b: Any, turn: Callable[[Any], Any], root: Any) -> Any:
        product = (turn(a) if transposed == "left" else a) @ (turn(b) if transposed == "right" else b)
        return product / root if over_root else product

    def of_one(a: Expr, b: Expr) -> Expr:
        return cast(Expr, rule(a, b, lambda matrix: matrix.T, sqrt(over_root)))

    if samples == 1:
        return of_one(left, right)

    def own_rows(matrix: Expr) -> Expr:
        height = matrix.shape[0] // samples
        return moving(matrix, np.arange(samples) * height, 0, (height, matrix.shape[1]))

    def compute(*matrices: Array) -> Array:
        a, b = (
            np.reshape(matrix, (samples, -1, operand.shape[1]))
            for matrix, operand in zip(matrices, (left, right), strict=True)
        )
        return cast(Array, rule(a, b, lambda each: each.swapaxes(1, 2), np.sqrt(over_root)).reshape(shape))

    height, width = of_one(own_rows(left), own_rows(right)).shape
    shape = (samples * height, width)
    equation = "{0:^}" + "^[T]" * (transposed == "left") + "·{1:^}" + "^[T]" * (transposed == "right")
    return in_pieces(
        shape,
        compute,
        lambda a, b: [Piece(np.arange(samples) * height, 0, of_one(own_rows(a), own_rows(b)))],
        equation + f" / √({over_root})" * bool(over_root),
        left,
        right,
    )

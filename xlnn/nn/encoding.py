"""Between the user's columns and the network's numbers: filling, scaling and one-hot, and the way back."""

from collections.abc import Sequence
from itertools import accumulate

from xlnn.columns import Column, with_scaling
from xlnn.expr.evaluate import Values
from xlnn.expr.look import BY_CELL, CONSTANT
from xlnn.expr.node import Block, Expr, Operand, Stack, lift, row_of
from xlnn.expr.primitives import (
    absolute,
    deviation_where,
    if_error,
    is_blank,
    larger,
    mean_where,
    row_argmax,
    same_label,
    total,
    where,
)

NO_SPREAD = 1e-12  # a deviation this small beside the mean is rounding, and the column is constant


class Encoding:
    """Rows of constants with one entry for each of the network's inputs, or each of its outputs."""

    def __init__(self, name: str, columns: list[Column], raw: Sequence[Expr] = (), is_train: Expr | None = None):
        """A column with no fixed scaling is fitted to its cells in `raw`, on the rows where `is_train` holds."""
        self.columns = columns
        self.starts = list(accumulate((column.width for column in columns), initial=0))
        labels = (label for column in columns for label in column.categories or [None])
        self.categories = Block(f"{name}_categories", row_of(labels), look=CONSTANT)
        self.rough_means: Block | None = None
        if all(column.scaling for column in columns):
            fixed = [(column.scaling, i) for column in columns if column.scaling for i in range(column.width)]
            self.fill = Block(f"{name}_fill", row_of(scaling.fill[i] for scaling, i in fixed), look=CONSTANT)
            self.centre = Block(f"{name}_centre", row_of(scaling.centre for scaling, _ in fixed), look=CONSTANT)
            self.scale = Block(f"{name}_scale", row_of(scaling.scale for scaling, _ in fixed), look=CONSTANT)
            return
        assert raw
        assert is_train
        # Programs add up in different orders, and lose digits when the mean is large beside the spread, as with
        # Unix times. So the mean is refined from a rough one, and the deviation is taken about it.
        rough = [0 if c.categories else if_error(mean_where(raw[i], is_train), 0) for i, c in enumerate(columns)]
        self.rough_means = Block(f"{name}_rough_means", Stack(rough, 1), look=BY_CELL)
        fills = [fill for i, cells in enumerate(raw) for fill in self._fills(i, cells, is_train)]
        self.fill = Block(f"{name}_fill", Stack(fills, 1), look=BY_CELL)
        centres: list[Operand] = []
        scales: list[Operand] = []
        for i, column in enumerate(columns):
            mean = self.fill[0, self.starts[i]]
            spread = deviation_where(raw[i], is_train, mean)
            usable = if_error(where(absolute(mean) / spread < 1 / NO_SPREAD, spread, 1), 1)
            centres += [0] * column.width if column.categories else [mean]
            scales += [1] * column.width if column.categories else [usable]
        self.centre = Block(f"{name}_centre", Stack(centres, 1), look=BY_CELL)
        self.scale = Block(f"{name}_scale", Stack(scales, 1), look=BY_CELL)

    def _fills(self, i: int, cells: Expr, is_train: Expr) -> list[Expr]:
        """The mean of the training rows; for categories, each one's share of them."""
        assert self.rough_means
        if not self.columns[i].categories:
            rough = self.rough_means[0, i]
            return [if_error(rough + mean_where(cells, is_train, rough), 0)]
        known = larger(total(is_train * (1 - is_blank(cells))), 1)
        return [total(is_train * same_label(cells, self.categories[0, slot])) / known for slot in self.slots(i)]

    def slots(self, i: int) -> range:
        return range(self.starts[i], self.starts[i + 1])

    def choices(self, i: int) -> Expr:
        return self.categories[:, self.starts[i] : self.starts[i + 1]]

    def encode(self, raw: Sequence[Expr]) -> Stack:
        """A whole table from its columns, with its missing values filled."""
        parts = []
        for i, column in enumerate(self.columns):
            cells, span = raw[i], slice(self.starts[i], self.starts[i + 1])
            known = 1 * same_label(cells, self.choices(i)) if column.categories else cells
            filled = where(is_blank(cells), self.fill[:, span], known)
            parts.append(filled if column.categories else (filled - self.centre[:, span]) / self.scale[:, span])
        return Stack(parts, 1)

    def decode(self, outputs: Expr) -> Expr:
        return outputs * self.scale + self.centre

    def frozen(self, values: Values) -> list[Column]:
        """The columns with today's scaling fixed."""
        return with_scaling(self.columns, values[self.fill], values[self.centre], values[self.scale])


def class_number(outputs: Expr) -> Expr:
    """Each row's class, from 1. A single output is the probability of the second of two."""
    return row_argmax(outputs) if outputs.shape[1] > 1 else where(outputs > 0.5, 2, lift(1))

"""Telling whether cells still hold what they were built with."""

from collections.abc import Sequence

import numpy as np

from xlnn.columns import Column
from xlnn.expr.node import Block, Expr, Stack, lift
from xlnn.expr.primitives import absolute, if_error, is_blank, largest, same_label, same_word, sine, total, where
from xlnn.sheets.layout.book import Book

CUT_DIGITS = 3e-14  # of each number, for a program that saves only 15 digits
SUMMING = 1e-12  # of the spread, for the order in which a program adds up


def gap_between(live: Expr, twin: Expr) -> Expr:
    return largest(absolute(live - twin) / (1 + absolute(twin)))


def any_of(book: Book, name: str, conditions: Sequence[Expr]) -> Expr:
    """Whether any of them holds, or cannot be told for an error."""
    if not conditions:
        return lift(0)
    flags = Stack([where(if_error(condition, 1), 1, 0) for condition in conditions], 0)
    return total(book.hide(Block(name, flags))) > 0


def has_changed(book: Book, block: Block, tolerance: Expr | float) -> Expr:
    """Whether a block differs from a hidden copy of it as built. A score that is undefined is text."""
    twin = book.hide(book.snapshot(f"built_{block.key}", block))
    return if_error(gap_between(block, twin) > tolerance, total(1 - same_word(block, twin)) > 0)


def table_changed(
    book: Book, columns: Sequence[Column], cells: Sequence[Expr], choices: Sequence[Expr | None], numbers: Expr
) -> Expr:
    """Whether a table has been edited, from a sum of each column in which every row has a weight of its own.

    The weight comes from the row's number and a category counts by its position, so sorting and renaming are no edits.
    """
    facts = book.hide(Block("column_facts", lift(np.array([_facts(column) for column in columns]))))
    widest = max(column.width for column in columns)
    marks = book.hide(Block("category_marks", lift(np.sqrt(np.arange(1.0, widest + 1)))))
    weight, sums = 2 + sine(numbers), []
    for i, (column, categories) in enumerate(zip(cells, choices, strict=True)):
        if categories:
            sums.append(total(weight * same_label(column, categories) * marks[:, : categories.shape[1]]))
        else:
            sums.append(total(weight * where(is_blank(column), facts[i, 1], column - facts[i, 0])))
    live = book.hide(Block("column_sums", Stack([if_error(summed, 0) for summed in sums], 0)))
    built = book.hide(book.snapshot("column_sums_as_built", live))
    return largest(absolute(live - built) / facts[:, 2]) > 1


def _facts(column: Column) -> tuple[float, float, float]:
    """The number that is taken from each value, what a blank counts as, and how far the sum may stray."""
    known = np.empty(0) if column.categories else column.values[~np.isnan(column.values)]
    known = known if known.size else np.ones(1)
    middle = float(np.median(known))
    spread = float(np.abs(known - middle).max()) or abs(middle) or 1.0
    return middle, 1.37 * spread, len(column.values) * (CUT_DIGITS * np.abs(known).max() + SUMMING * spread)

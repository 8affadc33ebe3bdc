"""Reading rows as people type or paste them, one formula a cell so that they fill down."""

from dataclasses import dataclass

import numpy as np

from xlnn.columns import Column
from xlnn.data.missing import MISSING, MISSING_AMONG_NUMBERS
from xlnn.expr.look import BY_CELL
from xlnn.expr.node import Block, Expr, Operand, Stack, lift
from xlnn.expr.primitives import (
    absolute,
    equal,
    first_true,
    highest_where,
    if_error,
    is_blank,
    is_number,
    lowest_where,
    row_sums,
    same_label,
    where,
)
from xlnn.expr.text import first_case, is_listed, is_text, lower_case, tidied, value_of
from xlnn.nn.encoding import Encoding
from xlnn.sheets.layout.book import Book
from xlnn.sheets.pages.data_sheet import DataSheet

# How a cell was read, other than as a number (1) or as the category at a position (1, 2, …)
UNUSABLE, FILLED = 0, -1
FAR = 0.25  # of the training range, beyond either end
USUAL_DEVIATIONS = 4  # the range of a converted model's scaled input, since its training rows are not known
ANY_NUMBER = 1e300


@dataclass(frozen=True)
class TrainingRange:
    """What the network met in training."""

    lowest: Expr  # of each of its inputs, after scaling
    highest: Expr
    gaps: list[Expr] | None = None  # whether each of the user's columns had a missing value; None if none is filled


def seen_in_training(rows: DataSheet) -> TrainingRange:
    book, table, data = rows.sheet.book, rows.table, rows.data
    is_category = [bool(column.categories) for column in data.inputs for _ in range(column.width)]
    ends = []
    for name, end, of_category in (("lowest", lowest_where, 0), ("highest", highest_where, 1)):
        cells = [
            of_category if category else if_error(end(column, table.is_in["train"]), 0)
            for column, category in zip(table.x.columns(), is_category, strict=True)
        ]
        ends.append(book.hide(Block(f"input_{name}", Stack(cells, 1))))
    gaps = [rows.filled[i, 0] < data.count for i in range(len(data.inputs))]
    return TrainingRange(ends[0], ends[1], None if data.inline else gaps)


def seen_by_model(book: Book, inputs: Encoding) -> TrainingRange:
    """Nothing is known about an input that the model does not scale."""
    scaled = (book.values[inputs.centre] != 0) | (book.values[inputs.scale] != 1)
    highest = np.where(scaled, USUAL_DEVIATIONS, ANY_NUMBER)
    return TrainingRange(
        book.hide(Block("input_lowest", lift(-highest))), book.hide(Block("input_highest", lift(highest)))
    )


class TypedRows:
    """The workings between the typed cells and the network's inputs. An input that cannot be used is an empty text."""

    def __init__(
        self,
        book: Book,
        columns: list[Column],
        encoding: Encoding | None,
        cells: list[Expr],
        in_use: Expr,
        seen: TrainingRange,
    ) -> None:
        """`in_use` is an empty text in each row that has nothing typed."""
        self.book, self.cells, self.in_use, self.seen = book, cells, in_use, seen
        self.labels: list[Block] = []  # the workings of the columns of categories
        self.readings: Block | None = None
        if encoding and (seen.gaps or any(column.categories for column in columns)):
            self.readings = self._read(encoding)
            parts = [part for i in range(len(columns)) for part in self._encode(encoding, self.readings[:, i], i)]
        else:
            scaled = [_scaled(encoding, cell, i) for i, cell in enumerate(cells)]
            parts = [
                self._guarded(where(is_number(cell), value, "")) for cell, value in zip(cells, scaled, strict=True)
            ]
        self.encoded = Block("predict_X", Stack(parts, 1), look=BY_CELL)
        self.first_unusable = Block("predict_unusable", self._guarded(first_true(is_blank(self.encoded))), look=BY_CELL)

    def first_far(self) -> Expr:
        """The position of the first input that is far outside the training range, or 0."""
        low, high = self.seen.lowest, self.seen.highest
        return first_true(absolute(self.encoded - (low + high) / 2) > (0.5 + FAR) * (high - low) + 1e-9)

    def _guarded(self, expr: Operand) -> Expr:
        return where(is_blank(self.in_use), "", expr)

    def _read(self, encoding: Encoding) -> Block:
        book, cells = self.book, self.cells
        words = [f"|{'|'.join(sorted(spellings))}|" for spellings in (MISSING_AMONG_NUMBERS, MISSING)]
        missing = book.hide(Block("missing_words", lift(np.array(words, dtype=object))))

        def otherwise(i: int, is_missing: Expr) -> Operand:
            return where(self.seen.gaps[i] * is_missing, FILLED, UNUSABLE) if self.seen.gaps else UNUSABLE

        readings = {
            i: where(is_number(cell), 1, otherwise(i, is_listed(lower_case(tidied(cell)), missing[0, 0])))
            for i, cell in enumerate(cells)
        }
        if with_labels := [i for i, column in enumerate(encoding.columns) if column.categories]:
            known = book.hide(Block("category_values", value_of(tidied(encoding.categories)), look=BY_CELL))
            texts = Block(
                "predict_texts", Stack([self._guarded(tidied(cells[i])) for i in with_labels], 1), look=BY_CELL
            )
            values = Block("predict_values", value_of(texts), look=BY_CELL)
            self.labels = [texts, values]
            for i, text, value in zip(with_labels, texts.columns(), values.columns(), strict=True):
                # Text that is a category wins. Otherwise one category alone must have the cell's value, as 020 has 20.
                exact = where(is_text(cells[i]), first_true(same_label(cells[i], encoding.choices(i))), 0)
                alike = same_label(value, known[:, encoding.starts[i] : encoding.starts[i + 1]])
                cases = [(exact > 0, exact), (equal(row_sums(1 * alike), 1), first_true(alike))]
                readings[i] = first_case(cases, otherwise(i, is_listed(text, missing[0, 1])))
        return Block("predict_readings", Stack(map(self._guarded, readings.values()), 1), look=BY_CELL)

    def _encode(self, encoding: Encoding, reading: Expr, i: int) -> list[Expr]:
        parts = []
        for position, slot in enumerate(encoding.slots(i), 1):
            known, fill = 1 * equal(reading, position), encoding.fill[0, slot]
            if not encoding.columns[i].categories:
                known, fill = _scaled(encoding, self.cells[i], slot), _scaled(encoding, fill, slot)
            value = where(equal(reading, FILLED), fill, known) if self.seen.gaps else known
            parts.append(self._guarded(where(equal(reading, UNUSABLE), "", value)))
        return parts


def _scaled(encoding: Encoding | None, value: Expr, slot: int) -> Expr:
    return (value - encoding.centre[0, slot]) / encoding.scale[0, slot] if encoding else value

"""Edits to the Data sheet that training cannot follow."""

from xlnn.expr.look import BY_CELL
from xlnn.expr.node import Block, Expr, Stack, column_of, lift
from xlnn.expr.primitives import (
    absolute,
    added,
    count_columns,
    count_filled,
    count_numbers,
    count_rows,
    differs,
    end_in_other_columns,
    end_in_other_rows,
    if_error,
    same_label,
    sine,
    total,
)
from xlnn.expr.text import sentence
from xlnn.project import Dataset
from xlnn.sheets.guards.status import Fault, added_rows, first_of
from xlnn.sheets.layout.book import Book
from xlnn.training.encoded import EncodedData

SAME_SUM = 1e-9


def data_faults(book: Book, data: Dataset, table: EncodedData, whole: Block, filled: Block) -> list[Fault]:
    """`whole` spans the user's columns, and `filled` counts the cells in use in each input and target."""
    words, title = book.words, book.area(whole).sheet
    in_columns = total(filled) + count_filled(table.row) + count_filled(table.use)
    new_column = differs(count_columns(whole), whole.shape[1]) * (count_filled(whole) > in_columns)
    resized = differs(count_rows(whole), data.count) + differs(count_numbers(table.row), data.count)
    renumbered, resplit = _other_rows(book, table)
    return [
        (if_error(resized + renumbered, 1), lift(words("training.rows_changed", sheet=title))),
        added_rows(book, whole),
        (if_error(resplit, 1), lift(words("training.split_changed", sheet=title))),
        (if_error(new_column, 1), lift(words("training.columns_changed", sheet=title))),
        _bad_cell(book, data, table, filled),
    ]


def moved_column(book: Book, data: Dataset, table: EncodedData, headings: list[Expr], margin: Block) -> Fault:
    """Names the first column that formulas no longer read under its heading, or level with the answers."""
    faults = [
        if_error(end_in_other_columns(cells, heading) + end_in_other_rows(cells, margin), 1) > 0
        for cells, heading in zip([*table.input_cells, *table.target_cells], headings, strict=True)
    ]
    return _first_column(book, data, table, "moved_column", faults, "training.column_moved")


def typed_over(book: Book, strings: Block) -> Fault:
    """Whether a string has been typed in or under a column that only spells out the tokens."""
    again = book.hide(Block(f"again_{strings.name}", strings.expr, look=BY_CELL))
    found = if_error(total(1 - same_label(strings, again)) + added_rows(book, strings)[0], 1) > 0
    return found, lift(book.words("training.strings_typed", sheet=book.area(strings).sheet))


def _other_rows(book: Book, table: EncodedData) -> tuple[Expr, Expr]:
    """Whether the table has other rows than it was built with, and whether training or testing has.

    The sines of the rows' numbers add up to the same in any order, and to something else for any other rows.
    """
    marks = sine(table.row)
    sums = [total(marks), *(total(marks * chosen) for chosen in table.is_in.values())]
    live = book.hide(Block("row_sums", Stack(sums, 0)))
    built = book.hide(book.snapshot("row_sums_as_built", live))
    changed = [absolute(live[i, 0] - built[i, 0]) > SAME_SUM for i in range(len(sums))]
    return changed[0], added(changed[1:])


def _bad_cell(book: Book, data: Dataset, table: EncodedData, filled: Block) -> Fault:
    """Names the first column with a cell that cannot be used. A blank input is fine, as it is filled."""
    faults: list[Expr] = []
    for columns, encoding in ((table.input_cells, table.inputs), (table.target_cells, table.targets)):
        for i, cells in enumerate(columns):
            wanted = filled[len(faults), 0] if encoding and encoding is table.inputs else data.count
            known = count_numbers(cells)
            if encoding and encoding.columns[i].categories:
                known = total(1 * same_label(cells, encoding.choices(i)))
            faults.append(if_error(differs(known, wanted) + differs(count_rows(cells), data.count), 1) > 0)
    return _first_column(book, data, table, "bad_column", faults, "training.bad_cell")


def _first_column(book: Book, data: Dataset, table: EncodedData, name: str, faults: list[Expr], text: str) -> Fault:
    found, column = first_of(book, name, faults, column_of(c.name for c in data.inputs + data.targets))
    return found, sentence(book.words.pattern(text), column=column, sheet=book.area(table.row).sheet)

"""From the user's table to the network's inputs and target."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from os import PathLike

from xlnn.columns import Array, Column, Note
from xlnn.data import limits
from xlnn.data.infer.fields import Field, read_field
from xlnn.data.infer.inputs import as_requested, choose_folded, choose_inputs
from xlnn.data.infer.target import TASKS, choose_target
from xlnn.data.notes import excerpt, listing, note, rows_note
from xlnn.data.read.cells import text_of
from xlnn.data.read.layout import find_table
from xlnn.data.read.memory import table_from, with_target
from xlnn.data.read.numbers import decimal_mark
from xlnn.data.read.table import Table, heading_of
from xlnn.data.read.table_files import read_table
from xlnn.errors import XlnnError, suggest
from xlnn.files import as_path


@dataclass(frozen=True)
class Selection:
    inputs: list[Column]  # in the file's order
    target: Column  # has categories exactly when the task is classification; no value is missing
    row_numbers: Array  # each row's line or row number in the user's file
    notes: list[Note]  # the task comes first


def load(
    source: object,
    target: object,
    features: Sequence[str | int] | None = None,
    task: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    decimal: str | None = None,
    folded_width: int = 0,
) -> Selection:
    """Reads a file, a data frame, a dict of columns or an array, and chooses the task and the inputs.

    Columns are given by name or by number from 1. With a table in memory, `target` may be the values themselves.
    With a `folded_width`, so many inputs make up an image or a sequence, and none is left out for not varying.
    """
    if task is not None and task not in TASKS:
        raise XlnnError(f"Unknown task {task!r}. {suggest(str(task), TASKS)}")
    table, target_index = _table_and_target(source, target, sheet, encoding)
    mark = decimal_mark(table, decimal)
    target_field, target_column, (decision, *target_notes) = choose_target(read_field(table, target_index, mark), task)
    row_numbers = table.row_numbers[target_field.rows]

    others = [index for index in range(len(table.names)) if index != target_index]
    wanted = others if features is None else _feature_indices(table, features, target_index)
    fields = [replace(read_field(table, index, mark), rows=target_field.rows) for index in wanted]
    if features is None and folded_width:
        fields, input_notes = choose_folded(fields, target_field, bool(target_column.categories), folded_width)
    elif features is None:
        fields, input_notes = choose_inputs(fields, target_field, bool(target_column.categories))
    else:
        fields = list(map(as_requested, fields))
        input_notes = [note("not_chosen", column=table.names[index]) for index in sorted({*others} - {*wanted})]
    if not fields:
        raise XlnnError(
            f"{table.source} has nothing to learn from: {listing(repr(table.names[index]) for index in others)} "
            "look like ids, dates or free text, or do not vary. Name the columns to use with --features."
        )

    inputs = [field.column() for field in fields]
    _check_width(table.source, inputs, len(row_numbers))
    for field in fields:
        filled = "filled_numbers" if field.kind == "numbers" else "filled_categories"
        input_notes += field.notes() + rows_note(filled, row_numbers[~field.present], column=field.name)
    return Selection(inputs, target_column, row_numbers, [decision, *table.notes, *target_notes, *input_notes])


@dataclass(frozen=True)
class Strings:
    """A table whose input is a column of text. Only the network can tell whether its target is a string too."""

    table: Table
    index: int
    target: Field
    notes: list[Note]

    def texts(self, index: int) -> list[str]:
        texts = [text_of(cell) for cell in self.table.columns[index]]
        for row, text in enumerate(texts):
            if len(text) != len(texts[0]) or not text:
                raise XlnnError(
                    f"{self.table.source}: {excerpt(text)!r} in cell {self.table.address(row, index)} has {len(text)} "
                    f"characters, and the first of its column has {len(texts[0])}. Pad them to one length with a "
                    "character such as _, as spaces at either end are dropped."
                )
        return texts

    def with_one_target(self, task: str | None) -> tuple[Selection, Array]:
        """With no inputs yet, and the positions of the rows that have a target."""
        field, column, (decision, *notes) = choose_target(self.target, task)
        return Selection([], column, self.table.row_numbers[field.rows], [decision, *self.notes, *notes]), field.rows


def load_strings(
    source: object,
    target: object,
    features: Sequence[str | int] | None,
    sheet: str | int | None,
    encoding: str | None,
    decimal: str | None,
) -> Strings | None:
    """The table's one input as text, if it has only one, or only one beside a column of numbers such as ids."""
    table, target_index = _table_and_target(source, target, sheet, encoding)
    others = [index for index in range(len(table.names)) if index != target_index]
    wanted = others if features is None else _feature_indices(table, features, target_index)
    mark = decimal_mark(table, decimal)
    texts = wanted if len(wanted) == 1 else [i for i in wanted if read_field(table, i, mark).kind != "numbers"]
    if len(texts) != 1 or len(wanted) > 2:
        return None
    table.require_results(texts[0])
    notes = [note("not_chosen", column=table.names[index]) for index in others if index != texts[0]]
    return Strings(table, texts[0], read_field(table, target_index, mark), table.notes + notes)


def _table_and_target(
    source: object, target: object, sheet: str | int | None, encoding: str | None
) -> tuple[Table, int]:
    name = heading_of(target) if isinstance(target, str) else ""
    by_values = isinstance(target, Iterable) and not isinstance(target, str)
    if isinstance(source, str | PathLike):
        if by_values:
            raise XlnnError(f"The target in {source} must be one column. Give its name or its number.")
        table = read_table(
            as_path(source, "The data"),
            lambda grid: find_table(grid, name),
            lambda table: bool(name and table.columns_named(name)) and len(table.row_numbers) >= limits.MIN_ROWS,
            sheet,
            encoding,
        )
    elif sheet is not None:
        raise XlnnError(f"A table in memory has no sheet {sheet!r}. Leave out the sheet.")
    else:
        table = table_from(source, name)
    if by_values:
        return with_target(table, target)
    if len(table.names) < 2:
        raise XlnnError(
            f"{table.source} has only one column, and needs inputs beside the target. "
            "In a text file, separate the columns with commas, semicolons, tabs or spaces."
        )
    if target is None:
        raise XlnnError(f"{table.source} needs --target, the column to predict. {table.choices()}")
    return table, table.find(target)


def _feature_indices(table: Table, features: Sequence[str | int], target_index: int) -> list[int]:
    indices = sorted({table.find(feature) for feature in ([features] if isinstance(features, str) else features)})
    if not indices:
        raise XlnnError(f"--features names no column. {table.choices()}")
    if target_index in indices:
        raise XlnnError(
            f"{table.names[target_index]!r} is the target and cannot be an input. Take it out of --features."
        )
    return indices


def _check_width(source: str, inputs: list[Column], rows: int) -> None:
    width = sum(column.width for column in inputs)
    if width > limits.MAX_INPUTS or width * rows > limits.MAX_CELLS:
        widest = max(inputs, key=lambda column: column.width)
        cause = f" ({widest.name!r} takes {widest.width:,}, one for each category)" if widest.width > 1 else ""
        raise XlnnError(
            f"{source} gives {width:,} inputs{cause} in {rows:,} rows, past the limit of {limits.MAX_INPUTS:,} "
            f"inputs or {limits.MAX_CELLS:,} cells. Choose fewer columns with --features."
        )

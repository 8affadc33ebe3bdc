"""Tables that are already in Python: data frames, dicts of columns, arrays and lists of rows."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from xlnn.columns import Array
from xlnn.data import limits
from xlnn.data.read.cells import text_of
from xlnn.data.read.header import DataProfile, find_header
from xlnn.data.read.table import ColumnCells, Row, Table, heading_of
from xlnn.errors import XlnnError

SOURCE = "The table"


def table_from(source: Any, target: str) -> Table:
    labels, columns, first_row = _labelled_columns(source, target)
    if not columns:
        raise XlnnError(f"{SOURCE} is empty. Give one with rows and columns.")
    # A data frame's default labels count from 0, and would be mistaken for column numbers.
    headings = [""] * len(labels) if labels == list(range(len(labels))) else list(map(heading_of, labels))
    arrays = [_as_vector(column, f"Column {label!r}") for label, column in zip(labels, columns, strict=True)]
    height = len(arrays[0])
    for label, array in zip(labels, arrays, strict=True):
        if len(array) != height:
            raise XlnnError(f"Column {label!r} has {len(array)} values and the first has {height}. Make them equal.")
    limits.check_size(SOURCE, height, len(arrays))
    return Table(SOURCE, headings, list(map(_as_cells, arrays)), np.arange(height) + first_row)


def with_target(table: Table, values: Any) -> tuple[Table, int]:
    """The table with the target's values as a column, and the index of that column."""
    cells = _as_cells(_as_vector(values, "The target"))
    if len(cells) != len(table.row_numbers):
        raise XlnnError(f"The target has {len(cells)} values for {len(table.row_numbers)} rows. Give one for each row.")
    name = getattr(values, "name", None)
    heading = heading_of(name) if isinstance(name, str) and name else "Target"
    if heading in table.names:
        index = table.names.index(heading)
        if list(map(text_of, table.columns[index])) == list(map(text_of, cells)):
            return table, index
    return replace(table, headings=[*table.headings, heading], columns=[*table.columns, cells]), len(table.columns)


def _labelled_columns(source: Any, target: str) -> tuple[list[Any], list[Any], int]:
    """The labels, the columns, and the number of the first row of data."""
    if hasattr(source, "columns"):
        labels = list(getattr(source, "column_names", None) or source.columns)
        if hasattr(source, "iloc"):  # by position, since pandas lets labels repeat
            return labels, [source.iloc[:, index] for index in range(len(labels))], 1
        return labels, [source[label] for label in labels], 1
    if isinstance(source, Mapping):
        return list(source), list(source.values()), 1
    if hasattr(source, "__array__"):
        array = np.asarray(source)
        if array.dtype.names:
            return list(array.dtype.names), [array[name] for name in array.dtype.names], 1
        if array.ndim not in (1, 2):
            raise XlnnError(f"{SOURCE} has shape {array.shape}. Reshape it to rows × columns.")
        if array.dtype.kind in "biuf":
            columns = list(np.atleast_2d(array.T))
            return list(range(len(columns))), columns, 1
        source = array.tolist()
    if not _is_sequence(source):
        raise XlnnError(f"Cannot read a {type(source).__name__} as a table. Give a path, a data frame or an array.")
    return _columns_of_rows(list(source), target)


def _columns_of_rows(records: list[Any], target: str) -> tuple[list[Any], list[Any], int]:
    if all(isinstance(record, Mapping) for record in records):
        labels = list(dict.fromkeys(label for record in records for label in record))
        return labels, [[record.get(label) for record in records] for label in labels], 1
    rows: list[Row] = [list(record) if _is_sequence(record) else [record] for record in records]
    for number, row in enumerate(rows, 1):
        if len(row) != len(rows[0]):
            raise XlnnError(f"Row {number} has {len(row)} values and row 1 has {len(rows[0])}. Make them equal.")
    texts: list[Row] = [list(map(text_of, row)) for row in rows[:1000]]
    header, _ = find_header(texts, list(range(len(texts))), DataProfile(texts), target)
    if header == 0 and all(isinstance(cell, str) for cell in rows[0]):
        return list(rows[0]), list(zip(*rows[1:], strict=True)) or [[]] * len(rows[0]), 2
    return list(range(len(rows[0]))), list(zip(*rows, strict=True)), 1


def _is_sequence(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _as_vector(values: Any, what: str) -> Array:
    if hasattr(values, "__array__"):
        array = np.ma.filled(values.astype(object), np.nan) if np.ma.is_masked(values) else np.asarray(values)
    else:
        array = np.array(list(values) if _is_sequence(values) else values, dtype=object)
    if array.ndim != 1 and array.shape[1:] != (1,):
        raise XlnnError(f"{what} has shape {array.shape}. Give one value for each row.")
    return array.reshape(-1)


def _as_cells(array: Array) -> ColumnCells:
    """Numbers and durations become an array of floats. Anything else becomes floats and texts, as from a file."""
    if array.dtype.kind in "iuf":
        return array.astype(float)
    if array.dtype.kind == "M":
        array = array.astype("datetime64[s]")
    elif array.dtype.kind == "m":
        return array / np.timedelta64(1, "s")
    return [float(cell) if isinstance(cell, float | np.floating) else text_of(cell) for cell in array.tolist()]

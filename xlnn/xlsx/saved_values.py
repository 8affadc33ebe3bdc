"""The values that a saved workbook holds, exactly and with no recalculation."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from io import BytesIO
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.datetime import to_excel
from python_calamine import CellError

from xlnn.xlsx.days import days_in
from xlnn.xlsx.model import MAX_ROWS
from xlnn.xlsx.values import SheetTooLarge, SheetValues, reading

# From a sheet's name, rows and columns to the cells' values, row by row. An error reads as its text, such as #NUM!
CellReader = Callable[[str, list[int], list[int]], list[object]]


def stored_cells(path: Path) -> CellReader:
    with reading(path):
        # Hides the styles from the reader, so that a number formatted as a date is read as the number.
        data = path.read_bytes().replace(b"xl/styles.xml", b"xl/styles.off")
    book = SheetValues(path, data, keep_errors=True)

    @cache
    def grid(sheet: str) -> Sequence[Sequence[object]]:
        try:
            return book.rows(sheet)
        except SheetTooLarge:  # a very wide matrix above a very tall one leaves a vast sheet that is nearly empty
            with reading(path):
                return _ragged_rows(data, sheet)

    def cells(sheet: str, rows: list[int], columns: list[int]) -> list[object]:
        all_lines = grid(sheet)
        lines = (all_lines[row - 1] if row <= len(all_lines) else [] for row in rows)
        values = (line[column - 1] if column <= len(line) else "" for line in lines for column in columns)
        return [value if type(value) in final_types else _converted(value, book.format) for value in values]

    final_types = (float, int, bool) if book.format == "ods" else (float, int, bool, str)
    return cells


def _converted(value: Any, file_format: str) -> object:
    """An error becomes its text. A date, which ods and Strict xlsx files store as such, becomes its number of days."""
    if isinstance(value, CellError):
        return value.value
    if isinstance(value, str):
        return value if not value.startswith(("PT", "-PT")) or math.isnan(days := days_in(value)) else days
    # Excel counts a 29 February 1900, so before that day the two formats differ by one.
    return days_in(str(value)) if file_format == "ods" else to_excel(value)  # type: ignore[no-untyped-call]


def _ragged_rows(data: bytes, title: str) -> list[list[object]]:
    """Slower, but each row is only as long as its own cells."""
    sheet: Any = openpyxl.load_workbook(BytesIO(data), read_only=True, data_only=True)[title]
    sheet.reset_dimensions()
    rows = sheet.iter_rows(max_row=MAX_ROWS, values_only=True)
    return [["" if value is None else value for value in row] for row in rows]

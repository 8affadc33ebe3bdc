"""A whole build against XlsxWriter merely writing the same cells, which it is handed ready-made."""

from pathlib import Path
from typing import Any

import numpy as np
import xlsxwriter
from measure import best, megabytes, row, table
from networks import RUNS, project_of

import xlnn
from xlnn.sheets.books.compose import compose
from xlnn.xlsx.model import Style, Worksheet

Call = tuple[str, tuple[Any, ...], Style, tuple[Any, ...]]  # a method, and its arguments around the format


def calls_of(sheet: Worksheet) -> list[Call]:
    calls: list[Call] = [
        ("write", (top - 1, left - 1, value), style, ()) for (top, left), (value, style) in sheet.labels.items()
    ]
    for cells in sheet.cells:
        rows, values = (cells.rows - 1).tolist(), cells.values.tolist()
        plain = np.ones(cells.values.shape, dtype=bool)
        for formulas in cells.formulas:
            for line, numbers in zip(formulas.lines.tolist(), formulas.numbers.tolist(), strict=True):
                top, left, text = rows[line], cells.left - 1 + formulas.column, formulas.pattern % tuple(numbers)
                where = (top, left, top + formulas.shape[0] - 1, left + formulas.shape[1] - 1)
                result = values[line][formulas.column]
                calls.append(("write_array_formula", (*where, f"={text}"), cells.style, (result,)))
                plain[line, formulas.column] = False
        for line, column in np.argwhere(plain).tolist():
            value = values[line][column]
            method = "write_string" if isinstance(value, str) else "write_number"
            if value is None or value != value:
                method, value = "write_blank", None
            calls.append((method, (rows[line], cells.left - 1 + column, value), cells.style, ()))
    return calls


def write(path: Path, sheets: dict[str, list[Call]]) -> None:
    with xlsxwriter.Workbook(path) as book:
        formats: dict[Style, Any] = {}
        for title, calls in sheets.items():
            sheet = book.add_worksheet(title)
            for method, before, style, after in calls:
                if style not in formats:
                    formats[style] = book.add_format({"bold": style.bold, "num_format": style.number_format})
                getattr(sheet, method)(*before, formats[style], *after)


def run(folder: Path) -> None:
    table("Build against XlsxWriter", "Run", "Cells", "xlnn", "XlsxWriter", "Faster by", "File size")
    ours, theirs = folder / "ours.xlsx", folder / "theirs.xlsx"
    for name, options in (RUNS | {"`transformer`": {"template": "transformer"}}).items():
        built = best(lambda options=options: xlnn.build(ours, force=True, **options), 5)
        sheets = {sheet.title: calls_of(sheet) for sheet in compose(project_of(options))[0].render().sheets}
        written = best(lambda sheets=sheets: write(theirs, sheets))
        cells, size = sum(map(len, sheets.values())), megabytes(ours) / megabytes(theirs)
        row(name, f"{cells:,}", f"{built:.2f} s", f"{written:.2f} s", f"{written / built:.1f}×", f"{size:.2f}×")

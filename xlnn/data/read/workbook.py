"""A workbook's sheet as a grid, going by what the file states: merged cells, totals, and formulas with no results."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from xlnn.data import limits
from xlnn.data.notes import note
from xlnn.data.read.table import NO_RESULT, Grid
from xlnn.errors import XlnnError
from xlnn.xlsx.ods import OdsPackage, read_package
from xlnn.xlsx.read import Package
from xlnn.xlsx.values import Box, Position, SheetValues, cell_address

Rows = list[list[object]]

_VERTICAL_RANGE = re.compile(r"(?<![!\w$])\$?([A-Z]{1,3})\$?\d+:\$?\1\$?\d+")
_REFERENCE = re.compile(r"(?<![!\w$])\$?[A-Z]{1,3}\$?\d+")  # to the same sheet
_DATA_ERRORS = ("#DIV/0!", "#N/A", "#NUM!")  # any other may mean that the engine lacks a feature


class SheetGrids:
    def __init__(self, path: Path) -> None:
        self.path, self._values = path, SheetValues(path)
        self.names, self.hidden = self._values.names, self._values.hidden

    @cached_property
    def _package(self) -> Package | OdsPackage | None:
        return None if self._values.format == "xls" else read_package(self.path)

    def grid(self, sheet: str) -> Grid:
        source = f"{self.path} (sheet {sheet!r})" if len(self.names) > 1 else str(self.path)
        rows = self._values.rows(sheet)
        grid = Grid.collect(source, enumerate(rows, 1))  # first, so that a sheet past the limits is refused quickly
        if not grid.rows:
            return grid
        totals, package = set(), self._package
        if package:
            formulas = package.formulas(sheet)
            totals = package.totals_rows(sheet) | _derived_rows(rows, formulas)
            in_data = [(row, column) for row, column in formulas if row not in totals]
            # Scripts save a formula with nothing, or with 0, as its result.
            stale = [cell for cell in in_data if _value_at(rows, *cell) in ("", 0)]
            if stale and (package.asks_to_recalculate or len(stale) == len(in_data)):
                self._calculate(sheet, rows, stale)
                grid = replace(Grid.collect(source, enumerate(rows, 1)), notes=[note("calculated")])
        merged = package.merged[sheet] if isinstance(package, OdsPackage) else self._values.merged(sheet)
        return replace(grid, totals=totals, spans=_unmerge(rows, merged, set(grid.row_numbers)))

    def _calculate(self, sheet: str, rows: Rows, cells: list[Position]) -> None:
        """Puts in each cell's result, or NO_RESULT where the engine gives none."""
        from xlnn.xlsx.engines import ERRORS, default_engine, recalculated

        results: Sequence[object] = [NO_RESULT] * len(cells)
        with suppress(XlnnError), recalculated(self.path, default_engine()) as read:
            results = [read(sheet, [row], [column])[0] for row, column in cells]
        width = max(len(rows[0]), *(column for _, column in cells))
        rows += [[] for _ in range(len(rows), max(cells)[0])]
        for line in rows:
            line += [""] * (width - len(line))
        for (row, column), result in zip(cells, results, strict=True):
            rows[row - 1][column - 1] = NO_RESULT if result in ERRORS and result not in _DATA_ERRORS else result


def _value_at(rows: Rows, row: int, column: int) -> object:
    return rows[row - 1][column - 1] if row <= len(rows) and column <= len(rows[row - 1]) else ""


def _derived_rows(rows: Rows, formulas: dict[Position, str]) -> set[int]:
    """The numbers of the rows whose formulas sum up their columns, or were filled down past the end of the data."""
    referring = {row for (row, _), text in formulas.items() if not text or _REFERENCE.search(text)}
    if not referring:
        return set()
    summing = {
        row
        for (row, column), text in formulas.items()
        if ":" in text
        and any(f"{letters}{row}" == cell_address(row, column) for letters in _VERTICAL_RANGE.findall(text))
    }
    formula_counts = Counter(row for row, _ in formulas)
    typed_counts = Counter(
        row
        for row, cells in enumerate(rows, 1)
        for column, cell in enumerate(cells, 1)
        if isinstance(cell, int | float) and (row, column) not in formulas
    )
    totals = {row for row in summing if formula_counts[row] > typed_counts[row]}
    if 2 * len(totals) >= len(rows) - 1:  # a formula that most rows have is a running total, which is data
        return set()
    # Below the last row with a typed number, formulas have only empty cells to work on.
    last = max(typed_counts) if len(typed_counts) >= limits.MIN_ROWS else math.inf
    return totals | {row for row in referring if row > last and _is_bare(rows, row, formulas)}


def _is_bare(rows: Rows, row: int, formulas: dict[Position, str]) -> bool:
    """Whether nothing but a label has been typed into the row."""
    cells = enumerate(rows[row - 1] if row <= len(rows) else (), 1)
    return sum(cell != "" and (row, column) not in formulas for column, cell in cells) <= 1


def _unmerge(rows: Rows, merged: list[Box], used_rows: set[int]) -> dict[int, list[list[int]]]:
    """Copies each merged value down, and returns the columns that it spans in each row.

    It is not yet copied across, since a title would then look like a header. A row or column that holds nothing of
    its own only makes the cell larger, and gets no copy.
    """
    spans: dict[int, list[list[int]]] = defaultdict(list)
    is_wide = any(left < right for (_, left), (_, right) in merged)
    used = [any(cell != "" for cell in cells) for cells in zip(*rows, strict=True)] if is_wide else []
    for (top, left), (bottom, right) in merged:
        if (value := _value_at(rows, top, left)) != "":
            columns = [left - 1, *(index for index in range(left, min(right, len(used))) if used[index])]
            for row in used_rows.intersection(range(top, min(bottom, len(rows)) + 1)):
                rows[row - 1][left - 1] = value
                if len(columns) > 1:
                    spans[row].append(columns)
    return spans

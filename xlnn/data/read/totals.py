"""Finds the rows that sum up others. A label such as "Total" makes a row a suspect, and its numbers decide."""

import re
import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np

from xlnn.columns import Array
from xlnn.data import limits
from xlnn.data.read.cells import parse_quantity, text_of
from xlnn.data.read.numbers import evident_decimal_mark, plain_numbers
from xlnn.data.read.table import ColumnCells, Table

_TOTAL = r"(sub-?|grand )?totals?|summe|gesamt|(gesamt)?ergebnis|mean|average|avg|mittelwert|median"
_TOTAL_IN_KANJI = "合計|總計|総計|小計|集計|平均"
# In a table's last rows these labels are enough, since the total may cover rows that the file does not have.
_SURE_LABEL = re.compile(rf"({_TOTAL}|{_TOTAL_IN_KANJI}|計|all|sum)[:.]?", re.IGNORECASE)
_SUMMARY_WORD = re.compile(
    rf"\b({_TOTAL}|all|sum|count|min|max|minimum|maximum|std|stdev|sd|sem|deviation)\b|{_TOTAL_IN_KANJI}", re.IGNORECASE
)
_LETTER = re.compile(r"[^\W\deE]")
_COLUMNS_TRIED = 6
_FOOT_ROWS = 12
_MAX_MISSES = 20  # the search stops after this many consecutive suspects prove to be data
_UNLIKELY, _BEYOND_CHANCE = 0.5, 1e-3  # limits on the chance that a row of data matches a statistic by luck

Statistic = Callable[[Array], Any]
_SUM_ONLY: list[Statistic] = [partial(np.nansum, axis=0)]
_SUM_MEAN_COUNT: list[Statistic] = [
    *_SUM_ONLY,
    partial(np.nanmean, axis=0),
    lambda group: np.isfinite(group).sum(axis=0),
]
_ALL_STATISTICS: list[Statistic] = [
    *_SUM_MEAN_COUNT,
    *(partial(np.nanquantile, q=q, axis=0) for q in (0, 0.25, 0.5, 0.75, 1)),
    *(partial(np.nanstd, axis=0, ddof=ddof) for ddof in (0, 1)),
    lambda group: np.nanstd(group, axis=0, ddof=1) / np.sqrt(len(group)),
]


def summary_rows(table: Table) -> set[int]:
    """The indices of the totals, subtotals and rows of statistics."""
    if len(table.row_numbers) <= limits.MIN_ROWS:
        return set()
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a group may have no numbers
        finder = _SummaryFinder(table)
        found = finder.subtotals(sorted(finder.labelled))
        found |= finder.subtotals(sorted(finder.unusual | found), strict=True)
        found |= finder.footer_rows(found)
        is_first_suspect = 0 in finder.labelled | finder.unusual  # a grand total may stand above the data
        if is_first_suspect and finder.chance(0, finder.numbers_without(found | {0}), _SUM_MEAN_COUNT) < _BEYOND_CHANCE:
            found.add(0)
    return found


class _SummaryFinder:
    def __init__(self, table: Table) -> None:
        self.count = count = len(table.row_numbers)
        step = max(count // 15, 1)
        numeric = [
            index
            for index, cells in enumerate(table.columns)
            if 2 * sum(parse_quantity(cell) is not None for cell in cells[::step])
            > sum(cell != "" for cell in cells[::step])
        ]
        tried = numeric[-_COLUMNS_TRIED:]
        mark = evident_decimal_mark(cell for index in tried for cell in table.columns[index][::step])
        self.numbers = np.array([_numbers(table.columns[index], mark) for index in tried]).reshape(-1, count).T
        self.labelled: set[int] = set()  # the rows with a word such as "total"
        self.labelled_once: set[int] = set()  # those of them whose label no other row has
        self.sure: set[int] = set()  # those of them whose label needs no proof
        self.unusual: set[int] = set()  # the rows with a rare label in a column of numbers or of repeated labels
        for index, cells in enumerate(table.columns):
            if index in numeric[1:]:
                continue
            labels = Counter(cell for cell in cells if isinstance(cell, str))
            texts = {cell: text_of(cell) for cell in labels if index not in numeric or _LETTER.search(cell)}
            suspect = {cell for cell, text in texts.items() if len(text) < 80 and _SUMMARY_WORD.search(text)}
            repeats = index in numeric or 2 * sum(times for times in labels.values() if times > 1) > count
            rare = {
                cell for cell in texts if repeats and (labels[cell] == 1 or (not cell and 3 * labels[cell] <= count))
            }
            unique = {cell for cell in suspect if labels[cell] == 1}
            sure = {cell for cell in unique if _SURE_LABEL.fullmatch(texts[cell])}
            kinds = ((suspect, self.labelled), (unique, self.labelled_once), (sure, self.sure), (rare, self.unusual))
            for wanted, rows in kinds:
                rows.update(row for row, cell in enumerate(cells if wanted else ()) if cell in wanted)
        suspects = self.labelled | self.unusual | {count - 1}
        self.ordinary = self.numbers_without(suspects if 2 * len(suspects) < count else set())[:: max(count // 1000, 1)]

    def numbers_without(self, rows: set[int], end: int | None = None) -> Array:
        return np.delete(self.numbers[:end], [row for row in rows if end is None or row < end], axis=0)

    def chance(self, row: int, group: Array, statistics: list[Statistic]) -> float:
        """How likely it is that a row of data would match a statistic of the group as well as this row does.

        It is infinite unless most of the row's numbers match one.
        """
        has_number = np.isfinite(values := self.numbers[row])
        if not len(group) or not has_number.any():
            return np.inf
        values, group, others = values[has_number], group[:, has_number], self.ordinary[:, has_number]
        half_digit = np.array([10.0 ** -len(f"{value:.10g}".partition(".")[2]) / 2 for value in values])
        errors = np.abs(np.array([statistic(group) for statistic in statistics]) - values)
        allowed = np.tile(half_digit * 1.001, (len(statistics), 1))
        allowed[0] *= 1 + 2 * np.sqrt(len(group) - 1)  # a sum may be of the numbers before they were rounded
        error = np.where(errors <= allowed, errors, np.inf).min(axis=0)
        if 2 * np.isfinite(error).sum() <= len(values):
            return np.inf
        near = np.maximum(error, half_digit)
        spread = np.nanmedian(np.abs(others - values), axis=0)
        as_near = np.mean(np.abs(others - values) <= near, axis=0)
        chances = np.maximum(near / np.maximum(spread, near), as_near) * len(statistics)
        chances[np.abs(values) > 2 * np.nanmax(np.abs(others), axis=0)] /= 100  # no row of data is so far out
        return float(np.prod(chances.clip(max=1)))

    def subtotals(self, suspects: list[int], strict: bool = False) -> set[int]:
        """The suspects that sum up rows above or below them. Unless `strict`, weak matches count if most match."""
        chances: dict[int, float] = {}
        start, misses = 0, 0
        for (before, row), after in zip(pairwise([-1, *suspects]), [*suspects[1:], self.count], strict=False):
            groups = {(start, row), (before + 1, row), (row + 1, after)}
            chance = min(self.chance(row, self.numbers[first:end], _SUM_MEAN_COUNT) for first, end in groups)
            if chance < (_BEYOND_CHANCE / len(suspects) if strict else np.inf):
                chances[row], start, misses = chance, row + 1, 0
            elif (misses := misses + 1) > _MAX_MISSES:
                break
        if 2 * len(chances) > len(suspects) and np.prod(list(chances.values())) < _BEYOND_CHANCE * 0.5 ** len(chances):
            return set(chances)
        return {row for row, chance in chances.items() if chance < _BEYOND_CHANCE / len(suspects)}

    def footer_rows(self, subtotals: set[int]) -> set[int]:
        """The last rows that hold statistics of the whole table, and any rows below them that are unlike data."""
        found: set[int] = set()
        proven: set[int] = set()
        for row in range(max(self.count - _FOOT_ROWS, limits.MIN_ROWS), self.count):
            labelled, unusual = row in self.labelled_once, row in self.unusual
            is_below = row - 1 in found or (bool(found) and unusual)
            chance = np.inf
            if labelled or unusual or is_below or row == self.count - 1:
                statistics = _ALL_STATISTICS if labelled or is_below else _SUM_MEAN_COUNT if unusual else _SUM_ONLY
                chance = self.chance(row, self.numbers_without(subtotals | found, end=row), statistics)
            if chance < _BEYOND_CHANCE:
                proven.add(row)
            if row in proven or (labelled and chance < _UNLIKELY) or (is_below and (chance < np.inf or unusual)):
                found.add(row)
            elif row not in subtotals:  # this row is data, so of the rows above it only the proven ones stay
                found &= proven
        last = self.count - 1
        while last in found | subtotals | self.sure:
            found.add(last)
            last -= 1
        return found


def _numbers(cells: ColumnCells, mark: str) -> Array:
    if (plain := plain_numbers(list(cells), mark or ".")) is not None:
        return plain
    quantities = {cell: parse_quantity(cell) for cell in set(cells)}
    return np.array([quantity.value(mark) if (quantity := quantities[cell]) else np.nan for cell in cells])

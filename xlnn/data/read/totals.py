"""Finds the rows that sum up others. A label only makes a row a suspect: its numbers must bear it out."""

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
from xlnn.data.read.numbers import evident_mark, plain_numbers
from xlnn.data.read.table import Cells, Table

_TOTAL = r"(sub-?|grand )?totals?|summe|gesamt|(gesamt)?ergebnis|mean|average|avg|mittelwert|median"
_TOTAL_IN_KANJI = "合計|總計|総計|小計|集計|平均"
# At the foot of a table, these need no proof: the total may be over rows that the file does not have.
_SURE_LABEL = re.compile(rf"({_TOTAL}|{_TOTAL_IN_KANJI}|計|all|sum)[:.]?", re.IGNORECASE)
_SUMMARY_WORD = re.compile(
    rf"\b({_TOTAL}|all|sum|count|min|max|minimum|maximum|std|stdev|sd|sem|deviation)\b|{_TOTAL_IN_KANJI}", re.IGNORECASE
)
_LETTER = re.compile(r"[^\W\deE]")
_COLUMNS_TRIED = 6
_FOOT_ROWS = 12
_PATIENCE = 20  # suspects in a row that prove to be data
_UNLIKELY, _BEYOND_CHANCE = 0.5, 1e-3

Statistic = Callable[[Array], Any]
_SUM: list[Statistic] = [partial(np.nansum, axis=0)]
_USUAL: list[Statistic] = [*_SUM, partial(np.nanmean, axis=0), lambda group: np.isfinite(group).sum(axis=0)]
_ANY: list[Statistic] = [
    *_USUAL,
    *(partial(np.nanquantile, q=q, axis=0) for q in (0, 0.25, 0.5, 0.75, 1)),
    *(partial(np.nanstd, axis=0, ddof=ddof) for ddof in (0, 1)),
    lambda group: np.nanstd(group, axis=0, ddof=1) / np.sqrt(len(group)),
]


def summary_rows(table: Table) -> set[int]:
    """The indices of the totals, subtotals and rows of statistics."""
    if len(table.row_numbers) <= limits.MIN_ROWS:
        return set()
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a group may have no numbers
        rows = _Rows(table)
        found = rows.subtotals(rows.worded)
        found |= rows.subtotals(sorted({*rows.odd, *found}), strict=True)
        found |= rows.at_the_foot(found)
        if 0 in {*rows.worded, *rows.odd} and rows.chance(0, rows.without(found | {0}), _USUAL) < _BEYOND_CHANCE:
            found.add(0)
    return found


class _Rows:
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
        mark = evident_mark(cell for index in tried for cell in table.columns[index][::step])
        self.numbers = np.array([_numbers(table.columns[index], mark) for index in tried]).reshape(-1, count).T
        self.single: set[int] = set()  # the worded rows whose label no other row has
        self.sure: set[int] = set()  # the rows with a label that needs no proof
        worded: set[int] = set()  # with a word such as "total"
        odd: set[int] = set()  # with a label that is unlike its column's others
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
            single = {cell for cell in suspect if labels[cell] == 1}
            sure = {cell for cell in single if _SURE_LABEL.fullmatch(texts[cell])}
            for kind, rows in ((suspect, worded), (rare, odd), (single, self.single), (sure, self.sure)):
                rows.update(row for row, cell in enumerate(cells if kind else ()) if cell in kind)
        self.worded, self.odd = sorted(worded), sorted(odd)
        suspects = {*worded, *odd, count - 1}
        self.ordinary = self.without(suspects if 2 * len(suspects) < count else set())[:: max(count // 1000, 1)]

    def without(self, rows: set[int], end: int | None = None) -> Array:
        return np.delete(self.numbers[:end], [row for row in rows if end is None or row < end], axis=0)

    def chance(self, row: int, group: Array, statistics: list[Statistic]) -> float:
        """How likely it is that a row of data would match a statistic of the group as well as this row does.

        It is infinite unless most of the row's numbers match one.
        """
        shown = np.isfinite(values := self.numbers[row])
        if not len(group) or not shown.any():
            return np.inf
        values, group, others = values[shown], group[:, shown], self.ordinary[:, shown]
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
        """Those that sum up the rows above or below. Unless `strict`, weak matches count if most suspects match."""
        chances: dict[int, float] = {}
        start, misses = 0, 0
        for (before, row), after in zip(pairwise([-1, *suspects]), [*suspects[1:], self.count], strict=False):
            groups = {(start, row), (before + 1, row), (row + 1, after)}
            chance = min(self.chance(row, self.numbers[first:end], _USUAL) for first, end in groups)
            if chance < (_BEYOND_CHANCE / len(suspects) if strict else np.inf):
                chances[row], start, misses = chance, row + 1, 0
            elif (misses := misses + 1) > _PATIENCE:
                break
        if 2 * len(chances) > len(suspects) and np.prod(list(chances.values())) < _BEYOND_CHANCE * 0.5 ** len(chances):
            return set(chances)
        return {row for row, chance in chances.items() if chance < _BEYOND_CHANCE / len(suspects)}

    def at_the_foot(self, subtotals: set[int]) -> set[int]:
        """The statistics of the whole table, and whatever is unlike data below them."""
        found: set[int] = set()
        proven: set[int] = set()
        worded, odd = self.single, set(self.odd)
        for row in range(max(self.count - _FOOT_ROWS, limits.MIN_ROWS), self.count):
            is_below = row - 1 in found or (bool(found) and row in odd)
            chance = np.inf
            if row in worded or row in odd or is_below or row == self.count - 1:
                statistics = _ANY if row in worded or is_below else _USUAL if row in odd else _SUM
                chance = self.chance(row, self.without(subtotals | found, end=row), statistics)
            if chance < _BEYOND_CHANCE:
                proven.add(row)
            if (
                row in proven
                or (row in worded and chance < _UNLIKELY)
                or (is_below and (chance < np.inf or row in odd))
            ):
                found.add(row)
            elif row not in subtotals:  # the data goes on, so only what is beyond chance was a summary
                found &= proven
        last = self.count - 1
        while last in found | subtotals | self.sure:
            found.add(last)
            last -= 1
        return found


def _numbers(cells: Cells, mark: str) -> Array:
    if (plain := plain_numbers(list(cells), mark or ".")) is not None:
        return plain
    quantities = {cell: parse_quantity(cell) for cell in set(cells)}
    return np.array([quantity.value(mark) if (quantity := quantities[cell]) else np.nan for cell in cells])

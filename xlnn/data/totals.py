"""Finds the rows that are not data but about it: totals, subtotals and footnotes."""

import re
from collections.abc import Callable
from functools import cache

import numpy as np

from xlnn.columns import Array
from xlnn.data import limits
from xlnn.data.cells import parse_quantity, text_of
from xlnn.data.header import Profile
from xlnn.data.table import Row

_SUBTOTAL = re.compile(r"sub-?totals?\b.*|小計", re.IGNORECASE)
SUMMARY = re.compile(
    r"((grand )?totals?|sum|summe|gesamt|(gesamt)?ergebnis|mean|average|avg|median|min|max|count|std|sd"
    r"|合計|總計|総計|集計|計|平均)[:.]?",
    re.IGNORECASE,
)
_COLUMNS_ADDED = 8
_PATIENT_ROWS = 300  # of a sum that has already passed its total, and may yet come back to it


def without_totals(rows: list[Row], indices: list[int], profile: Profile, mark: str) -> list[int]:
    """Those of the indices whose rows are data. `mark` is the table's decimal mark."""
    kept = [index for index in indices if not _SUBTOTAL.fullmatch(_first_text(rows[index])[1])]

    @cache
    def numbers(index: int) -> Array:
        cells = (
            rows[index][column] if column < len(rows[index]) else ""
            for column in sorted(profile.numeric)[-_COLUMNS_ADDED:]
        )
        return np.array([quantity.value(mark) if (quantity := parse_quantity(cell)) else 0.0 for cell in cells])

    for _ in range(min(limits.MAX_TITLE_ROWS, len(kept) - 1)):
        row = rows[kept[-1]]
        column, text = _first_text(row)
        # "Average" is also a rating, but then other rows have it too.
        labelled = SUMMARY.fullmatch(text) and all(_first_text(rows[other]) != (column, text) for other in kept[:-1])
        if labelled or (not profile.is_wide(row) and profile.votes(row)[0] == 0):
            kept.pop()
        elif sums := _sums(kept, numbers) or _sums(kept[:-1], numbers):  # the last row may be the total of the others
            kept = [index for index in kept if index not in sums]
        else:
            break
    return kept


def _sums(indices: list[int], numbers: Callable[[int], Array]) -> set[int]:
    """The rows that each add up the group above them, if the whole table is made of such groups, or is one."""
    if len(indices) <= limits.MIN_ROWS or not numbers(indices[-1]).any():
        return set()
    sums: set[int] = set()
    remaining = reversed(indices)
    for last in remaining:
        if not (shown := numbers(last) != 0).any():
            continue  # such as the heading of a group
        total, running, copied = numbers(last)[shown], 0.0, np.zeros(shown.sum(), dtype=bool)
        for count, index in enumerate(remaining, 1):
            values = numbers(index)[shown]
            running = running + values
            # A number that is also one of its terms proves little, in a column of zeros and ones.
            copied |= (values == total) & (count > 1 or not sums)
            if 2 * ((np.abs(running - total) <= 1e-4 * np.abs(total)) & ~copied).sum() > len(total):
                break
            if count > _PATIENT_ROWS and 2 * (np.abs(running) > np.abs(total)).sum() >= len(total):
                return set()
        else:
            return set()
        sums.add(last)
    return sums if 3 * len(sums) <= len(indices) else set()


def _first_text(row: Row) -> tuple[int, str]:
    for index, cell in enumerate(row):
        if text := text_of(cell):
            return index, text
    return 0, ""

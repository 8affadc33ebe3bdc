"""Sets aside a file's comments, and a preamble that is long enough to pass for the table."""

import re
from itertools import groupby

from xlnn.data import limits
from xlnn.data.cells import parse_quantity, text_of
from xlnn.data.header import COMMENT_MARK, Profile
from xlnn.data.table import Row

_HEADER_ROOM = 5  # rows above the data
_SPACED_MARK = re.compile(rf"{COMMENT_MARK.pattern}\s")


def last_even_run(widths: list[int]) -> range:
    """The last stretch of rows that are all of one width, which is surely in the table: footnotes are not so even."""
    found, end = range(0), 0
    for width, run in groupby(widths):
        start, end = end, end + len(list(run))
        if width > 1 and end - start >= limits.MIN_ROWS:
            found = range(start, end)
    return found


def without_comments(rows: list[Row], split_at_spaces: bool) -> dict[int, Row]:
    """The rows of a text file by their indices. A comment above the data stays if it could be the header."""
    marked = {index for index, row in enumerate(rows) if COMMENT_MARK.match(str(row[0]))}
    plain = [index for index in range(len(rows)) if index not in marked]
    if len(plain) < limits.MIN_ROWS or 2 * sum(index > plain[0] for index in marked) > len(plain):
        return dict(enumerate(rows))  # the marks are in the data, as in #ff0000
    width = len(rows[plain[len(plain) // 2]])
    kept = dict(enumerate(rows))
    for index in marked:
        row = rows[index]
        stands_apart = _SPACED_MARK.match(f"{row[0]}{' ' * split_at_spaces}")
        if index > plain[0]:
            if stands_apart or len(row) != width:
                del kept[index]
            continue
        if split_at_spaces and stands_apart and len(row) > width:
            row = kept[index] = [f"{row[0]} {row[1]}", *row[2:]]
        is_data = 2 * sum(parse_quantity(cell) is not None for cell in row[1:]) >= len(row) - 1
        if len(row) != width or (is_data and stands_apart):
            del kept[index]
    return kept


def preamble_length(rows: list[Row], split_at_spaces: bool) -> int:
    """How many rows lie well above the first three that have their numbers where the table has."""
    widths = [len(row) - row.count("") for row in rows[: limits.MAX_PREAMBLE_ROWS + 2 * limits.MIN_ROWS]]
    if not (run := last_even_run(widths)):
        return 0
    profile = Profile(rows[run.stop - limits.MIN_ROWS : run.stop], split_at_spaces=split_at_spaces)
    profile.categories.clear()  # ten rows do not show them all

    def is_data(row: Row) -> bool:
        return profile.is_wide(row) and not profile.votes(row)[1] and not any(map(text_of, row[width:]))

    width = max(map(len, profile.sample))
    first = next((at for at in range(run.stop) if all(map(is_data, rows[at : at + 3]))), 0)
    return max(first - _HEADER_ROOM, 0)

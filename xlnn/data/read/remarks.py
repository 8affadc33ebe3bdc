"""Sets aside a file's comments and footnotes, and blocks of settings that are long enough to pass for the table."""

import re
from itertools import groupby

from xlnn.data import limits
from xlnn.data.read.cells import parse_quantity, text_of
from xlnn.data.read.header import COMMENT_MARK, Profile
from xlnn.data.read.table import Grid, Row, heading_of, matching

_HEADER_ROOM = 5  # rows above the data
_SPACED_MARK = re.compile(rf"{COMMENT_MARK.pattern}\s")


def even_runs(widths: list[int]) -> list[range]:
    """The long stretches of rows that are all of one width. Prose is not so even."""
    runs, end = [], 0
    for width, run in groupby(widths):
        start, end = end, end + len(list(run))
        if width > 1 and end - start >= limits.MIN_ROWS:
            runs.append(range(start, end))
    return runs


def without_comments(rows: list[Row], split_at_spaces: bool) -> dict[int, Row]:
    """The rows of a text file by their indices. A comment above the data stays if it could be the header."""
    marked = {index for index, row in enumerate(rows) if COMMENT_MARK.match(str(row[0]))}
    plain = [index for index in range(len(rows)) if index not in marked]
    if len(plain) < limits.MIN_ROWS or 2 * sum(index > plain[0] for index in marked) > len(plain):
        return dict(enumerate(rows))  # the marks are in the data, as in #ff0000
    width = len(rows[plain[len(plain) // 2]])
    kept, opens_with_comments = dict(enumerate(rows)), plain[0] > 0
    for index in marked:
        row = rows[index]
        stands_apart = _SPACED_MARK.match(f"{row[0]}{' ' * split_at_spaces}")
        if index > plain[0]:  # "% change" may be a category
            if len(row) != width or (stands_apart and (opens_with_comments or split_at_spaces)):
                del kept[index]
            continue
        # A header that was typed into a comment need not have the table's separator.
        words = re.findall(r"[^\s,;]+", COMMENT_MARK.sub("", " ".join(map(str, row)), count=1))
        if len(words) == width and (split_at_spaces or len(row) == 1):
            row = kept[index] = [f"# {words[0]}", *words[1:]]
        elif split_at_spaces and stands_apart:
            row = kept[index] = [f"# {''.join(map(str, row[1:2]))}", *row[2:]]
        is_data = 2 * sum(parse_quantity(cell) is not None for cell in row[1:]) >= len(row) - 1
        if len(row) != width or (is_data and stands_apart):
            del kept[index]
    return kept


def table_extent(grid: Grid, target: str, split_at_spaces: bool) -> range:
    """The indices of the rows around those that have their numbers where the table has, with room for a header."""
    rows, whole = grid.rows, range(len(grid.rows))
    top = rows[: limits.MAX_PREAMBLE_ROWS + 2 * limits.MIN_ROWS]
    widths = [len(row) - row.count("") for row in top]

    def merit(run: range) -> tuple[bool, int, int, int]:
        above = top[max(run.start - _HEADER_ROOM, 0) : run.start + 1]
        is_named = any(matching(target, list(map(heading_of, row))) for row in above if target and len(row) > 1)
        numbers = sum(parse_quantity(cell) is not None for cell in top[run.stop - 2][:50])
        return is_named and not target.isdecimal(), numbers, widths[run.start], run.start

    if not (runs := even_runs(widths)):
        return whole
    run = max(runs, key=merit) if len(runs) > 1 else runs[0]
    profile = Profile(rows[run.stop - limits.MIN_ROWS : run.stop], split_at_spaces=split_at_spaces)
    profile.categories.clear()  # ten rows do not show them all
    width = max(map(len, profile.sample))

    def is_data(row: Row) -> bool:
        return profile.is_wide(row) and not profile.votes(row)[1] and not any(map(text_of, row[width:]))

    def starts_data(index: int) -> bool:
        return index + 3 <= len(rows) and all(map(is_data, rows[index : index + 3]))

    first = next(filter(starts_data, range(run.stop)), 0)
    past_the_last = 3 + next(filter(starts_data, whole[: -limits.MAX_PREAMBLE_ROWS : -1]), len(rows))
    # Below the data, a blank line and then mostly words where the numbers were is a block of settings.
    for end in range(past_the_last, len(rows)):
        if grid.row_numbers[end] > grid.row_numbers[end - 1] + 1:
            rest = [profile.votes(row) for row in rows[end:]]
            if 2 * sum(odd > 0 or not fitting for fitting, odd in rest) > len(rest):
                return range(max(first - _HEADER_ROOM, 0), end)
            break
    return whole[max(first - _HEADER_ROOM, 0) :]


def without_footnotes(rows: list[Row], indices: list[int], profile: Profile) -> list[int]:
    """The indices, less the last few if their rows are short and have nothing that fits its column."""
    end = len(indices)
    while end > max(1, len(indices) - limits.MAX_TITLE_ROWS):
        if profile.is_wide(row := rows[indices[end - 1]]) or profile.votes(row)[0]:
            break
        end -= 1
    return indices[:end]

"""Sets aside a file's comments and footnotes, and blocks of settings that are long enough to pass for the table."""

import re
from dataclasses import replace

from xlnn.data import limits
from xlnn.data.read.cells import parse_quantity, text_of
from xlnn.data.read.delimited import SPACE, even_runs
from xlnn.data.read.header import COMMENT_MARK, DataProfile
from xlnn.data.read.table import Grid, Row, heading_of, matching

_HEADER_ROOM = 5  # rows above the data
_SPACED_MARK = re.compile(rf"{COMMENT_MARK.pattern}\s")


def without_comments(grid: Grid) -> Grid:
    """Drops a text file's comment lines. A comment above the data stays if it could be the header."""
    rows, split_at_spaces = grid.rows, grid.separator == SPACE
    comments = {index for index, row in enumerate(rows) if COMMENT_MARK.match(str(row[0]))}
    uncommented = [index for index in range(len(rows)) if index not in comments]
    if len(uncommented) < limits.MIN_ROWS or 2 * sum(index > uncommented[0] for index in comments) > len(uncommented):
        return grid  # the marks are part of the data, as in #ff0000
    width = len(rows[uncommented[len(uncommented) // 2]])
    kept, opens_with_comments = dict(enumerate(rows)), uncommented[0] > 0
    for index in comments:
        row = rows[index]
        has_space_after_mark = _SPACED_MARK.match(f"{row[0]}{' ' * split_at_spaces}")
        if index > uncommented[0]:  # "% change" may be a category
            if len(row) != width or (has_space_after_mark and (opens_with_comments or split_at_spaces)):
                del kept[index]
            continue
        # A header that was typed into a comment need not have the table's separator.
        words = re.findall(r"[^\s,;]+", COMMENT_MARK.sub("", " ".join(map(str, row)), count=1))
        if len(words) == width and (split_at_spaces or len(row) == 1):
            row = kept[index] = [f"# {words[0]}", *words[1:]]
        elif split_at_spaces and has_space_after_mark:
            row = kept[index] = [f"# {''.join(map(str, row[1:2]))}", *row[2:]]
        is_data = 2 * sum(parse_quantity(cell) is not None for cell in row[1:]) >= len(row) - 1
        if len(row) != width or (is_data and has_space_after_mark):
            del kept[index]
    return replace(grid, rows=list(kept.values()), row_numbers=[grid.row_numbers[index] for index in kept])


def table_extent(grid: Grid, target: str) -> range:
    """The indices of the rows of data and of a few above them for the header, without blocks of settings."""
    rows, all_rows = grid.rows, range(len(grid.rows))
    top = rows[: limits.MAX_PREAMBLE_ROWS + 2 * limits.MIN_ROWS]
    widths = [len(row) - row.count("") for row in top]

    def rank(run: range) -> tuple[bool, int, int, int]:
        above = top[max(run.start - _HEADER_ROOM, 0) : run.start + 1]
        is_named = any(matching(target, list(map(heading_of, row))) for row in above if target and len(row) > 1)
        numbers = sum(parse_quantity(cell) is not None for cell in top[run.stop - 2][:50])
        return is_named and not target.isdecimal(), numbers, widths[run.start], run.start

    if not (runs := even_runs(widths)):
        return all_rows
    run = max(runs, key=rank) if len(runs) > 1 else runs[0]
    profile = DataProfile(rows[run.stop - limits.MIN_ROWS : run.stop], split_at_spaces=grid.separator == SPACE)
    profile.categories.clear()  # so few rows do not show every category
    width = max(map(len, profile.sample))

    def is_data(row: Row) -> bool:
        return profile.is_wide(row) and not profile.count_fits(row)[1] and not any(map(text_of, row[width:]))

    def starts_data(index: int) -> bool:
        return index + 3 <= len(rows) and all(map(is_data, rows[index : index + 3]))

    first = next(filter(starts_data, range(run.stop)), 0)
    past_the_last = 3 + next(filter(starts_data, all_rows[: -limits.MAX_PREAMBLE_ROWS : -1]), len(rows))
    # Below the data, a blank line and then mostly words where the numbers were is a block of settings.
    for end in range(past_the_last, len(rows)):
        if grid.row_numbers[end] > grid.row_numbers[end - 1] + 1:
            rest = [profile.count_fits(row) for row in rows[end:]]
            if 2 * sum(misfitting > 0 or not fitting for fitting, misfitting in rest) > len(rest):
                return range(max(first - _HEADER_ROOM, 0), end)
            break
    return all_rows[max(first - _HEADER_ROOM, 0) :]


def without_footnotes(rows: list[Row], indices: list[int], profile: DataProfile) -> list[int]:
    """Drops the indices of trailing rows that are short and have no cell that fits its column."""
    end = len(indices)
    while end > max(1, len(indices) - limits.MAX_TITLE_ROWS):
        if profile.is_wide(row := rows[indices[end - 1]]) or profile.count_fits(row)[0]:
            break
        end -= 1
    return indices[:end]

"""Finds the table in a grid: below the titles, above the totals and footnotes."""

from collections import Counter
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from xlnn.data import limits
from xlnn.data.notes import note, rows_note
from xlnn.data.read.cells import text_of
from xlnn.data.read.delimited import GAP, SPACE
from xlnn.data.read.header import Profile, filled, find_header
from xlnn.data.read.headings import has_row_names, join_headings, require_lined_up
from xlnn.data.read.remarks import table_extent, without_comments, without_footnotes
from xlnn.data.read.table import Cells, Grid, Table
from xlnn.data.read.totals import summary_rows


def find_table(whole: Grid, target: str) -> Table:
    """The target's name, if there is one, helps to find the header."""
    spaced = whole.separator == SPACE
    grid = whole
    if whole.separator:
        lines = without_comments(whole.rows, spaced)
        grid = replace(whole, rows=list(lines.values()), row_numbers=[whole.row_numbers[index] for index in lines])
    elif whole.spans:  # a row of headings over groups is as wide as the table. A title, in one cell, must not be
        top = [
            whole.spread(index) if filled(row) > 1 else row
            for index, row in enumerate(whole.rows[: limits.MAX_TITLE_ROWS])
        ]
        grid = replace(whole, rows=top + whole.rows[len(top) :])
    extent = table_extent(grid, target, spaced)
    for skipped in dict.fromkeys([extent.start, 0]):  # rows are skipped as a preamble only if a header follows them
        rest = replace(grid, rows=grid.rows[skipped : extent.stop], row_numbers=grid.row_numbers[skipped : extent.stop])
        profile = Profile(rest.rows, split_at_spaces=spaced)
        header, start = find_header(rest.rows, rest.row_numbers, profile, target)
        if header is not None:
            break
    rows, numbers = rest.rows, rest.row_numbers

    headings = [] if header is None else rows[header:start]
    repeated = {index for index in range(start, len(rows)) if rows[index] in headings}
    below = [index for index in range(start, len(rows)) if index not in repeated and numbers[index] not in rest.totals]
    kept = without_footnotes(rows, below, profile)
    header_rows = [] if header is None else _header_rows(rest, header, start)
    table = cut_out(rest, header_rows, header, kept)
    if totals := summary_rows(table):
        kept = [index for position, index in enumerate(kept) if position not in totals]
        table = cut_out(rest, header_rows, header, kept)

    first = numbers[start] if start < len(rows) else numbers[-1] + 1
    named = header_rows if header is None or set(table.headings) - {"", *map(text_of, rows[header])} else [header]
    others = sorted(set(whole.row_numbers) - {numbers[index] for index in (*kept, *repeated, *named)})
    table.notes.extend(
        rows_note("above_table", [number for number in others if number < first])
        + rows_note("repeated_header", [numbers[index] for index in sorted(repeated)])
        + rows_note("below_table", [number for number in others if number >= first])
        + rows_note("no_header", table.row_numbers[: header is None])
    )
    return table


def _header_rows(grid: Grid, main: int, start: int) -> list[int]:
    """With the rows of groups right above the main one, and of subheadings or units below it."""
    if grid.separator in (SPACE, GAP):  # such a row cannot show which of its cells are empty
        return [main]
    top = main
    while (
        top > max(main - 2, 0)
        and grid.row_numbers[top - 1] == grid.row_numbers[top] - 1
        and filled(grid.spread(top - 1)) > 1
    ):
        top -= 1
    return list(range(top, start))


def cut_out(grid: Grid, header_rows: list[int], main: int | None, kept: list[int]) -> Table:
    """The table that has these rows of the grid as its header and as its data, without empty margins."""
    body, row_numbers = [grid.spread(index) for index in kept], [grid.row_numbers[index] for index in kept]
    notes = list(grid.notes)
    headings: list[str] = []
    other_names: dict[int, list[str]] = {}
    if main is not None:
        headings, other_names = join_headings([grid.spread(index) for index in header_rows], header_rows.index(main))
    if grid.separator and body:
        usual = Counter(map(len, body)).most_common(1)[0][0]
        if main is not None:
            headings = headings[: max(len(grid.rows[main]), min(usual, len(headings)))]
            if len(headings) == usual - 1 and has_row_names(grid, grid.row_numbers[main], headings, body, row_numbers):
                headings, other_names = ["", *headings], {}
                notes.append(note("row_names"))
        require_lined_up(grid, len(headings) or usual, body, row_numbers)
    limits.check_size(grid.source, len(body), max(map(len, body), default=0) // 4)  # before blank margins are cut
    columns: list[Cells] = list(zip_longest(*body, fillvalue=""))
    headings += [""] * (len(columns) - len(headings))
    columns += [("",) * len(body)] * (len(headings) - len(columns))

    used = [index for index, cells in enumerate(columns) if headings[index] or any(map(text_of, cells))] or [0]
    span = slice(used[0], used[-1] + 1)
    return Table(
        grid.source,
        headings[span],
        columns[span],
        np.array(row_numbers, dtype=int),
        notes,
        grid.separator,
        first_column=used[0] + 1,
        other_names={index - used[0]: other_names[index] for index in used if index in other_names},
    )

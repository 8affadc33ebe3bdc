"""Finds the table in a grid: below the titles, above the totals and footnotes."""

from collections import Counter
from dataclasses import replace
from itertools import zip_longest

import numpy as np

from xlnn.data import limits
from xlnn.data.notes import note, rows_note
from xlnn.data.read.cells import text_of
from xlnn.data.read.delimited import GAP, SPACE
from xlnn.data.read.header import DataProfile, count_filled, find_header
from xlnn.data.read.headings import has_row_names, join_headings, require_lined_up
from xlnn.data.read.remarks import table_extent, without_comments, without_footnotes
from xlnn.data.read.table import ColumnCells, Grid, Table
from xlnn.data.read.totals import summary_rows


def find_table(grid: Grid, target: str) -> Table:
    """The target's name, if there is one, helps to find the header."""
    all_numbers = grid.row_numbers
    if grid.separator:
        grid = without_comments(grid)
    elif grid.spans:  # Merged group headings are widened. A merged title is not, or it would look like a header.
        top = grid.rows[: limits.MAX_TITLE_ROWS]
        top = [grid.unmerged_row(index) if count_filled(row) > 1 else row for index, row in enumerate(top)]
        grid = replace(grid, rows=top + grid.rows[len(top) :])
    extent = table_extent(grid, target)
    for skipped in dict.fromkeys([extent.start, 0]):  # rows are skipped as a preamble only if a header follows them
        rows, numbers = grid.rows[skipped : extent.stop], grid.row_numbers[skipped : extent.stop]
        profile = DataProfile(rows, split_at_spaces=grid.separator == SPACE)
        header, start = find_header(rows, numbers, profile, target)
        if header is not None:
            break
    grid = replace(grid, rows=rows, row_numbers=numbers)

    headings = [] if header is None else rows[header:start]
    repeated = {index for index in range(start, len(rows)) if rows[index] in headings}
    below = [index for index in range(start, len(rows)) if index not in repeated and numbers[index] not in grid.totals]
    kept = without_footnotes(rows, below, profile)
    header_rows = [] if header is None else _header_rows(grid, header, start)
    table = extract_table(grid, header_rows, header, kept)
    if totals := summary_rows(table):
        kept = [index for position, index in enumerate(kept) if position not in totals]
        table = extract_table(grid, header_rows, header, kept)

    first = numbers[start] if start < len(rows) else numbers[-1] + 1
    used = header_rows if header is None or set(table.headings) - {"", *map(text_of, rows[header])} else [header]
    left_out = sorted(set(all_numbers) - {numbers[index] for index in (*kept, *repeated, *used)})
    table.notes.extend(
        rows_note("above_table", [number for number in left_out if number < first])
        + rows_note("repeated_header", [numbers[index] for index in sorted(repeated)])
        + rows_note("below_table", [number for number in left_out if number >= first])
        + rows_note("no_header", table.row_numbers[:1] if header is None else [])
    )
    return table


def _header_rows(grid: Grid, main: int, start: int) -> list[int]:
    """The main header row, with any rows of group names right above it and of subheadings or units below it."""
    if grid.separator in (SPACE, GAP):  # spaces do not show which cells of those rows are empty
        return [main]
    top = main
    while (
        top > max(main - 2, 0)
        and grid.row_numbers[top - 1] == grid.row_numbers[top] - 1
        and count_filled(grid.unmerged_row(top - 1)) > 1
    ):
        top -= 1
    return list(range(top, start))


def extract_table(grid: Grid, header_rows: list[int], main: int | None, kept: list[int]) -> Table:
    """The table that has these rows of the grid as its header and as its data, without empty margins."""
    body, row_numbers = [grid.unmerged_row(index) for index in kept], [grid.row_numbers[index] for index in kept]
    notes = list(grid.notes)
    headings: list[str] = []
    other_names: dict[int, list[str]] = {}
    if main is not None:
        headings, other_names = join_headings(
            [grid.unmerged_row(index) for index in header_rows], header_rows.index(main)
        )
    if grid.separator and body:
        usual = Counter(map(len, body)).most_common(1)[0][0]
        if main is not None:
            headings = headings[: max(len(grid.rows[main]), min(usual, len(headings)))]
            if len(headings) == usual - 1 and has_row_names(grid, grid.row_numbers[main], headings, body, row_numbers):
                headings, other_names = ["", *headings], {}
                notes.append(note("row_names"))
        require_lined_up(grid, len(headings) or usual, body, row_numbers)
    limits.check_size(grid.source, len(body), max(map(len, body), default=0) // 4)  # lenient: margins are not yet cut
    columns: list[ColumnCells] = list(zip_longest(*body, fillvalue=""))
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

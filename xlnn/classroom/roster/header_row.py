"""Finds a roster's header by its words. A roster is all text, so its header looks like any other row."""

import re
from collections.abc import Sequence
from dataclasses import replace

from xlnn.classroom.roster.words import heading_kind, is_about_others
from xlnn.data import limits
from xlnn.data.notes import rows_note
from xlnn.data.read.delimited import NO_SEPARATOR
from xlnn.data.read.header import count_filled
from xlnn.data.read.layout import extract_table
from xlnn.data.read.table import Grid, Table, heading_of, matching

_SIGN_OF_EXPORT = re.compile(r',\S|^\s*\w?\d+,|, \w?\d+\s*$|["@]')  # "Lee,Ann", an id, a quote or an email
_DIGIT_OR_AT = re.compile(r"[\d@]")
_ID_OR_EMAIL = re.compile(r"\w?\d{3,}|\S+@\S+")
_PLAIN_HEADINGS = {"full_name", "name", "student", "email"}  # other kinds can be people's names, such as Sid


def find_roster(grid: Grid, wanted: Sequence[str], by_number: bool) -> Table:
    """Everything under the header. The user has named the headings in `wanted`, or given columns `by_number`."""
    header = _named_header(grid, wanted)
    if grid.separator == "," and _is_typed_list(grid, header, by_number):
        lines = (", ".join(filter(None, map(heading_of, row))) for row in grid.rows)
        grid = replace(grid, rows=[[line] for line in lines], separator=NO_SEPARATOR)
    elif header is None:
        header = _unknown_header(grid)
    start = 0 if header is None else header + 1
    rows = list(grid.rows)
    if header is not None:
        rows[header] = _headings(grid, header)
    # A row that is merged across the table is a title, and must not become a name and an id.
    body = [
        index
        for index in range(start, len(rows))
        if grid.row_numbers[index] not in grid.spans or count_filled(rows[index]) > 1
    ]
    table = extract_table(replace(grid, rows=rows, spans={}), [] if header is None else [header], header, body)
    titles = sorted(set(range(len(rows))) - {*body, header})
    table.notes.extend(rows_note("titles", [grid.row_numbers[index] for index in titles]))
    return table


def _named_header(grid: Grid, wanted: Sequence[str]) -> int | None:
    """The first row among those with the most known headings."""
    top = [list(map(heading_of, row)) for row in grid.rows[: limits.MAX_TITLE_ROWS]]
    usual = sorted(map(count_filled, top))[len(top) // 2]

    def count_known(index: int) -> int:
        row = top[index]
        kinds = {heading_kind(cell)[0] for cell in row} - {"", "role"}
        if 2 * count_filled(row) < usual:  # a title
            return 0
        if len(kinds) != 1:
            return len(kinds)
        # A single known word proves little: "Student" may be a person's role, and "Sid" a person's name.
        column = next(column for column, cell in enumerate(row) if heading_kind(cell)[0] in kinds)
        below = [cell for other in top[index + 1 :] for cell in other[column : column + 1]]
        if "student" in kinds and row[column] in below:
            return 0
        if not kinds <= _PLAIN_HEADINGS and usual == 1 and (index or ("id" in kinds and all(map(_is_a_name, below)))):
            return 0
        return int(kinds <= {"full_name", "name"} or not any(map(_ID_OR_EMAIL.fullmatch, row)))

    scores = [(sum(bool(matching(name, row)) for name in wanted), count_known(index)) for index, row in enumerate(top)]
    return scores.index(max(scores)) if any(max(scores)) else None


def _is_a_name(text: str) -> bool:
    return text[:1].isupper() and not _DIGIT_OR_AT.search(text)


def _headings(grid: Grid, header: int) -> list[str]:
    """The headings. "Name" under the group "Guardian" becomes "Guardian Name", so it is not taken for the student's."""
    headings, group = list(map(heading_of, grid.unmerged_row(header))), ""
    above = grid.rows[header - 1] if header else []
    for column, cell in enumerate(
        above if count_filled(above) > 1 and not is_about_others(heading_of(above[0])) else []
    ):
        if is_about_others(group := heading_of(cell) or group) and column < len(headings):
            headings[column] = f"{group} {headings[column]}"
    return headings


def _is_typed_list(grid: Grid, header: int | None, by_number: bool) -> bool:
    """Whether the commas are those of "Family, Given", under a single heading or none."""
    if header is not None:
        return len(grid.rows[header]) == 1
    has_more_cells = 2 * sum(len(row) > 2 for row in grid.rows) > len(grid.rows)
    return not (by_number or has_more_cells or any(map(_SIGN_OF_EXPORT.search, grid.first_lines)))


def _unknown_header(grid: Grid) -> int | None:
    """The first full row, if it holds nobody's name and has a word above a column of numbers, codes or emails."""
    width = max(map(count_filled, grid.rows))
    rows = [(index, list(map(heading_of, row))) for index, row in enumerate(grid.rows) if 2 * count_filled(row) > width]
    (first, top), others = rows[0], [row for _, row in rows[1:]]
    if any(" " in cell and all(map(_is_a_name, cell.split())) for cell in top):
        return None
    for heading, *cells in zip(top, *others, strict=False):
        codes = [bool(_DIGIT_OR_AT.search(cell)) for cell in cells if cell]
        if heading and not _DIGIT_OR_AT.search(heading) and len(codes) > 1 and all(codes):
            return first
    return None

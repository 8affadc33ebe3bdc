"""The students on a roster, with an account of the rows that are not."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from xlnn.classroom.roster.header_row import find_roster
from xlnn.classroom.roster.name_columns import NAME_KINDS, choose_columns
from xlnn.classroom.roster.rows import lines_of, sort_out
from xlnn.classroom.roster.typed_list import require_bare_names, without_list_marks
from xlnn.classroom.roster.words import kind_of
from xlnn.classroom.student import Student
from xlnn.data.notes import listing, worded
from xlnn.data.read.table import Table
from xlnn.data.read.table_files import read_table
from xlnn.errors import XlnnError

FEW_ROWS = 5  # as a cover sheet has, under the course's name


class Roster(NamedTuple):
    students: list[Student]
    notes: list[str]


def read_roster(
    path: Path,
    name_columns: Sequence[str | int] = (),
    id_column: str | int | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Roster:
    wanted = [str(column) for column in (*name_columns, id_column or 0) if not str(column).isdecimal()]
    by_number = any(str(column).isdecimal() for column in name_columns)

    def is_a_class_list(table: Table) -> bool:
        kinds, rows = {kind_of(heading)[0] for heading in table.headings}, len(table.row_numbers)
        if wanted:
            return rows > 0 and all(map(table.columns_named, wanted))
        return not kinds.isdisjoint(NAME_KINDS) and rows > (FEW_ROWS if "" in kinds and len(kinds) == 2 else 0)

    header = partial(find_roster, wanted=[*wanted, ", ".join(wanted)] if wanted else [], by_number=by_number)
    table = read_table(path, header, is_a_class_list, sheet, encoding, may_be_names=True)
    lists = choose_columns(table, name_columns, id_column)
    every_line = [line for columns in lists for line in lines_of(table, columns)]
    is_bare_list = len(table.columns) == 1 and (by_number or not name_columns)
    if is_bare_list:
        every_line = without_list_marks(every_line)
    lines, left_out = sort_out(every_line, [table.headings[index] for index in lists[0].names])
    if not lines:
        raise XlnnError(f"{table.source} has no students. Put one on each row.")
    if is_bare_list and (table.separator or not table.headings[0]):  # a workbook's heading vouches for its cells
        require_bare_names(lines, table)

    id_columns = [*lists[0].ids, *lists[0].seats[:1]]
    chosen = 0 if id_column is not None else _best_id([[*line.ids, line.seat][: len(id_columns)] for line in lines])
    students = []
    for line in lines:
        own_id = "" if chosen is None else [*line.ids, line.seat][chosen]
        logins = tuple(identifier.partition("@")[0] for identifier in line.identifiers)
        students.append(Student(line.name or own_id or line.identifiers[0], own_id, logins))
    summary = _summary(table, students, lists[0].names, None if chosen is None else id_columns[chosen])
    reasons = [f"Rows left out as {reason} ({len(rows)}): {listing(rows)}." for reason, rows in left_out.items()]
    return Roster(students, [summary, *worded(table.notes), *reasons])


def _best_id(ids: list[list[str]]) -> int | None:
    """The first column with one for everybody, or else the first with one for most. Sites leave unused ones blank."""
    shares = [sum(map(bool, column)) / len(column) for column in zip(*ids, strict=True)]
    return next((at for least in (0.9, 0.5) for at, share in enumerate(shares) if share >= least), None)


def _summary(table: Table, students: list[Student], names: list[int], id_column: int | None) -> str:
    def called(index: int) -> str:
        return f"“{table.headings[index]}”" if table.headings[index] else f"column {table.first_column + index}"

    used = [
        f"names from {' and '.join(map(called, names))}"
        if names
        else "no names (give their column with --name-column)",
        "no ids" if id_column is None else f"ids from {called(id_column)}",
    ]
    found = f"Found {len(students):,} student{'s' * (len(students) > 1)} in {table.source}, with {', and '.join(used)}."
    return found if any(table.headings) else f"{found} No header was found, so “{students[0].name}” is the first."

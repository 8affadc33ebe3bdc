"""The students on a roster, with an account of the rows that are not."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from xlnn.classroom.roster_columns import EMAIL, NAME_KINDS, Columns, choose_columns, find_roster
from xlnn.classroom.roster_words import is_label, is_staff, is_trial_account, kind_of
from xlnn.classroom.student import Student
from xlnn.data.files import read_table
from xlnn.data.notes import excerpt, listing, worded
from xlnn.data.table import Table, heading_of
from xlnn.errors import XlnnError

_LIST_MARK = re.compile(r"(\d{1,3}[.)．、]|[-*•・]) ?(?=[^\W\d])")
# An address, a date or a few words in lower case after the name
_REMARK = re.compile(r"\S .*\w@\w|\d[-/.]\d+[-/.]\d|(, |; | \(| [-–—|] )[a-z]")
_AFTER_A_FULL_NAME = re.compile(r"[^,;]+ [^,;]+[,;] (?!Jr\b|Sr\b|[IV]+\b)")


class Roster(NamedTuple):
    students: list[Student]
    notes: list[str]


class Line(NamedTuple):
    """What one row says about one person."""

    number: int
    name_parts: list[str]
    ids: list[str]  # by column, the preferred one first
    seat: str
    email: str
    role: str

    @property
    def name(self) -> str:
        return " ".join(filter(None, self.name_parts))

    @property
    def identifiers(self) -> list[str]:
        return list(dict.fromkeys(filter(None, (*self.ids, self.email))))


def read_roster(
    path: Path,
    name_columns: Sequence[str | int] = (),
    id_column: str | int | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
) -> Roster:
    wanted = [column for column in (*name_columns, id_column) if isinstance(column, str) and not column.isdecimal()]

    def has_names(table: Table) -> bool:
        known = any(kind_of(heading)[0] in NAME_KINDS for heading in table.headings)
        return len(table.row_numbers) > 0 and (all(map(table.called, wanted)) if wanted else known)

    table = read_table(path, lambda grid: find_roster(grid, wanted), has_names, sheet, encoding, may_be_names=True)
    lists = choose_columns(table, name_columns, id_column)
    every_line = [line for columns in lists for line in _lines(table, columns)]
    is_bare_list = len(table.columns) == 1 and not name_columns
    if is_bare_list:
        every_line = _without_list_marks(every_line)
    lines, left_out = _sort_out(every_line, [table.headings[index] for index in lists[0].names])
    if not lines:
        raise XlnnError(f"{table.source} has no students. Put one on each row.")
    if is_bare_list:
        _require_bare_names(lines, table)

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


def _lines(table: Table, columns: Columns) -> list[Line]:
    def cells(indices: list[int]) -> list[list[str]]:
        for index in indices:
            table.require_results(index)
        return [[heading_of(table.columns[index][row]) for index in indices] for row in range(len(table.row_numbers))]

    # Brightspace puts # before every id. Before only a few, it marks a comment.
    is_marked = 2 * sum(ids[0].startswith("#") for ids in cells(columns.ids) if ids) > len(table.row_numbers)

    def bare(identifier: str) -> str:
        return identifier.removeprefix("#") if is_marked else identifier

    each = map(cells, (columns.names, columns.ids, columns.seats[:1], columns.emails[:1], columns.roles[:1]))
    return [
        Line(number, names, list(map(bare, ids)), "".join(seat), "".join(filter(EMAIL.fullmatch, email)), "".join(role))
        for number, names, ids, seat, email, role in zip(table.row_numbers.tolist(), *each, strict=True)
    ]


def _sort_out(lines: list[Line], headings: list[str]) -> tuple[list[Line], dict[str, list[str]]]:
    """The students' lines, and the other rows by the reason for leaving them out."""
    kept: dict[object, Line] = {}
    left_out: defaultdict[str, list[str]] = defaultdict(list)
    identified = [line for line in lines if line.name and line.identifiers]
    for position, line in enumerate(lines):
        person = (line.name, line.seat, *line.identifiers) if line.identifiers else position
        if not _is_a_person(line, identified) or (line.name and line.name_parts == headings):
            reason = "titles, totals or blanks"
        elif is_trial_account(line.name, line.identifiers):
            reason = "trial accounts"
        elif is_staff(line.role):
            reason = "staff"
        elif person in kept:
            reason = "repeats of an earlier row"
        else:
            kept[person] = line
            continue
        shown = line.name or "".join(line.identifiers[:1])
        left_out[reason].append(f"{line.number} “{excerpt(shown)}”" if shown else str(line.number))
    return list(kept.values()), left_out


def _is_a_person(line: Line, identified: list[Line]) -> bool:
    """A name with an id is one. With only one of the two, it depends on how that one looks."""
    identifiers = [identifier for identifier in line.identifiers if not is_label(identifier)]
    if line.name and (identifiers or line.seat.isdecimal()):
        return True
    if line.name:
        # Course sites put rows of dates and points, labelled in their own language, above the first student.
        above_the_class = identified and line.number < identified[0].number and not all(line.name_parts)
        return not (above_the_class or is_label(line.name) or (identified and line.name.isdecimal()))
    if not identifiers or not identified:
        return bool(identifiers)
    others = [other.identifiers[0] for other in identified[:50]]
    if identifiers[0].isdecimal():  # or else it is a count
        return len(identifiers) > 1 or len(identifiers[0]) >= min(map(len, others))
    return identifiers[0].isascii() and identifiers[0].count(" ") <= max(other.count(" ") for other in others)


def _require_bare_names(lines: list[Line], table: Table) -> None:
    """A typed list has no columns to keep other facts apart from the names."""
    family_first = re.compile(r".+, .*" if any(table.headings) else r"\S+, .*")
    has_commas = 2 * sum(bool(family_first.fullmatch(line.name)) for line in lines) > len(lines)
    for line in lines:
        if _REMARK.search(line.name) or (not has_commas and _AFTER_A_FULL_NAME.match(line.name)):
            raise XlnnError(
                f"{table.source}, row {line.number}: {excerpt(line.name)!r} may hold more than a name, and would be "
                "on the hand-out. Keep only the name, or take each line as it is with --name-column 1."
            )


def _without_list_marks(lines: list[Line]) -> list[Line]:
    """In a numbered list, a line above the first number is a title, and loses its name."""
    marks = [_LIST_MARK.match(line.name) for line in lines]
    if 2 * sum(map(bool, marks)) <= len(lines):
        return lines
    first = next(position for position, mark in enumerate(marks) if mark)
    return [
        line._replace(name_parts=[line.name[mark.end() if mark else 0 :]] * (position >= first))
        for position, (line, mark) in enumerate(zip(lines, marks, strict=True))
    ]


def _best_id(ids: list[list[str]]) -> int | None:
    """The first column with one for everybody, or else the first with one for most. Sites leave unused ones blank."""
    shares = [sum(map(bool, column)) / len(column) for column in zip(*ids, strict=True)]
    return next((at for least in (0.9, 0.5) for at, share in enumerate(shares) if share >= least), None)


def _summary(table: Table, students: list[Student], names: list[int], id_column: int | None) -> str:
    def called(index: int) -> str:
        return f"“{table.headings[index]}”" if table.headings[index] else f"column {index + 1}"

    used = [
        f"names from {' and '.join(map(called, names))}"
        if names
        else "no names (give their column with --name-column)",
        "no ids" if id_column is None else f"ids from {called(id_column)}",
    ]
    found = f"Found {len(students):,} student{'s' * (len(students) > 1)} in {table.source}, with {', and '.join(used)}."
    return found if any(table.headings) else f"{found} It has no header, so “{students[0].name}” is the first."

"""Tells the rows of a roster that are students from those that are not."""

import re
from collections import defaultdict
from typing import NamedTuple

from xlnn.classroom.roster.name_columns import EMAIL, Columns
from xlnn.classroom.roster.words import is_label, is_staff, is_student, is_trial_account
from xlnn.data.notes import excerpt
from xlnn.data.read.cells import is_date
from xlnn.data.read.table import Table, heading_of

_OF_A_SECTION = re.compile(r".+ ([A-Z]|\d+[A-Z]?)")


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


def lines_of(table: Table, columns: Columns) -> list[Line]:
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


def sort_out(lines: list[Line], headings: list[str]) -> tuple[list[Line], dict[str, list[str]]]:
    """The students' lines, and the other rows by the reason for leaving them out."""
    kept: dict[object, Line] = {}
    left_out: defaultdict[str, list[str]] = defaultdict(list)
    identified = [line for line in lines if line.name and line.identifiers]
    others = {line.role for line in lines if not is_staff(line.role)} - {""}
    has_students = len(others) < 2 or any(map(is_student, others))  # or else the roles are those in a team
    for position, line in enumerate(lines):
        person = (line.name, line.seat, *line.identifiers) if line.identifiers else position
        if not _is_a_person(line, identified) or (line.name and line.name_parts == headings):
            reason = "titles, totals or blanks"
        elif is_trial_account(line.name, line.identifiers):
            reason = "trial accounts"
        elif (has_students and is_staff(line.role)) or any(
            is_staff(one) for one in (line.seat, *line.ids) if not one.isascii()
        ):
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
    """A name with an id is one. With only one of the two, that must look like those of the rows that have both."""
    identifiers = [identifier for identifier in line.identifiers if not is_label(identifier)]
    first, others = "".join(identifiers[:1]), identified[:50]
    is_a_count = first.isdecimal() and len(first) < 4 and not identifiers[1:]
    if line.name and (identifiers or line.seat.isdecimal()):
        return not is_date(line.name) and not (is_a_count and is_label(line.name, in_full=True))
    if line.name:
        return not is_label(line.name) and (not others or _is_like_their_names(line, others))
    if not first or not others:
        return bool(first)
    if is_a_count:
        return len(first) >= min(len(other.identifiers[0]) for other in others)
    return _is_like(first, [other.identifiers[0] for other in others])


def _is_like_their_names(line: Line, others: list[Line]) -> bool:
    """Course sites add rows of dates, points and averages in their own language, and teachers add remarks."""
    names = [other.name for other in others]
    is_whole = sum(map(bool, line.name_parts)) >= min(sum(map(bool, other.name_parts)) for other in others)
    has_enough_words = len(line.name.split()) >= min(len(name.split()) for name in names)
    return is_whole and has_enough_words and not line.name.isdecimal() and _is_like(line.name, names)


def _is_like(text: str, others: list[str]) -> bool:
    is_a_section = _OF_A_SECTION.fullmatch(text) and not any(map(_OF_A_SECTION.fullmatch, others))
    return not is_a_section and len(text.split()) <= 2 + max(len(other.split()) for other in others)

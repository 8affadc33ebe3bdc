"""Chooses the columns of a roster that hold names and ids. No other column reaches a hand-out."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from xlnn.classroom.roster.words import kind_of
from xlnn.data.notes import excerpt, listing, worded
from xlnn.data.read.table import Table, heading_of
from xlnn.errors import XlnnError

EMAIL = re.compile(r"[^\s@]+@[^\s@]+\.\w+")
NAME_KINDS = ("full_name", "name", "given_name", "family_name", "student")
_NUMBER = re.compile(r"\D{0,2}\d+")
_FULL_NAME = re.compile(r"[^\d@]+ [^\d@]+")
_WORDS = re.compile(r".*[^\W\d].*")
_LOOKS_LIKE_A_NAME = re.compile(r"[^\Wa-z\d]\S* .*[^\Wa-z\d].*|[^\x00-\u2fff]{2,5}")


@dataclass(frozen=True)
class Columns:
    """The indices of one list's columns."""

    names: list[int]
    ids: list[int] = field(default_factory=list)  # the preferred one first
    seats: list[int] = field(default_factory=list)  # numbers that are printed on empty lines too
    emails: list[int] = field(default_factory=list)
    roles: list[int] = field(default_factory=list)


def choose_columns(table: Table, name_columns: Sequence[str | int], id_column: str | int | None) -> list[Columns]:
    """One list, or several that stand side by side under the same headings."""
    found: defaultdict[str, list[int]] = defaultdict(list)
    kinds = list(map(kind_of, table.headings))
    for index in sorted(range(len(kinds)), key=kinds.__getitem__):
        found[kinds[index][0]].append(index)
    texts = [list(map(heading_of, cells)) for cells in table.columns]
    for index in [index for index in found["student"] if _mostly(texts[index], _NUMBER)]:
        found["student"].remove(index)  # a column "Student" of numbers
        found["id"].append(index)
    for index in [index for index in found["id"] if _mostly(texts[index], _FULL_NAME)]:
        found["id"].remove(index)  # GitHub Classroom's identifiers are whatever the teacher typed
        found["full_name"].append(index)
    emails = [index for index, cells in enumerate(texts) if _mostly(cells, EMAIL)]
    ids, seats = (found["id"], found["seat"]) if id_column is None else ([_find(table, id_column), *found["id"]], [])
    if len(name_columns) > 1 and table.columns_named(
        whole := ", ".join(map(str, name_columns))
    ):  # a heading with a comma
        name_columns = [whole]
    names = [_find(table, column) for column in name_columns] or _name_columns(found, texts)
    if not any(table.headings):
        names = names or _unheaded_names(texts, emails, ids)
    one = Columns(names, ids, seats, found["email"] or emails[:1], found["role"])
    if not (names or ids or (one.emails and len(texts) == 1)):
        raise XlnnError(
            f"{table.source}: it is not clear which columns hold the names. Say so with --name-column, and with "
            f"--id-column which holds the ids. {_choices(table)}"
        )
    copies = [index for index, heading in enumerate(table.headings) if names and heading == table.headings[names[0]]]
    if any(str(column).isdecimal() for column in name_columns) or len(copies) < 2 or not table.headings[names[0]]:
        return [one]
    return _side_by_side(table, one, [index - names[0] for index in copies])


def _name_columns(found: dict[str, list[int]], texts: list[list[str]]) -> list[int]:
    def best(*kinds: str) -> list[int]:
        return [index for kind in kinds for index in found[kind] if any(texts[index])][:1]

    parts, whole = best("given_name") + best("family_name"), best("full_name", "name", "student", "other_name")
    if len(parts) == 1 and whole and whole == best("name"):
        is_whole = all(part in name for part, name in zip(texts[parts[0]], texts[whole[0]], strict=True) if name)
        return whole if is_whole else sorted(parts + whole)
    return sorted(parts) if len(parts) == 2 and not best("full_name") else whole or parts


def _unheaded_names(texts: list[list[str]], emails: list[int], ids: list[int]) -> list[int]:
    """The only column that has words, if those look like names."""
    if len(texts) == 1:
        return [0]
    texty = [index for index, cells in enumerate(texts) if index not in emails + ids and _mostly(cells, _WORDS)]
    if emails[:1] == [2] and not texts[2][0] and texty[:2] == [0, 1]:
        return [0, 1]  # Google Classroom's copy to Sheets has titles in place of headings
    texty = [index for index in texty if not _mostly(texts[index], _NUMBER)]
    is_filled = len(texty) == 1 and len(set(texts[texty[0]]) - {""}) >= 0.8 * len(texts[texty[0]])
    return texty if is_filled and _mostly(texts[texty[0]], _LOOKS_LIKE_A_NAME) else []


def _side_by_side(table: Table, first: Columns, shifts: list[int]) -> list[Columns]:
    """A second column of names is more students only if it has their ids beside it. It may be their parents'."""
    numbers = (first.ids + first.seats)[:1]

    def shifted(indices: list[int], by: int) -> list[int]:
        return [
            index + by for index in indices if table.headings[index + by : index + by + 1] == [table.headings[index]]
        ]

    if not numbers or not all(len(shifted(first.names + numbers, by)) == len(first.names) + 1 for by in shifts):
        numbered = listing(str(table.first_column + first.names[0] + by) for by in shifts)
        raise XlnnError(
            f"{table.source}: columns {numbered} are all headed {table.headings[first.names[0]]!r}. "
            "If only one is the students', give its number with --name-column. If all are, put them in one column."
        )
    return [Columns(*(shifted(indices, by) for indices in vars(first).values())) for by in shifts]


def _mostly(cells: list[str], pattern: re.Pattern[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells) > sum(map(bool, cells))


def _find(table: Table, wanted: str | int) -> int:
    """A number counts from column A even where that is empty, as a teacher does. One off could be a private column."""
    if str(wanted).isdecimal():
        found = [index] if 0 <= (index := int(wanted) - table.first_column) < len(table.columns) else []
    else:
        found = table.columns_named(str(wanted))
    if not found:
        raise XlnnError(f"{table.source} has no column {wanted!r}. {_choices(table)}")
    return found[0]


def _choices(table: Table) -> str:
    has_header = any(table.headings)
    texts = table.headings if has_header else [heading_of(cell) for cells in table.columns for cell in cells[:1]]
    numbered = listing(f"{number} {excerpt(text)!r}" for number, text in enumerate(texts, table.first_column))
    advice = "Give a heading or a number" if has_header else "No header was found, so give a number. Its first row is"
    return " ".join([f"{advice}: {numbered}.", *worded(table.notes)])

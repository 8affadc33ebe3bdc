"""Chooses the columns of a roster that hold names and ids. No other column reaches a hand-out."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from xlnn.classroom.roster.words import heading_kind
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
class RosterColumns:
    """The indices of the columns that make up one list of students."""

    names: list[int]
    ids: list[int] = field(default_factory=list)  # the preferred one first
    seats: list[int] = field(default_factory=list)  # seat numbers, which a form prints on its unused rows too
    emails: list[int] = field(default_factory=list)
    roles: list[int] = field(default_factory=list)


def choose_columns(table: Table, name_columns: Sequence[str | int], id_column: str | int | None) -> list[RosterColumns]:
    """One list, or several that stand side by side under the same headings."""
    by_kind: defaultdict[str, list[int]] = defaultdict(list)
    kinds = list(map(heading_kind, table.headings))
    for index in sorted(range(len(kinds)), key=kinds.__getitem__):
        by_kind[kinds[index][0]].append(index)
    texts = [list(map(heading_of, cells)) for cells in table.columns]
    for index in [index for index in by_kind["student"] if _mostly(texts[index], _NUMBER)]:
        by_kind["student"].remove(index)  # a column "Student" of numbers
        by_kind["id"].append(index)
    for index in [index for index in by_kind["id"] if _mostly(texts[index], _FULL_NAME)]:
        by_kind["id"].remove(index)  # GitHub Classroom's identifiers are whatever the teacher typed
        by_kind["full_name"].append(index)
    emails = [index for index, cells in enumerate(texts) if _mostly(cells, EMAIL)]
    ids = by_kind["id"] if id_column is None else [_find(table, id_column), *by_kind["id"]]
    seats = by_kind["seat"] if id_column is None else []
    joined = ", ".join(map(str, name_columns))
    if len(name_columns) > 1 and table.columns_named(joined):  # one heading with a comma, such as "Last, First"
        name_columns = [joined]
    names = [_find(table, column) for column in name_columns] or _name_columns(by_kind, texts)
    if not any(table.headings):
        names = names or _unheaded_names(texts, emails, ids)
    columns = RosterColumns(names, ids, seats, by_kind["email"] or emails[:1], by_kind["role"])
    if not (names or ids or (columns.emails and len(texts) == 1)):
        raise XlnnError(
            f"{table.source}: it is not clear which columns hold the names. Say so with --name-column, and with "
            f"--id-column which holds the ids. {_choices(table)}"
        )
    copies = [index for index, heading in enumerate(table.headings) if names and heading == table.headings[names[0]]]
    if any(str(column).isdecimal() for column in name_columns) or len(copies) < 2 or not table.headings[names[0]]:
        return [columns]
    return _side_by_side_lists(table, columns, [index - names[0] for index in copies])


def _name_columns(by_kind: dict[str, list[int]], texts: list[list[str]]) -> list[int]:
    def best(*kinds: str) -> list[int]:
        return [index for kind in kinds for index in by_kind[kind] if any(texts[index])][:1]

    parts, full = best("given_name") + best("family_name"), best("full_name", "name", "student", "other_name")
    if len(parts) == 1 and full and full == best("name"):
        is_full = all(part in name for part, name in zip(texts[parts[0]], texts[full[0]], strict=True) if name)
        return full if is_full else sorted(parts + full)
    return sorted(parts) if len(parts) == 2 and not best("full_name") else full or parts


def _unheaded_names(texts: list[list[str]], emails: list[int], ids: list[int]) -> list[int]:
    """The only column that has words, if those look like names."""
    if len(texts) == 1:
        return [0]
    text_columns = [index for index, cells in enumerate(texts) if index not in emails + ids and _mostly(cells, _WORDS)]
    if emails[:1] == [2] and not texts[2][0] and text_columns[:2] == [0, 1]:
        return [0, 1]  # Google Classroom's copy to Sheets has titles in place of headings
    text_columns = [index for index in text_columns if not _mostly(texts[index], _NUMBER)]
    is_filled = len(text_columns) == 1 and len(set(texts[text_columns[0]]) - {""}) >= 0.8 * len(texts[text_columns[0]])
    return text_columns if is_filled and _mostly(texts[text_columns[0]], _LOOKS_LIKE_A_NAME) else []


def _side_by_side_lists(table: Table, first: RosterColumns, shifts: list[int]) -> list[RosterColumns]:
    """A second "Name" column lists more students only if it has its own ids. Otherwise it may list parents."""
    numbers = (first.ids + first.seats)[:1]

    def shifted(indices: list[int], shift: int) -> list[int]:
        return [i + shift for i in indices if table.headings[i + shift : i + shift + 1] == [table.headings[i]]]

    if not numbers or not all(len(shifted(first.names + numbers, shift)) == len(first.names) + 1 for shift in shifts):
        numbered = listing(str(table.first_column + first.names[0] + shift) for shift in shifts)
        raise XlnnError(
            f"{table.source}: columns {numbered} are all headed {table.headings[first.names[0]]!r}. "
            "If only one is the students', give its number with --name-column. If all are, put them in one column."
        )
    return [RosterColumns(*(shifted(indices, shift) for indices in vars(first).values())) for shift in shifts]


def _mostly(cells: list[str], pattern: re.Pattern[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells) > sum(map(bool, cells))


def _find(table: Table, wanted: str | int) -> int:
    """Numbers count from column A even if it is empty, as a teacher does. Being one off could expose private data."""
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

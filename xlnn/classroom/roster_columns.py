"""Finds a roster's header, and which of its columns hold names and ids. No other column reaches a hand-out."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from xlnn.classroom.roster_words import kind_of
from xlnn.data import limits
from xlnn.data.header import filled
from xlnn.data.layout import cut_out
from xlnn.data.notes import listing, rows_note
from xlnn.data.table import Grid, Table, heading_of, matching
from xlnn.errors import XlnnError

EMAIL = re.compile(r"[^\s@]+@[^\s@]+\.\w+")
NAME_KINDS = ("full_name", "name", "given_name", "family_name", "student")
_NOT_TYPED = re.compile(r',\S|,.*,|^\s*\w?\d+,|, \w?\d+\s*$|["@]')  # a program's commas, a third cell, or an id
_NUMBER = re.compile(r"\D{0,2}\d+")
_FULL_NAME = re.compile(r"[^\d@]+ [^\d@]+")
_WORDS = re.compile(r".*[^\W\d].*")
_CODE = re.compile(r"[\d@]")


@dataclass(frozen=True)
class Columns:
    """The indices of one list's columns."""

    names: list[int]
    ids: list[int] = field(default_factory=list)  # the preferred one first
    seats: list[int] = field(default_factory=list)  # numbers that are printed on empty lines too
    emails: list[int] = field(default_factory=list)
    roles: list[int] = field(default_factory=list)


def find_roster(grid: Grid, wanted: Sequence[str]) -> Table:
    """Everything under the header. `wanted` has the headings that the user named."""
    header = _named_header(grid, wanted)
    if grid.separator == "," and _is_typed_list(grid, header):
        grid = replace(grid, rows=[[", ".join(filter(None, map(heading_of, row)))] for row in grid.rows], separator="")
    elif header is None:
        header = _unknown_header(grid)
    start = 0 if header is None else header + 1
    # A title that is merged across the table must not become a name and an id.
    grid = replace(
        grid, spans={number: grid.spans[number] for number in grid.row_numbers[:start] if number in grid.spans}
    )
    table = cut_out(grid, [] if header is None else [header], header, list(range(start, len(grid.rows))))
    table.notes.extend(rows_note("above_table", grid.row_numbers[: header or 0]))
    return table


def _named_header(grid: Grid, wanted: Sequence[str]) -> int | None:
    """The first of the rows with the most headings that are known. A role such as "student" is none."""
    top = [list(map(heading_of, row)) for row in grid.rows[: limits.MAX_TITLE_ROWS]]
    usual = sorted(map(filled, top))[len(top) // 2]

    def merit(index: int) -> tuple[int, int]:
        row = top[index]
        below = {(column, cell) for other in top[index + 1 : index + 3] for column, cell in enumerate(other)}
        kinds = {
            kind
            for column, cell in enumerate(row)
            if (kind := kind_of(cell)[0]) and (kind != "student" or (column, cell) not in below)
        }
        is_title = 2 * filled(row) < usual
        return sum(bool(matching(name, row)) for name in wanted), 0 if is_title else len(kinds - {"role"})

    best = max(range(len(top)), key=merit)
    return best if any(merit(best)) else None


def _is_typed_list(grid: Grid, header: int | None) -> bool:
    """Whether the commas are those of "Family, Given", under a single heading or none."""
    if header is not None:
        return len(grid.rows[header]) == 1
    return not any(_NOT_TYPED.search(line) for line in grid.first_lines)


def _unknown_header(grid: Grid) -> int | None:
    """A first row that has words over a column of numbers, codes or addresses."""
    width = max(map(filled, grid.rows))
    rows = [(index, list(map(heading_of, row))) for index, row in enumerate(grid.rows) if 2 * filled(row) > width]
    (first, top), others = rows[0], [row for _, row in rows[1:]]
    for heading, *cells in zip(top, *others, strict=False):
        if heading and not _CODE.search(heading) and len(cells) > 1 and all(map(_CODE.search, cells)):
            return first
    return None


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
    ids, seats = (found["id"], found["seat"]) if id_column is None else ([table.find(id_column), *found["id"]], [])
    names = [table.find(column) for column in name_columns] or _name_columns(found, texts)
    if not any(table.headings):
        names = names or _unheaded_names(texts, emails, ids)
    one = Columns(names, ids, seats, found["email"] or emails[:1], found["role"])
    if not (names or ids or (one.emails and len(texts) == 1)):
        raise XlnnError(
            f"{table.source}: it is not clear which columns hold the names. Say so with --name-column, and with "
            f"--id-column which holds the ids. {_choices(table, texts)}"
        )
    copies = [index for index, heading in enumerate(table.headings) if names and heading == table.headings[names[0]]]
    if name_columns or len(copies) < 2 or not table.headings[names[0]]:
        return [one]
    return _side_by_side(table, one, [index - names[0] for index in copies])


def _name_columns(found: dict[str, list[int]], texts: list[list[str]]) -> list[int]:
    def best(*kinds: str) -> list[int]:
        return [index for kind in kinds for index in found[kind] if any(texts[index])][:1]

    parts, whole = best("given_name") + best("family_name"), best("full_name", "name", "student")
    if len(parts) == 1 and whole and whole == best("name"):
        is_whole = all(part in name for part, name in zip(texts[parts[0]], texts[whole[0]], strict=True) if name)
        return whole if is_whole else sorted(parts + whole)
    return sorted(parts) if len(parts) == 2 and not best("full_name") else whole or parts


def _unheaded_names(texts: list[list[str]], emails: list[int], ids: list[int]) -> list[int]:
    """The only column that has words, or a family name and a given name that an address follows."""
    worded = [index for index, cells in enumerate(texts) if index not in emails + ids and _mostly(cells, _WORDS)]
    if len(texts) == 1:
        return [0]
    if emails[:1] == [2] and worded[:2] == [0, 1] and _mostly(texts[0], re.compile(r"\S+")):
        return [0, 1]
    worded = [index for index in worded if not _mostly(texts[index], _NUMBER)]
    is_filled = len(worded) == 1 and len(set(texts[worded[0]]) - {""}) >= 0.8 * len(texts[worded[0]])
    return worded if is_filled else []


def _side_by_side(table: Table, first: Columns, shifts: list[int]) -> list[Columns]:
    """A second column of names is more students only if it has their ids beside it. It may be their parents'."""
    numbers = (first.ids + first.seats)[:1]

    def shifted(indices: list[int], by: int) -> list[int]:
        return [
            index + by for index in indices if table.headings[index + by : index + by + 1] == [table.headings[index]]
        ]

    if not numbers or not all(len(shifted(first.names + numbers, by)) == len(first.names) + 1 for by in shifts):
        numbered = listing(str(first.names[0] + by + 1) for by in shifts)
        raise XlnnError(
            f"{table.source}: columns {numbered} are all headed {table.headings[first.names[0]]!r}. "
            "Give the number of the students' with --name-column."
        )
    return [Columns(*(shifted(indices, by) for indices in vars(first).values())) for by in shifts]


def _mostly(cells: list[str], pattern: re.Pattern[str]) -> bool:
    return 2 * sum(bool(pattern.fullmatch(cell)) for cell in cells) > sum(map(bool, cells))


def _choices(table: Table, texts: list[list[str]]) -> str:
    if any(table.headings):
        return table.choices()
    return f"{table.choices()} Its first row is {listing(repr(cells[0]) for cells in texts if cells)}."

"""A list typed with one name on each line. It has no columns, so a private remark could end up in a name."""

import re

from xlnn.classroom.roster.rows import RosterRow
from xlnn.data.notes import excerpt
from xlnn.data.read.cells import text_of
from xlnn.data.read.table import Table
from xlnn.errors import XlnnError

_LIST_MARK = re.compile(r"(\d{1,3}[.)．、]|[-*•・]) ?(?=[^\W\d])")
_MORE_THAN_A_NAME = re.compile(
    r"""\S\s.*\w@\w | \d[-/.]\d+[-/.]\d | \d{3}[-\ ]\d{4}  # an address, a date, a telephone number
    | \w(\ [(\[]|（)[^\W\d] | \w\ [-–—|]\ \w | \w[,;]\ [a-z] | ,(?!.*\b[JS]r\b).*,  # a remark
    | \w(\t|\ {3,})[^\W\d] | ([^\x00-\u2fff]+\s){2}\S  # further cells
    """,
    re.VERBOSE,
)
_FAMILY_FIRST = re.compile(r"\S+, .*")
_AFTER_A_FULL_NAME = re.compile(r"[^,;]+ [^,;]+[,;] (?!Jr\b|Sr\b|[IV]+\b)")


def require_bare_names(rows: list[RosterRow], table: Table) -> None:
    is_family_first = 2 * sum(bool(_FAMILY_FIRST.fullmatch(row.name)) for row in rows) > len(rows)
    as_typed = dict(zip(table.row_numbers.tolist(), map(text_of, table.columns[0]), strict=True))
    for row in rows:
        has_remark = not is_family_first and _AFTER_A_FULL_NAME.match(row.name)  # as in "Ann Lee, Auditor"
        if has_remark or _MORE_THAN_A_NAME.search(as_typed[row.number]):
            raise XlnnError(
                f"{table.source}, row {row.number}: {excerpt(row.name)!r} may hold more than a name, and would be "
                "on the hand-out. Keep only the name. If that is all it is, put the heading Name above the list, and "
                "add --name-column Name."
            )


def without_list_marks(rows: list[RosterRow]) -> list[RosterRow]:
    """Removes "1." or "-" from the names. A row above the first number is a title, so its name is cleared."""
    marks = [_LIST_MARK.match(row.name) for row in rows]
    if 2 * sum(map(bool, marks)) <= len(rows):
        return rows
    first = next(position for position, mark in enumerate(marks) if mark)
    return [
        row._replace(name_parts=[row.name[mark.end() if mark else 0 :]] if position >= first else [])
        for position, (row, mark) in enumerate(zip(rows, marks, strict=True))
    ]

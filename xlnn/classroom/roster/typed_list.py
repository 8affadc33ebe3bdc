"""A list that was typed one name a line. It has no columns to keep other facts apart from the names."""

import re

from xlnn.classroom.roster.rows import Line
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


def require_bare_names(lines: list[Line], table: Table) -> None:
    has_commas = 2 * sum(bool(_FAMILY_FIRST.fullmatch(line.name)) for line in lines) > len(lines)
    as_typed = dict(zip(table.row_numbers.tolist(), map(text_of, table.columns[0]), strict=True))
    for line in lines:
        if _MORE_THAN_A_NAME.search(as_typed[line.number]) or (not has_commas and _AFTER_A_FULL_NAME.match(line.name)):
            raise XlnnError(
                f"{table.source}, row {line.number}: {excerpt(line.name)!r} may hold more than a name, and would be "
                "on the hand-out. Keep only the name. If that is all it is, put the heading Name above the list, and "
                "add --name-column Name."
            )


def without_list_marks(lines: list[Line]) -> list[Line]:
    """In a numbered list, a line above the first number is a title, and loses its name."""
    marks = [_LIST_MARK.match(line.name) for line in lines]
    if 2 * sum(map(bool, marks)) <= len(lines):
        return lines
    first = next(position for position, mark in enumerate(marks) if mark)
    return [
        line._replace(name_parts=[line.name[mark.end() if mark else 0 :]] * (position >= first))
        for position, (line, mark) in enumerate(zip(lines, marks, strict=True))
    ]

"""Gives each column its heading, from a header that may take several rows or be a cell short."""

import re
from collections import Counter
from itertools import pairwise

from xlnn.data.read.cells import text_of
from xlnn.data.read.delimited import GAP, SPACE
from xlnn.data.read.header import COMMENT_MARK
from xlnn.data.read.table import Grid, Row, heading_of
from xlnn.errors import XlnnError

# In "# of rooms" and "% fat" the mark is part of the heading.
_MARK_OF_A_COMMENT = re.compile(r"(?:#+|//) ?(?! ?of )(?=\w)")
_HEADS_ROW_NAMES = re.compile(
    r"(.*[ _.])?(no|nr|n|num|number|t|i|id|index|name|row|day|time|step|epoch|trial|run|case|sample)\.?|#",
    re.IGNORECASE,
)


def join_headings(header: list[Row], main: int) -> tuple[list[str], dict[int, list[str]]]:
    """The headings, and each column's other names. Where row `main` is blank or repeats, the other rows name it."""
    width = max(map(len, header))
    rows = [[*map(heading_of, row), *[""] * (width - len(row))] for row in header]
    for row in rows:
        row[0] = _MARK_OF_A_COMMENT.sub("", row[0], count=1) if COMMENT_MARK.match(row[0]) else row[0]
    if len(rows) == 1:
        return rows[0], {}
    for lower, upper in pairwise(reversed(rows)):
        for column in range(1, width):  # the name of a group stands over its first column only
            if not upper[column] and lower[column] and lower[column - 1]:
                upper[column] = upper[column - 1]
    parts = [list(dict.fromkeys(filter(None, cells))) or [""] for cells in zip(*rows, strict=True)]
    in_main, in_lowest = Counter(rows[main]), Counter(names[-1] for names in parts)
    fallbacks = [
        names[-1] if in_lowest[names[-1]] == 1 and not names[-1].isdecimal() else " ".join(names) for names in parts
    ]
    headings = [text if text and in_main[text] == 1 else fallbacks[i] for i, text in enumerate(rows[main])]
    return headings, {column: [*names, " ".join(names)] for column, names in enumerate(parts) if names[1:]}


def has_row_names(grid: Grid, header_number: int, headings: list[str], body: list[Row], row_numbers: list[int]) -> bool:
    """Whether a header that is a cell short leaves out the first column, as R and pandas do, and not the last."""
    first_cells = [text_of(row[0]) for row in body]
    if len(set(first_cells)) < len(first_cells) or not any(text_of(row[-1]) for row in body):
        return False
    header = "".join(grid.first_lines[header_number - 1 : header_number])
    lines = [grid.first_lines[number - 1] for number in row_numbers[:20] if number <= len(grid.first_lines)]
    indent = len(header) - len(header.lstrip())
    pairs = list(zip(lines, first_cells, strict=False))
    if pairs and all(line[:indent].strip().startswith(first) for line, first in pairs):
        return True  # a printed data frame indents its header past the row names
    is_quoted = bool(lines) and all(line.startswith('"') for line in lines)  # as R writes them
    counts_up = any(first_cells == list(map(str, range(start, start + len(body)))) for start in (0, 1))
    return (is_quoted or counts_up) and not _HEADS_ROW_NAMES.fullmatch(headings[0])


def require_lined_up(grid: Grid, width: int, body: list[Row], row_numbers: list[int]) -> None:
    """Refuses a line whose cells would land in the wrong columns."""
    spaced = grid.separator in (SPACE, GAP)
    for number, row in zip(row_numbers, body, strict=True):
        if len(row) != width and (spaced or any(map(text_of, row[width:]))):
            fix = f"Put quotation marks around any cell that holds {SPACE if spaced else grid.separator!r}"
            if len(row) > width:
                fix = f"Cell {width + 1} has no heading: give every column one, even one of row names. {fix}"
            else:
                fix = f"Write NA in empty cells. {fix}"
            raise XlnnError(
                f"{grid.source}, line {number}: {len(row)} cells where the table has {width} columns. {fix}."
            )

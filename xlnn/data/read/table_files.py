"""Opens a text file or a workbook, and finds the sheet that holds the table."""

import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from xlnn.data import limits
from xlnn.data.notes import listing, note
from xlnn.data.read.cells import text_of
from xlnn.data.read.delimited import split_text
from xlnn.data.read.table import Grid, Table, matching
from xlnn.decoding import decode
from xlnn.errors import XlnnError
from xlnn.xlsx.values import OLE_SIGNATURE, ZIP_SIGNATURE

# These are text too, but splitting them into cells would give nonsense.
_OTHER_FORMATS = {
    "ARFF": re.compile(r"^@relation\s", re.IGNORECASE | re.MULTILINE),
    "HTML or XML": re.compile(r"\A\s*<(!doctype|html|head|meta|table|\?xml)\b", re.IGNORECASE),
    "JSON": re.compile(r'\A\s*(\[\s*)?\{\s*"'),
}


def read_table(
    path: Path,
    find_table: Callable[[Grid], Table],
    is_wanted: Callable[[Table], bool],
    sheet: str | int | None = None,
    encoding: str | None = None,
    may_be_names: bool = False,
) -> Table:
    """The table in a file. In a workbook it is on the first sheet that `is_wanted`, or else on the largest.

    The content decides what kind of file it is, since exports often carry the wrong extension.
    """
    try:
        with path.open("rb") as file:
            data = file.read(limits.MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise XlnnError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    if data.startswith((ZIP_SIGNATURE, OLE_SIGNATURE)):
        return _from_workbook(path, find_table, is_wanted, sheet)
    if len(data) > limits.MAX_TEXT_BYTES:
        raise XlnnError(f"{path} is past the limit of {limits.MAX_TEXT_BYTES // 10**6} MB. Use a sample of its rows.")
    if sheet is not None:
        raise XlnnError(f"{path} is not a workbook, so it has no sheet {sheet!r}. Leave out --sheet.")
    text = decode(data, path, encoding)
    for name, pattern in _OTHER_FORMATS.items():
        if pattern.search(text.content, 0, 100_000):
            raise XlnnError(f"{path} is {name}, which xlnn does not read. Save its table as CSV or .xlsx.")
    grid = split_text(str(path), text.content, may_be_names=may_be_names)
    if not grid.rows:
        raise XlnnError(f"{path} is empty. Give a file that holds the table.")
    notes = [] if text.encoding == "UTF-8" else [note("encoding", encoding=text.encoding)]
    return find_table(replace(grid, notes=notes))


def _from_workbook(
    path: Path, find_table: Callable[[Grid], Table], is_wanted: Callable[[Table], bool], sheet: str | int | None
) -> Table:
    from xlnn.data.read.workbook import SheetGrids

    book = SheetGrids(path)
    visible = [name for name in book.names if name not in book.hidden]
    hidden = [note("hidden_sheets", sheets=listing(book.hidden))] if book.hidden and sheet is None else []
    tables: list[Table] = []
    refusals: list[XlnnError] = []
    for name in visible if sheet is None else [_sheet_named(sheet, book.names, path)]:
        chosen = [note("sheet", sheet=name, sheets=listing(visible))] if sheet is None and len(visible) > 1 else []
        try:
            if (grid := book.grid(name)).rows:
                tables.append(find_table(replace(grid, notes=chosen + hidden + grid.notes)))
                if is_wanted(tables[-1]):
                    return tables[-1]
        except XlnnError as refusal:  # raised only if no other sheet has the wanted table
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
    if hidden and not tables:
        raise XlnnError(
            f"{path} has nothing on its visible sheets. To read a hidden one, use --sheet: {listing(book.hidden)}."
        )
    if not tables:
        where = path if sheet is None else f"Sheet {sheet!r} of {path}"
        raise XlnnError(f"{where} is empty. Give a file or a sheet that holds the table.")
    return max(tables, key=lambda table: len(table.row_numbers) * len(table.columns))


def _sheet_named(sheet: str | int, names: list[str], path: Path) -> str:
    wanted, numbers = text_of(sheet), [str(number) for number in range(1, len(names) + 1)]
    if found := (isinstance(sheet, str) and matching(wanted, names)) or matching(wanted, numbers):
        return names[found[0]]
    raise XlnnError(f"{path} has no sheet {sheet!r}. Choose from {listing(map(repr, names))}.")

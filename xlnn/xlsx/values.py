"""The values stored in a workbook's cells (xlsx, ods or xls), read without recalculating."""

import posixpath
import re
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from html import unescape
from io import BytesIO
from pathlib import Path
from typing import IO, cast
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook, PasswordError, SheetVisibleEnum

from xlnn.errors import XlnnError

MAX_UNPACKED_BYTES = 1_000_000_000
MAX_SHEET_AREA = 20_000_000  # cells from A1 to the last row and column in use; the reader allocates them all

ZIP_SIGNATURE = b"PK\x03\x04"
OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"  # an .xls file, or the wrapper around an encrypted .xlsx

Position = tuple[int, int]  # row and column, from 1
Box = tuple[Position, Position]  # a range's first and last cell

_XLSX_ADDRESS = re.compile(rb"""r=["']([A-Z]+)(\d+)""")
_XLSX_LONG_ADDRESS = re.compile(rb' r="(?=[A-Z\d]{8})([A-Z]+)(\d+)"[^>/]*><(?!/)')
_ODS_SHEET = re.compile(rb'<table:table [^>]*?table:name="([^"]*)"')
_ODS_ROW_REPEATS = re.compile(rb'number-rows-repeated="(\d+)"')
_ODS_CELL_REPEATS = re.compile(rb'number-columns-repeated="(\d+)"')


class SheetTooLarge(XlnnError):
    """The rectangle from A1 to a sheet's last cell is past the limit."""


class SheetValues:
    """A workbook's sheets, each loaded when it is first asked for."""

    def __init__(self, path: Path, data: bytes | None = None, keep_errors: bool = False) -> None:
        """`data` is read in place of the file's own bytes."""
        self.path, self._keep_errors = path, keep_errors
        self._parts: dict[str, str] = {}
        self._rows: dict[str, list[list[object]]] = {}
        with reading(path):
            # Read once into memory: an answer key has hundreds of sheets, and Windows cannot replace an open file.
            data = data or path.read_bytes()
            self.format = "xls"
            if not _is_xls(path):
                with open_package(path) as package:
                    self.format = "ods" if is_ods(package) else "xlsx"
                    if self.format == "ods":  # it is loaded whole, so check it now
                        for name, cells in _ods_row_ends(package).items():
                            _check_area(path, name, cells)
                    else:
                        self._parts = sheet_parts(package)
                        self._package = zipfile.ZipFile(BytesIO(data))
            self._book = CalamineWorkbook.from_filelike(BytesIO(data))
            self.names: list[str] = list(self._book.sheet_names)
            sheets = self._book.sheets_metadata
            self.hidden = [sheet.name for sheet in sheets if sheet.visible != SheetVisibleEnum.Visible]

    def rows(self, name: str) -> list[list[object]]:
        """The sheet's rectangle from A1. An empty cell is "", and so is an error unless those are kept."""
        if name not in self.names:
            raise XlnnError(f"{self.path} has no sheet {name!r}. Choose from {', '.join(map(repr, self.names))}.")
        if name not in self._rows:
            with reading(self.path):
                if name in self._parts:
                    with self._package.open(self._parts[name]) as part:
                        _check_area(self.path, name, _xlsx_row_ends(part))
                sheet = self._book.get_sheet_by_name(name, load_merged_cells=False)
                cells = sheet.to_python(skip_empty_area=False, preserve_errors=self._keep_errors)
            self._rows[name] = cast(list[list[object]], cells)
        return self._rows[name]

    def merged(self, name: str) -> list[Box]:
        """The merged ranges of an xls or xlsx sheet. Call it after `rows`, which checks the sheet's size."""
        with reading(self.path):
            # Asking costs a second reading of the whole sheet, so first see whether there are any.
            if self.format == "xlsx" and b"mergeCell " not in self._package.read(self._parts[name]):
                return []
            ranges = self._book.get_sheet_by_name(name, load_merged_cells=True).merged_cell_ranges
        return [((top + 1, left + 1), (bottom + 1, right + 1)) for (top, left), (bottom, right) in ranges]


def open_package(path: Path) -> zipfile.ZipFile:
    """The zip package of an xlsx or ods file, once it is known to unpack to a reasonable size."""
    with reading(path):
        if _is_xls(path):
            raise XlnnError(f"{path} is in the old .xls format. Save it as .xlsx.")
        package = zipfile.ZipFile(path)
    size = sum(part.file_size for part in package.infolist())
    if size > MAX_UNPACKED_BYTES:
        package.close()
        raise XlnnError(
            f"{path} unpacks to {size // 10**6:,} MB, past the limit of {MAX_UNPACKED_BYTES // 10**6:,} MB. "
            "Copy the sheets you need into a new workbook."
        )
    return package


def is_ods(package: zipfile.ZipFile) -> bool:
    return "content.xml" in package.namelist()


def cell_address(row: int, column: int) -> str:
    """The A1 address of a row and column counted from 1. Unlike openpyxl, it goes past ZZZ, as a wide CSV file can."""
    letters = ""
    while column:
        column, last = divmod(column - 1, 26)
        letters = chr(ord("A") + last) + letters
    return f"{letters}{row}"


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Turns whatever the zip, XML and workbook readers raise into one message."""
    try:
        yield
    except (XlnnError, KeyboardInterrupt, SystemExit):
        raise
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise XlnnError(f"Cannot read {path}: {error.strerror}. Check the path.") from error
    except PasswordError as error:
        raise _protected(path) from error
    except BaseException as error:  # a panic in the Rust reader is not an Exception
        raise XlnnError(
            f"{path} is damaged, or is not a workbook. Open it in a spreadsheet program and save it as .xlsx."
        ) from error


def _protected(path: Path) -> XlnnError:
    return XlnnError(f"{path} is a password-protected workbook. Save a copy without the password.")


def _is_xls(path: Path) -> bool:
    with path.open("rb") as file:
        if file.read(4) != OLE_SIGNATURE:
            return False
        if "EncryptedPackage".encode("utf-16-le") in file.read(MAX_UNPACKED_BYTES):
            raise _protected(path)
    return True


def _check_area(path: Path, sheet: str, cells: Iterable[Position]) -> None:
    """Refuses a vast sheet. calamine allocates the whole rectangle, and aborts the process if that fails."""
    height = width = 0
    for row, column in cells:
        height, width = max(height, row), max(width, column)
        if height * width > MAX_SHEET_AREA:
            address = cell_address(row, column) if column <= 16_384 else f"{column:,} of row {row:,}"
            raise SheetTooLarge(
                f"{path}: cell {address} stretches sheet {sheet!r} to {height:,} rows × {width:,} columns, "
                f"past the limit of {MAX_SHEET_AREA:,} cells. Delete stray cells far from the rest."
            )


def sheet_parts(package: zipfile.ZipFile) -> dict[str, str]:
    """Each sheet's name, and the member of the package that holds its cells."""
    members = {name.replace("\\", "/").lower(): name for name in package.namelist()}

    def parse(part: str) -> ElementTree.Element:
        return ElementTree.fromstring(package.read(members[part]))

    targets = {link.get("Id"): link.attrib["Target"] for link in parse("xl/_rels/workbook.xml.rels")}
    return {
        sheet.attrib["name"]: members.get(posixpath.normpath(posixpath.join("/xl", targets[link]))[1:].lower(), "")
        for sheet in parse("xl/workbook.xml").iterfind("{*}sheets/{*}sheet")
        for attribute, link in sheet.items()
        if attribute.endswith("}id")
    }


def xml_blocks(part: IO[bytes], row_end: bytes) -> Iterator[bytes]:
    """The part's XML in blocks of a few megabytes, cut between rows."""
    pending: list[bytes] = []
    while block := part.read(1 << 22):
        head, found, tail = block.rpartition(row_end)
        if found:
            yield b"".join([*pending, head, found])
            pending.clear()
        pending.append(tail)
    yield b"".join(pending)


def _xlsx_row_ends(part: IO[bytes]) -> Iterator[Position]:
    """The last cell with a value in each row, found from the row's end so that the work is per row."""
    for block in xml_blocks(part, b"row>"):
        addresses = _XLSX_LONG_ADDRESS.findall(block)  # anywhere in a row, in case cells are out of order
        for row in block.split(b"row>")[:-1]:
            value = row.rfind(b"v>")
            value = max(value, row.rfind(b"is>", max(value, 0)))
            if value >= 0 and (address := _XLSX_ADDRESS.match(row, row.rfind(b" r=", 0, value) + 1)):
                addresses.append(address.groups())
        for letters, digits in addresses:
            column = 0
            for letter in letters[:8]:
                column = column * 26 + letter - ord("A") + 1
            yield int(digits), column


def _ods_row_ends(package: zipfile.ZipFile) -> dict[str, list[Position]]:
    """The last cell with a value in each row of each sheet, with repeats counted and not expanded."""
    sheets: dict[str, list[Position]] = {}
    ends: list[Position] = []
    height = 0
    with package.open("content.xml") as part:
        for block in xml_blocks(part, b"</table:table-row>"):
            for piece in block.split(b"<table:table-row"):
                if piece[:1] in b" >/\r\n\t" and piece:  # and not <table:table-row-group>
                    repeats = _ODS_ROW_REPEATS.search(piece, 0, piece.find(b">"))
                    height += int(repeats[1]) if repeats else 1
                    if (value := piece.rfind(b"office:value-type")) >= 0:
                        cells = piece[: piece.find(b">", value)]
                        width = cells.count(b"<table:table-cell") + cells.count(b"<table:covered-table-cell")
                        ends.append((height, width + sum(int(n) - 1 for n in _ODS_CELL_REPEATS.findall(cells))))
                for name in _ODS_SHEET.findall(piece):
                    height, ends = 0, sheets.setdefault(unescape(name.decode()), [])
    return sheets

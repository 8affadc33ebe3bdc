"""What a saved .xlsx workbook says about itself: its names, its formulas and its tables."""

import posixpath
import re
from collections.abc import Iterator
from functools import cache
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from openpyxl.utils import column_index_from_string

from xlnn.columns import Array
from xlnn.xlsx.model import MAX_COLUMNS, MAX_ROWS, Area, sheet_prefix
from xlnn.xlsx.values import MAX_SHEET_AREA, Position, open_package, reading, sheet_parts, xml_blocks

_REFERENCE = re.compile(r"(?:'(.+)'|([^'!]+))!\$?([A-Z]{1,3})\$?(\d{1,7})(?::\$?([A-Z]{1,3})\$?(\d{1,7}))?", re.DOTALL)
# A search of the XML itself, which is twenty times faster than any parser that visits every cell.
_FORMULA = re.compile(rb' r="([A-Z]{1,3})(\d{1,7})"[^>/]*>\s*<(?:\w+:)?f\b([^>]*)>')
_FORMULA_TEXT = re.compile(_FORMULA.pattern + rb"([^<]+)")
_COUNTS_ROWS = re.compile(rb">([^<>]+&amp;ROWS\([^<]+)<")
_LISTED_NAME = re.compile(r'"(\w+) "&ROWS\((.+)\)', re.DOTALL)
_ARRAY_END = re.compile(rb'ref="[A-Z]+\d+:([A-Z]{1,3})(\d{1,7})"')


class Package:
    def __init__(self, path: Path) -> None:
        self.path = path
        with open_package(path) as package, reading(path):
            self._parts = sheet_parts(package)
            root = ElementTree.fromstring(package.read("xl/workbook.xml"))
        self.sheets = list(self._parts)
        # A name whose cells were deleted maps to None. A name that is local to a sheet has the key Sheet!name.
        self.names: dict[str, Area | None] = {}
        for entry in root.iterfind("{*}definedNames/{*}definedName"):
            area = area_of(entry.text or "", self.sheets)
            owner = "" if entry.get("localSheetId") is None else f"{area.sheet if area else ''}!"
            self.names[owner + entry.get("name", "")] = area
        # Libraries such as openpyxl set this flag, since they do not calculate formulas.
        settings = root.iterfind("{*}calcPr")
        self.asks_to_recalculate = any(setting.get("fullCalcOnLoad") in ("1", "true") for setting in settings)
        self._formulas: dict[str, Array] = {}

    def listed_names(self, sheet: str) -> dict[str, Area | None]:
        """The ranges that a sheet lists in formulas such as ="data_row "&ROWS(Data!A9:A158)."""
        with open_package(self.path) as package, reading(self.path):
            texts = [unescape(text.decode()) for text in _COUNTS_ROWS.findall(package.read(self._parts[sheet]))]
        # Some programs leave out the sheet's name from a range on the same sheet.
        prefix = sheet_prefix(sheet)
        listed = filter(None, map(_LISTED_NAME.fullmatch, texts))
        return {entry[1]: area_of(entry[2] if "!" in entry[2] else prefix + entry[2], self.sheets) for entry in listed}

    def has_formula(self, sheet: str, rows: Array, columns: Array) -> Array:
        """Whether each cell holds a formula, or lies in an array formula."""
        known, wanted = self._formula_cells(sheet), rows * MAX_COLUMNS + columns
        return known[known.searchsorted(wanted).clip(max=len(known) - 1)] == wanted

    def formulas(self, sheet: str) -> dict[Position, str]:
        """Each cell's formula. It is "" in a cell that shares another's, or lies in its array."""
        rows, columns = np.divmod(self._formula_cells(sheet)[1:] - 1, MAX_COLUMNS)
        texts = dict.fromkeys(zip(rows.tolist(), (columns + 1).tolist(), strict=True), "")
        with reading(self.path):
            for xml in self._xml_with_formulas(sheet) if texts else ():
                for letters, digits, _, text in _FORMULA_TEXT.findall(xml):
                    texts[int(digits), _column_number(letters)] = unescape(text.decode())
        return texts

    def totals_rows(self, sheet: str) -> set[int]:
        """The rows that the sheet's Excel tables declare as their totals."""
        folder, name = posixpath.split(self._parts[sheet])
        with open_package(self.path) as package, reading(self.path):
            if (listing := f"{folder}/_rels/{name}.rels") not in package.namelist():
                return set()
            links = ElementTree.fromstring(package.read(listing))
            targets = (link.attrib["Target"] for link in links if link.attrib["Type"].endswith("/table"))
            parts = {posixpath.normpath(posixpath.join("/", folder, target))[1:] for target in targets}
            tables = [ElementTree.fromstring(package.read(part)).attrib for part in parts & {*package.namelist()}]
            ranges = (table["ref"] for table in tables if table.get("totalsRowCount", "0") != "0")
            return {int(re.findall(r"\d+", cells)[-1]) for cells in ranges}

    def _xml_with_formulas(self, sheet: str) -> Iterator[bytes]:
        with open_package(self.path) as package, package.open(self._parts[sheet]) as part:
            yield from (xml for xml in xml_blocks(part, b"row>") if b"<f" in xml or b":f" in xml)

    def _formula_cells(self, sheet: str) -> Array:
        """Each formula's cell as row × MAX_COLUMNS + column, sorted. A leading 0 keeps the array from being empty."""
        if sheet in self._formulas:
            return self._formulas[sheet]
        corners = [(0, 0, 0, 0)]
        with reading(self.path):
            for xml in self._xml_with_formulas(sheet):
                for letters, digits, attributes in _FORMULA.findall(xml):
                    end = _ARRAY_END.search(attributes) if b'"array"' in attributes else None
                    last_letters, last_digits = end.groups() if end else (letters, digits)
                    last_row = min(int(last_digits), MAX_ROWS)
                    corners.append((int(digits), _column_number(letters), last_row, _column_number(last_letters)))
            top, left, bottom, right = np.array(corners).T
            widths = (right - left + 1).clip(min=0)
            sizes = widths * (bottom - top + 1).clip(min=0)
            if sizes.sum() > MAX_SHEET_AREA:
                raise ValueError("its array formulas are larger than a sheet")
        within = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
        down, across = np.divmod(within, np.repeat(widths, sizes))
        self._formulas[sheet] = np.sort(np.repeat(top * MAX_COLUMNS + left, sizes) + down * MAX_COLUMNS + across)
        return self._formulas[sheet]


def area_of(reference: str, sheets: list[str]) -> Area | None:
    """The cells of a reference such as Data!$A$1:$B$9, if it is one."""
    if not (match := _REFERENCE.fullmatch(reference.strip())):
        return None
    sheet = match[1].replace("''", "'") if match[1] else match[2]
    top, left = int(match[4]), _column_number(match[3])
    height, width = int(match[6] or top) - top + 1, _column_number(match[5] or match[3]) - left + 1
    is_valid = sheet in sheets and min(top, height, width) > 0 and height * width <= MAX_SHEET_AREA
    return Area(sheet, top, left, height, width) if is_valid else None


@cache
def _column_number(letters: str | bytes) -> int:
    return column_index_from_string(letters if isinstance(letters, str) else letters.decode())

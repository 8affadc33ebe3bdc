"""What a saved workbook says about itself: its names, and which cells hold formulas."""

import re
from functools import cache
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from openpyxl.utils import column_index_from_string

from xlnn.columns import Array
from xlnn.xlsx.model import MAX_COLUMNS, MAX_ROWS, Area, sheet_prefix
from xlnn.xlsx.values import MAX_SHEET_AREA, open_package, reading, sheet_parts, whole_rows

_REFERENCE = re.compile(r"(?:'(.+)'|([^'!]+))!\$?([A-Z]{1,3})\$?(\d{1,7})(?::\$?([A-Z]{1,3})\$?(\d{1,7}))?", re.DOTALL)
# A search of the XML itself, which is twenty times faster than any parser that visits every cell.
_FORMULA = re.compile(rb' r="([A-Z]{1,3})(\d{1,7})"[^>/]*>\s*<(?:\w+:)?f\b([^>]*)>')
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
        # A name whose cells have been deleted is there, with no area. One that a sheet keeps to itself is Sheet!name.
        self.names: dict[str, Area | None] = {}
        for entry in root.iterfind("{*}definedNames/{*}definedName"):
            area = self._area(entry.text or "")
            owner = "" if entry.get("localSheetId") is None else f"{area.sheet if area else ''}!"
            self.names[owner + entry.get("name", "")] = area
        # Scripts ask for this, since they do not work out the results of their edits.
        self.asks_to_recalculate = any(e.get("fullCalcOnLoad") in ("1", "true") for e in root.iterfind("{*}calcPr"))
        self._formulas: dict[str, Array] = {}

    def _area(self, reference: str) -> Area | None:
        if not (match := _REFERENCE.fullmatch(reference.strip())):
            return None
        sheet = match[1].replace("''", "'") if match[1] else match[2]
        top, left = int(match[4]), _column(match[3])
        height, width = int(match[6] or top) - top + 1, _column(match[5] or match[3]) - left + 1
        sound = sheet in self._parts and min(top, height, width) > 0 and height * width <= MAX_SHEET_AREA
        return Area(sheet, top, left, height, width) if sound else None

    def listed_names(self, sheet: str) -> dict[str, Area | None]:
        """The ranges that a sheet lists in formulas such as ="data_row "&ROWS(Data!A9:A158)."""
        with open_package(self.path) as package, reading(self.path):
            texts = [unescape(text.decode()) for text in _COUNTS_ROWS.findall(package.read(self._parts[sheet]))]
        # Some programs leave out the sheet's name from a range on the same sheet.
        own = sheet_prefix(sheet)
        listed = filter(None, map(_LISTED_NAME.fullmatch, texts))
        return {entry[1]: self._area(entry[2] if "!" in entry[2] else own + entry[2]) for entry in listed}

    def has_formula(self, sheet: str, rows: Array, columns: Array) -> Array:
        """Whether each cell holds a formula, or lies in an array formula."""
        if sheet not in self._formulas:
            self._formulas[sheet] = self._formula_cells(sheet)
        known, wanted = self._formulas[sheet], rows * MAX_COLUMNS + columns
        return known[known.searchsorted(wanted).clip(max=len(known) - 1)] == wanted

    def _formula_cells(self, sheet: str) -> Array:
        corners = [(0, 0, 0, 0)]
        with open_package(self.path) as package, reading(self.path), package.open(self._parts[sheet]) as part:
            for xml in whole_rows(part, b"row>"):
                for letters, digits, attributes in _FORMULA.findall(xml):
                    end = _ARRAY_END.search(attributes) if b'"array"' in attributes else None
                    last_letters, last_digits = end.groups() if end else (letters, digits)
                    corners.append(
                        (int(digits), _column(letters), min(int(last_digits), MAX_ROWS), _column(last_letters))
                    )
            top, left, bottom, right = np.array(corners).T
            widths = (right - left + 1).clip(min=0)
            sizes = widths * (bottom - top + 1).clip(min=0)
            if sizes.sum() > MAX_SHEET_AREA:
                raise ValueError("its array formulas are larger than a sheet")
        within = np.arange(sizes.sum()) - np.repeat(sizes.cumsum() - sizes, sizes)
        down, across = np.divmod(within, np.repeat(widths, sizes))
        return np.sort(np.repeat(top * MAX_COLUMNS + left, sizes) + down * MAX_COLUMNS + across)


@cache
def _column(letters: str | bytes) -> int:
    return column_index_from_string(letters if isinstance(letters, str) else letters.decode())

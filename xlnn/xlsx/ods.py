"""What a saved .ods workbook says about itself: its names, its formulas and its merged cells."""

import re
from collections import defaultdict
from io import BytesIO
from itertools import product
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from xlnn.columns import Array
from xlnn.xlsx.model import Area
from xlnn.xlsx.read import Package, area_of
from xlnn.xlsx.values import MAX_SHEET_AREA, Box, Position, is_ods, open_package, reading

_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_QUOTED_OR_NOT = r"'(?:[^']|'')*'|[^.:'$\[\]]*"
_RANGE = re.compile(rf"\$?({_QUOTED_OR_NOT})\.(\$?[A-Z]+\$?\d+)(?::\$?(?:{_QUOTED_OR_NOT})\.(\$?[A-Z]+\$?\d+))?")
_IN_BRACKETS = re.compile(r"\[([^\[\]]*)\]")
_WORTH_PARSING = (b":formula=", b"-spanned=", b":named-range ")


class OdsPackage:
    """The .ods counterpart of `Package`. References are given as in .xlsx, such as Data!A1:B9."""

    asks_to_recalculate = False

    def __init__(self, path: Path) -> None:
        self.sheets: list[str] = []
        self.names: dict[str, Area | None] = {}
        self.merged: dict[str, list[Box]] = defaultdict(list)
        self._formulas: dict[str, dict[Position, str]] = defaultdict(dict)
        with open_package(path) as package, reading(path):
            xml = package.read("content.xml")
            if not any(marker in xml for marker in _WORTH_PARSING):
                return
            row, references = 1, {}
            for event, element in ElementTree.iterparse(BytesIO(xml), ("start", "end")):
                match event, element.tag.removeprefix(_TABLE):
                    case "start", "table":
                        self.sheets.append(element.get(f"{_TABLE}name", ""))
                        row = 1
                    case "end", "table-row":
                        self._read_row(element, row)
                        row += _count(element, "number-rows-repeated")
                        element.clear()
                    case "end", "named-range":
                        references[element.get(f"{_TABLE}name", "")] = element.get(f"{_TABLE}cell-range-address", "")
        self.names = {name: area_of(_as_in_xlsx(text), self.sheets) for name, text in references.items()}

    def _read_row(self, cells: ElementTree.Element, row: int) -> None:
        sheet, column = self.sheets[-1], 1
        for cell in cells:
            height, width = _count(cell, "number-rows-spanned"), _count(cell, "number-columns-spanned")
            if height * width > 1:
                self.merged[sheet].append(((row, column), (row + height - 1, column + width - 1)))
            if formula := cell.get(f"{_TABLE}formula"):
                height = _count(cell, "number-matrix-rows-spanned")
                width = _count(cell, "number-matrix-columns-spanned")
                formulas = self._formulas[sheet]
                if len(formulas) + height * width > MAX_SHEET_AREA:
                    raise ValueError("its array formulas are larger than a sheet")
                formulas |= dict.fromkeys(product(range(row, row + height), range(column, column + width)), "")
                formulas[row, column] = _IN_BRACKETS.sub(lambda found: _as_in_xlsx(found[1]), formula.partition("=")[2])
            column += _count(cell, "number-columns-repeated")

    def formulas(self, sheet: str) -> dict[Position, str]:
        return self._formulas[sheet]

    def has_formula(self, sheet: str, rows: Array, columns: Array) -> Array:
        return np.vectorize(lambda *cell: cell in self._formulas[sheet], otypes=[bool])(rows, columns)

    def listed_names(self, sheet: str) -> dict[str, Area | None]:
        return {}  # the list replaces hidden names that a program dropped, and an ods file hides no names

    def totals_rows(self, sheet: str) -> set[int]:
        return set()


def read_package(path: Path) -> Package | OdsPackage:
    with open_package(path) as package:
        kind = OdsPackage if is_ods(package) else Package
    return kind(path)


def _count(element: ElementTree.Element, attribute: str) -> int:
    return int(element.get(_TABLE + attribute, 1))


def _as_in_xlsx(reference: str) -> str:
    """$Data.A1:.B9 becomes Data!A1:B9."""
    if not (match := _RANGE.fullmatch(reference)):
        return reference
    sheet, first, last = match.groups()
    return (f"{sheet}!" if sheet else "") + first + (f":{last}" if last else "")

"""A workbook that xlnn wrote, as its user has since saved it. Everything is found by name, never by address."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from xlnn.columns import Array
from xlnn.errors import XlnnError
from xlnn.sheets.compose import DESCRIPTION
from xlnn.spec.describe import FORMAT
from xlnn.xlsx.model import Area, sheet_prefix
from xlnn.xlsx.read import Package
from xlnn.xlsx.saved import Cells, stored_cells


class Spot(NamedTuple):
    """Where a block's cells are now. The rows of a block that repeats have the repeat as a first axis."""

    sheet: str
    rows: Array
    columns: Array

    def address(self, index: tuple[int, ...]) -> str:
        cell = Area(self.sheet, int(self.rows[index[:-1]]), int(self.columns[index[-1]])).cells()
        return f"{self.sheet}!{cell}" if self.sheet.isalnum() else sheet_prefix(self.sheet) + cell

    def read(self, cells: Cells) -> Array:
        values = cells(self.sheet, self.rows.ravel().tolist(), self.columns.tolist())
        return np.fromiter(values, dtype=object, count=len(values)).reshape(*self.rows.shape, len(self.columns))


class Stored:
    def __init__(self, path: Path) -> None:
        self.path, self.package = path, Package(path)
        self.cells = stored_cells(path)
        if not self.package.names.get(DESCRIPTION):
            raise XlnnError(f"{path} is not an xlnn workbook, or its hidden sheet “xlnn” has been deleted.")
        text = "".join(str(piece)[1:-1] for piece in self.find(DESCRIPTION).read(self.cells).ravel())
        try:
            self.description: dict[str, Any] = json.loads(text)
            self.kind: str = self.description["kind"]
            newer = self.description["format"] > FORMAT
        except (ValueError, KeyError, TypeError, RecursionError) as error:
            raise self.damaged() from error
        if newer:
            raise XlnnError(
                f"{path} is in format {self.description['format']}, newer than this xlnn reads. Upgrade xlnn."
            )

    def damaged(self) -> XlnnError:
        return XlnnError(f"{self.path}: the description on its hidden sheet “xlnn” is damaged. Use an earlier copy.")

    def find(self, name: str, shape: tuple[int, int] | None = None) -> Spot:
        """Empty rows and columns that were inserted into the block are passed over."""
        area = self.package.names.get(name)
        if area is None:
            raise XlnnError(f"{self.path}: the name {name} or its cells have been deleted. Undo that, or build again.")
        spot = Spot(area.sheet, area.top + np.arange(area.height), area.left + np.arange(area.width))
        if shape and shape != (area.height, area.width):
            spot = self._without_gaps(spot, shape)
            if shape != (len(spot.rows), len(spot.columns)):
                raise XlnnError(
                    f"{self.path}: {name} at {area.sheet}!{area.cells()} is {area.height} × {area.width}, but was "
                    f"built {shape[0]} × {shape[1]}. Undo that change. For another shape, build a new workbook."
                )
        return spot

    def beside(self, rows: Array, name: str, width: int) -> Spot:
        """A block whose rows are known from another on the same rows."""
        spot = self.find(name)._replace(rows=rows)
        return spot if len(spot.columns) == width else self.find(name, (len(rows), width))

    def _without_gaps(self, spot: Spot, shape: tuple[int, int]) -> Spot:
        used = (spot.read(self.cells) != "") | self.has_formula(spot)
        rows = spot.rows if len(spot.rows) == shape[0] else spot.rows[used.any(axis=1)]
        return Spot(spot.sheet, rows, spot.columns if len(spot.columns) == shape[1] else spot.columns[used.any(axis=0)])

    def has_formula(self, spot: Spot) -> Array:
        return self.package.has_formula(spot.sheet, spot.rows[..., None], spot.columns)

    def numbers(self, name: str, shape: tuple[int, int] | None, cells: Cells) -> list[list[float]]:
        spot = self.find(name, shape)
        values = spot.read(cells)
        for index, value in np.ndenumerate(values):
            if not is_number(value):
                raise self.unusable(name, spot, index, value, "a number")
        return values.tolist()

    def unusable(self, name: str, spot: Spot, index: tuple[int, ...], value: object, wanted: str) -> XlnnError:
        state = "is blank" if value == "" else f"holds {value!r}"
        return XlnnError(f"{self.path}: {spot.address(index)} in {name} {state}. Type {wanted} there.")

    def require_network(self) -> None:
        if self.kind not in ("steps", "training", "prediction"):
            raise XlnnError(f"{self.path} is part of a quiz. Mark it with `xlnn grade`.")


def is_number(value: object) -> bool:
    return type(value) in (float, int)

"""What the tests do to a workbook: edit it as a user would, and read it from a real engine."""

import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
from openpyxl.utils import range_boundaries

from xlnn.xlsx import engines
from xlnn.xlsx.engines import recalculated
from xlnn.xlsx.saved_values import stored_cells

ERROR = re.compile(r"#[A-Z/0]+[!?A]$")


def area(book, name):
    """The sheet's title, the rows and the columns of a name."""
    ((title, cells),) = book.defined_names[name].destinations
    left, top, right, bottom = range_boundaries(cells)
    return title.replace("''", "'"), list(range(top, bottom + 1)), list(range(left, right + 1))


def cell(book, name, row=0, column=0):
    title, rows, columns = area(book, name)
    return book[title].cell(rows[0] + row, columns[0] + column)


def formula(book, name, row=0, column=0):
    value = cell(book, name, row, column).value
    return value if isinstance(value, str) else "{" + value.text + "}"


def overwrite(path, out, name, change, band=0):
    """Types `change(values)` over a block's formulas, or over the array that starts `band` rows down a strip."""
    values, book = openpyxl.load_workbook(path, data_only=True), openpyxl.load_workbook(path)
    corner = cell(book, name, band)
    title, rows, columns = area(book, name)
    left, top, right, bottom = (
        range_boundaries(corner.value.ref) if band else (columns[0], rows[0], columns[-1], rows[-1])
    )
    for row in values[title].iter_rows(top, bottom, left, right):
        for shown in row:
            book[title][shown.coordinate] = change(shown.value)
    book.save(out)
    return out


def edit(path, out=None, **blocks):
    """Types values into named blocks, from their top left. Saving drops the cached values."""
    book = openpyxl.load_workbook(path)
    for name, values in blocks.items():
        for (row, column), value in np.ndenumerate(np.array(values, dtype=object, ndmin=2)):
            typed = cell(book, name, row, column)
            typed.value = value
            if typed.number_format == "@" and isinstance(value, str):
                typed.data_type = "s"
    book.save(out or path)
    return out or path


def patch(path, out, change):
    """Copies a workbook with `change(name, xml)` applied to each part."""
    with zipfile.ZipFile(path) as source, zipfile.ZipFile(out, "w") as copy:
        for name in source.namelist():
            copy.writestr(name, change(name, source.read(name)))
    return out


def uncached(path):
    """A copy in which the first cell of every formula has a wrong value, so that only recalculating gives the right."""
    pattern = re.compile(rb'( t="str")?>(<f[ >][^<]*</f>)<v>[^<]*</v>')
    return patch(path, Path(path).with_suffix(".uncached.xlsx"), lambda _, xml: pattern.sub(rb">\2<v>-777</v>", xml))


def with_default_settings(monkeypatch):
    """LibreOffice then recalculates only what it would for a user."""
    monkeypatch.setattr(
        engines, "_ALWAYS_RECALCULATE", re.sub("<item.*</item>", "", engines._ALWAYS_RECALCULATE, flags=re.S)
    )


class Results:
    """Every named block of a workbook, after a recalculation or, with no engine, as the file has it."""

    def __init__(self, path, engine="ironcalc"):
        book = openpyxl.load_workbook(path, read_only=True)
        self.sheets = book.sheetnames
        self.areas = {name: area(book, name) for name in book.defined_names}
        book.close()
        if engine is None:
            self.blocks = self._read(stored_cells(Path(path)))
        else:
            with recalculated(Path(path), engine) as cells:
                self.blocks = self._read(cells)

    def _read(self, cells):
        return {n: np.array(cells(*a), dtype=object).reshape(len(a[1]), -1) for n, a in self.areas.items()}

    def __getitem__(self, name):
        return self.blocks[name].astype(float)

    def one(self, name):
        return self.blocks[name].item()

    def column(self, name):
        return self.blocks[name][:, 0].tolist()

    def ticks(self):
        """The signs that start the first sheet's status lines."""
        names = ["training_status", "summary_verdict"] if "summary_verdict" in self.blocks else ["verdict"]
        return "".join(self.one(name)[:1] for name in names)

    def errors(self):
        return {
            name for name, cells in self.blocks.items() if any(ERROR.match(v) for v in cells.flat if type(v) is str)
        }


def close(found, expected, within=1e-9):
    np.testing.assert_allclose(found, np.array(expected, dtype=float), rtol=within, atol=within)


def write_csv(path, rows):
    import csv

    with open(path, "w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def pets(count=60):
    """A small table with a gap, a category, an id and awkward labels. The class follows from `size`."""
    random = np.random.default_rng(3)
    rows = [["id", "size", "=1+1", "Coat", "coat", "kind"]]
    for at in range(count):
        size = round(float(random.uniform(0, 2.99)), 2)
        coat = ["a*", "ab", "AB", ">5", "007", "=1+1"][at % 6]
        noise = [round(float(n), 2) for n in random.normal(size=2)]
        rows.append([at + 1, size, "" if at == 4 else noise[0], coat, noise[1], ["cat", "Cat", "=dog"][int(size)]])
    return rows

"""Edit to result in LibreOffice: xlnn's whole workbook against the training alone, one scalar formula a cell."""

import json
import os
import subprocess
from pathlib import Path

import xlsxwriter
from measure import row, table
from networks import RUNS, project_of
from xlsxwriter.utility import xl_rowcol_to_cell

import xlnn
from xlnn.expr.evaluate import Values
from xlnn.project import Project
from xlnn.training.encoded import EncodedData
from xlnn.xlsx.engines import libreoffice_command

UNO_PYTHON = os.environ.get("UNO_PYTHON", "/usr/bin/python3")  # one that can import LibreOffice's uno module
Grid = list[list[str]]


class Scalars:
    """Writes matrices left to right along a band, and returns their cells' addresses."""

    def __init__(self, sheet: object) -> None:
        self.sheet, self.top, self.left, self.bottom = sheet, 0, 0, 0

    def put(self, rows: list[list[object]]) -> Grid:
        for at, cells in enumerate(rows):
            self.sheet.write_row(self.top + at, self.left, [f"={c}" if isinstance(c, str) else c for c in cells])
        grid = [[xl_rowcol_to_cell(self.top + i, self.left + j) for j in range(len(rows[0]))] for i in range(len(rows))]
        self.left, self.bottom = self.left + len(rows[0]) + 1, max(self.bottom, self.top + len(rows))
        return grid

    def next_band(self) -> None:
        self.top, self.left = self.bottom + 1, 0


def dot(a: list[str], b: list[str]) -> str:
    return "+".join(f"{x}*{y}" for x, y in zip(a, b, strict=True))


def columns(grid: Grid) -> Grid:
    return [list(column) for column in zip(*grid, strict=True)]


def write_scalar(project: Project, path: Path) -> None:
    """ReLU, softmax, mean cross-entropy and gradient descent, as one would lay them out by hand."""
    rows, values, depth = EncodedData(project), Values(), len(project.network.layers)
    with xlsxwriter.Workbook(path) as book:
        cells = Scalars(book.add_worksheet("Training"))
        cells.put([[project.network.start[name].item() for name in ("lr", "weight_decay")]])
        all_x, all_y = (cells.put(values[matrix].tolist()) for matrix in (rows.x, rows.y))
        w, b = ([cells.put(project.network.start[f"{key}_{n + 1}"].tolist()) for n in range(depth)] for key in "Wb")
        for step in range(project.schedule.steps):
            cells.next_band()
            batch = project.batch(step).tolist()
            inputs, sums = [[all_x[at] for at in batch]], []
            for n in range(depth):
                units = list(zip(columns(w[n]), b[n][0], strict=True))
                sums.append(cells.put([[f"{dot(x, unit)}+{bias}" for unit, bias in units] for x in inputs[n]]))
                rule = "MAX({0},0)" if n < depth - 1 else "EXP({0}-MAX({1}:{2}))"
                inputs.append(cells.put([[rule.format(z, line[0], line[-1]) for z in line] for line in sums[n]]))
            pairs = zip(inputs[-1], (all_y[at] for at in batch), strict=True)
            error = "({}/SUM({}:{})-{})/" + str(len(batch))
            delta = cells.put(
                [[error.format(e, es[0], es[-1], y) for e, y in zip(es, ys, strict=True)] for es, ys in pairs]
            )
            for n in reversed(range(depth)):
                old, by_unit = w[n], columns(delta)
                w[n] = cells.put(
                    [
                        [
                            f"{weight}-lr*({dot(x, d)}+weight_decay*{weight})"
                            for weight, d in zip(line, by_unit, strict=True)
                        ]
                        for line, x in zip(old, columns(inputs[n]), strict=True)
                    ]
                )
                b[n] = cells.put([[f"{bias}-lr*SUM({d[0]}:{d[-1]})" for bias, d in zip(b[n][0], by_unit, strict=True)]])
                if n:
                    delta = cells.put(
                        [
                            [f"({dot(d, line)})*({z}>=0)" for line, z in zip(old, zs, strict=True)]
                            for d, zs in zip(delta, sums[n - 1], strict=True)
                        ]
                    )
        book.define_name("lr", "=Training!$A$1")
        book.define_name("weight_decay", "=Training!$B$1")
        column = w[0][0][0].rstrip("0123456789")
        book.define_name("W_1_final", f"=Training!${column}${w[0][0][0].removeprefix(column)}")


def edit_to_result(path: Path, edited: str, result: str) -> tuple[float, float]:
    """The seconds from an edit of one name's first cell until all is up to date, and another name's first number."""
    timer = [UNO_PYTHON, str(Path(__file__).with_name("time_an_edit.py"))]
    return json.loads(subprocess.check_output([*timer, str(path), edited, result, *libreoffice_command(path.parent)]))


def run(folder: Path) -> None:
    table("Edit to result in LibreOffice", "Run", "xlnn", "Scalar formulas", "Faster by")
    ours, scalar = folder / "arrays.xlsx", folder / "scalars.xlsx"
    for name, options in RUNS.items():
        xlnn.build(ours, force=True, **options)
        write_scalar(project_of(options), scalar)
        (fast, weight), (slow, same) = (edit_to_result(path, "lr", "W_1_final") for path in (ours, scalar))
        if abs(weight - same) > 1e-6:
            raise SystemExit(f"The two workbooks trained differently: {weight} and {same}.")
        row(name, f"{fast:.2f} s", f"{slow:.2f} s", f"{slow / fast:.1f}×")

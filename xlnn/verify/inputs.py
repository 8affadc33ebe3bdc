"""A saved workbook's project: its description, with the numbers and rows that its cells hold now."""

from typing import Any

from xlnn.expr.evaluate import as_text
from xlnn.nn.optimizers import OPTIMIZERS, SETTINGS, state_name
from xlnn.project import Project
from xlnn.spec.describe import set_input
from xlnn.spec.resolve import resolve
from xlnn.spec.schema import ColumnSpec, Spec, validated
from xlnn.verify.stored import Spot, Stored, is_number
from xlnn.xlsx.saved import Cells


def read_project(stored: Stored, cells: Cells | None = None) -> Project:
    """The project with the inputs that the cells hold now."""
    stored.require_network()
    cells = cells or stored.cells
    spec = validated(stored.description.get("network", {}), Spec, f"The description in {stored.path}")
    if not spec.layers or any(layer.units is None for layer in spec.layers):
        raise stored.damaged()
    _read_data(stored, spec, cells)
    inputs = sum(column.width for column in spec.data.inputs) or len(spec.data.X[0])
    optimizer = OPTIMIZERS.get(spec.training.optimizer or "sgd", OPTIMIZERS["sgd"])
    for number, layer in enumerate(spec.layers, 1):
        units = layer.units or 1
        for letter, shape in {"W": (inputs, units), "b": (1, units)}.items():
            names = [f"{letter}_{number}"] if letter == "W" or layer.bias != "none" else []
            if letter == "W" or layer.bias == "trained":
                names += [state_name(state, f"{letter}_{number}") for state in optimizer.state]
            for name in names:
                set_input(spec, name, stored.numbers(name, shape, cells))
        inputs = units
    for name in SETTINGS.keys() & stored.package.names.keys() - {"step_number"}:
        set_input(spec, name, stored.numbers(name, (1, 1), cells))
    return resolve(spec, stored.kind, keep_decay="weight_decay" in stored.package.names)  # type: ignore[arg-type]


def _read_data(stored: Stored, spec: Spec, cells: Cells) -> None:
    data = spec.data
    if not data.inputs:
        names = ("data_inputs", "data_targets") if "data_inputs" in stored.package.names else ("X", "Y")
        shapes = stored.description.get("shapes", [None, None])
        data.X, data.Y = (
            stored.numbers(name, shape and tuple(shape), cells) for name, shape in zip(names, shapes, strict=True)
        )
        return
    for side, columns in (("input", data.inputs), ("target", data.targets)):
        if data.row_numbers:
            rows = stored.find("data_row", (len(data.row_numbers), 1)).rows
            spot = stored.beside(rows, f"data_{side}s", len(columns))
            values = spot.read(cells)
            for at, column in enumerate(columns):
                _read_column(stored, column, spot, at, values[:, at].tolist(), may_be_blank=side == "input")
        if columns and columns[0].scale is not None:
            _read_scaling(stored, side, columns, cells)


def _read_column(
    stored: Stored, column: ColumnSpec, spot: Spot, at: int, values: list[Any], may_be_blank: bool
) -> None:
    labels = {as_text(label): label for label in column.categories or ()}
    for row, value in enumerate(values):
        if labels and isinstance(value, str | float | int) and as_text(value) in labels:
            values[row] = labels[as_text(value)]
        elif not (value == "" and may_be_blank) and (labels or not is_number(value)):
            wanted = "one of its categories" if labels else "a number"
            raise stored.unusable(f"“{column.name}”", spot, (row, at), value, wanted)
    column.values = [float(value) if type(value) is int else value for value in values]


def _read_scaling(stored: Stored, side: str, columns: list[ColumnSpec], cells: Cells) -> None:
    widths = [column.width for column in columns]
    rows = ("centre" if stored.kind == "prediction" else "fill", "centre", "scale")  # a model fills nothing
    fill, centre, scale = (stored.numbers(f"{side}_{row}", (1, sum(widths)), cells)[0] for row in rows)
    start = 0
    for column, width in zip(columns, widths, strict=True):
        column.fill, column.centre, column.scale = fill[start : start + width], centre[start], scale[start]
        start += width

"""A project as the network file that rebuilds it."""

from typing import Any, Final, cast

import numpy as np

from xlnn.columns import Column
from xlnn.nn.network import Layer
from xlnn.nn.optimizers import SETTINGS
from xlnn.project import Project, side_by_side
from xlnn.project.schema import Bias, ColumnSpec, DataSpec, LayerSpec, Spec, TrainingSpec

FORMAT: Final = 1


def describe(project: Project, with_cells: bool = True) -> Spec:
    """Without `with_cells`, it leaves out the matrices and the table, which a workbook holds in its cells."""
    network, data, schedule = project.network, project.data, project.schedule
    layers = [
        LayerSpec(
            units=layer.units,
            activation=layer.activation,
            bias=cast(Bias, layer.bias),
            negative_slope=None if layer.negative_slope == Layer.negative_slope else layer.negative_slope,
        )
        for layer in network.layers
    ]
    training: dict[str, Any] = {}
    if project.kind != "prediction":
        training = {key: getattr(network, key) for key in ("loss", "reduction", "optimizer", "relu_slope_at_zero")}
        training |= vars(schedule) | {"weight_decay": 0.0}
    if data.inline:
        table = DataSpec(task="classification" if data.classes else "regression")
        if not np.array_equal(data.train, np.arange(data.count)):
            table.train_rows = (data.train + 1).tolist()
        if with_cells:
            table.X, table.Y = side_by_side(data.inputs).tolist(), side_by_side(data.targets).tolist()
    else:
        table = DataSpec(
            inputs=[_column(column, with_cells) for column in data.inputs],
            targets=[_column(column, with_cells) for column in data.targets],
            train_rows=(data.train + 1).tolist() or None,
            row_numbers=data.row_numbers.tolist() or None,
        )
    table.notes = [(note.key, note.fields) for note in data.notes]
    language, layout = cast(Any, project.language), cast(Any, project.layout)
    spec = Spec(format=FORMAT, title=project.title, lang=language, layout=layout, data=table, layers=layers)
    spec.training = TrainingSpec(**training)
    for name, values in network.start.items():
        if with_cells or name in SETTINGS:
            set_input(spec, name, values.tolist())
    return spec


def set_input(spec: Spec, name: str, rows: list[list[float]]) -> None:
    """Puts a matrix that goes by its name in the workbook into its place in the network file."""
    if name in SETTINGS:
        setattr(spec.training, name, rows[0][0])
        return
    key, _, number = name.rpartition("_")
    layer = spec.layers[int(number) - 1]
    if key in ("W", "b"):
        setattr(layer, key, rows if key == "W" else rows[0])
    else:
        layer.state[cast(Any, key)] = rows


def _column(column: Column, with_cells: bool) -> ColumnSpec:
    spec = ColumnSpec(name=column.name, categories=list(column.categories) if column.categories else None)
    if column.scaling:
        spec.centre, spec.scale, spec.fill = column.scaling.centre, column.scaling.scale, list(column.scaling.fill)
    if with_cells:
        spec.values = ["" if value is None or value != value else value for value in column.values.tolist()]
    return spec

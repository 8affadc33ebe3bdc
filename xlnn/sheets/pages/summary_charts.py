"""The Summary's charts."""

from collections.abc import Mapping
from math import ceil, floor, log10

import numpy as np

from xlnn.columns import Array, Column
from xlnn.expr.evaluate import as_text
from xlnn.expr.node import Block, Expr, lift
from xlnn.expr.primitives import equal, where
from xlnn.nn.prediction import Prediction, Predictor
from xlnn.nn.scope import Scope
from xlnn.project import Dataset, Project, side_by_side
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.book import Book
from xlnn.sheets.layout.sheet import Sheet
from xlnn.sheets.pages.data_sheet import DataSheet
from xlnn.sheets.pages.scored_rows import ScoredRows
from xlnn.xlsx.model import Axis, Chart, Series

SIZE = (470, 340)
GRID = 32  # squares along each side of a decision boundary
GRID_PLOT = (0.14, 0.03, 0.82, 0.72)
GRID_MARKER = 10  # points; enough for the squares to touch
CURVE_POINTS = 81
USES = {"train": (theme.SERIES[0], "", "circle"), "test": (theme.SERIES[1], "sysDash", "triangle")}


def draw_losses(sheet: Sheet, curve: Mapping[str, Block], row: int, column: int) -> None:
    book, words = sheet.book, sheet.book.words

    def chart() -> Chart:
        steps = book.points(curve["step"])
        series = [
            Series(words(f"summary.{use}"), steps, book.points(curve[use]), colour, 2, dash)
            for use, (colour, dash, _) in USES.items()
            if use in curve
        ]
        x = Axis(words("summary.step"), (0, float(steps.values.max())))
        return Chart(row, column, SIZE, series, x, Axis(words("summary.loss")))

    sheet.draw(chart)


def draw_agreement(sheet: Sheet, data: Dataset, rows: ScoredRows, row: int, column: int) -> None:
    """Predicted against actual, for the first target."""
    book, words = sheet.book, sheet.book.words
    actual, predicted = rows.targets[:, 0], rows.prediction.answer[:, 0]
    diagonal = book.hide(Block("agreement_line", lift(np.array(_round_limits(data.targets[0].values))[:, None])))
    clouds = {use: rows.points(use, [actual, predicted]) for use in data.uses}

    def chart() -> Chart:
        series = [
            Series(
                words(f"summary.{use}"),
                book.points(x),
                book.points(y),
                USES[use][0],
                marker=USES[use][2],
                marker_size=4,
            )
            for use, (x, y) in clouds.items()
        ]
        line = book.points(diagonal)
        series.append(Series(words("summary.perfect"), line, line, "7F7F7F", 1))
        name = data.targets[0].name
        x = _axis(data.targets[0])._replace(title=words("summary.actual", column=name))
        return Chart(row, column, SIZE, series, x, Axis(words("training.predicted", column=name), large=x.large))

    sheet.draw(chart)


def has_picture(project: Project) -> bool:
    """Whether the network can be drawn over its inputs: as a boundary for two of them, or a curve for one."""
    data = project.data
    if not project.network.is_flat or any(column.categories for column in data.inputs) or not _complete_rows(data).size:
        return False
    few_classes = len(data.classes or ()) <= len(theme.SERIES)
    return few_classes and (len(data.inputs) == 1 or (len(data.inputs) == 2 and bool(data.classes)))


def draw_picture(sheet: Sheet, rows: DataSheet, predictor: Predictor, row: int, column: int) -> None:
    (_draw_boundary if len(rows.data.inputs) == 2 else _draw_curve)(sheet, rows, predictor, row, column)


def _draw_boundary(sheet: Sheet, rows: DataSheet, predictor: Predictor, row: int, column: int) -> None:
    book, data, raw = sheet.book, rows.data, rows.table.raw_inputs
    x_axis, y_axis = (_axis(source) for source in data.inputs)
    assert x_axis.limits
    assert y_axis.limits
    assert rows.actual
    names = predictor.classes
    assert names
    centres = (np.arange(GRID) + 0.5) / GRID
    xs, ys = (low + centres * (high - low) for low, high in (x_axis.limits, y_axis.limits))
    grid, prediction = _over(book, predictor, np.column_stack([np.tile(xs, GRID), np.repeat(ys, GRID)]))
    assert prediction.class_number
    x, y, actual = rows.some_rows("picture_points", _complete_rows(data), [raw[:, 0], raw[:, 1], rows.actual])
    out_of_sight = 2 * y_axis.limits[0] - y_axis.limits[1]

    def only(name: str, heights: Expr, numbers: Expr, number: int) -> Block:
        return book.hide(Block(f"picture_{name}_{number}", where(equal(numbers, number), heights, out_of_sight)))

    classes = [
        (as_text(label), only("region", grid[:, 1], prediction.class_number, number), only("dots", y, actual, number))
        for number, label in enumerate(data.classes or (), 1)
    ]

    def chart() -> Chart:
        regions, dots = [], []
        for i, (label, region, points) in enumerate(classes):
            paint = Series(label, book.points(grid[:, 0]), book.points(region), theme.PALE_SERIES[i], in_legend=False)
            regions.append(paint._replace(marker="square", marker_size=GRID_MARKER))
            marker = theme.MARKERS[i % len(theme.MARKERS)]
            size = 9 if data.count < 20 else 5
            series = Series(
                label, book.points(x), book.points(points), theme.SERIES[i], marker=marker, marker_size=size
            )
            dots.append(series._replace(name_cell=book.area(names[0, i])))
        # Excel draws the last series on top and LibreOffice the first, so the points are there twice.
        layers = [*dots, *regions, *(dot._replace(in_legend=False) for dot in dots)]
        return Chart(row, column, SIZE, layers, x_axis, y_axis, GRID_PLOT)

    sheet.draw(chart)


def _draw_curve(sheet: Sheet, rows: DataSheet, predictor: Predictor, row: int, column: int) -> None:
    book, words, data = sheet.book, sheet.book.words, rows.data
    x_axis, values = _axis(data.inputs[0]), data.inputs[0].values
    grid, prediction = _over(book, predictor, np.linspace(np.nanmin(values), np.nanmax(values), CURVE_POINTS)[:, None])
    fitted, actual, title = prediction.answer[:, 0], rows.table.raw_targets[:, 0], data.targets[0].name
    if data.classes:  # the last class's output, over its 0s and 1s
        outputs, last = prediction.record.last.k, rows.table.y.shape[1] - 1
        fitted, actual = outputs[:, last], rows.table.y[:, last]
        title = words("predict.probability", label=as_text(data.classes[-1]))
    x, y = rows.some_rows("picture_points", _complete_rows(data), [rows.table.raw_inputs, actual])

    def chart() -> Chart:
        line = Series(words("summary.network"), book.points(grid), book.points(fitted), theme.SERIES[1], 2)
        dots = Series(
            words("summary.data"), book.points(x), book.points(y), theme.SERIES[0], marker="circle", marker_size=4
        )
        return Chart(row, column, SIZE, [line, dots], x_axis, Axis(title))

    sheet.draw(chart)


def _over(book: Book, predictor: Predictor, points: Array) -> tuple[Block, Prediction]:
    """The network's answers at fixed points in the user's units."""
    grid = book.hide(Block("picture_grid", lift(points)))
    x = book.hide(Block("picture_X", predictor.inputs.encode(grid.columns()))) if predictor.inputs else grid
    prediction = predictor.run(Scope("picture", tile="array"), x)
    for block in (*prediction.workings, prediction.class_number or prediction.answer):
        book.hide(block)
    return grid, prediction


def _complete_rows(data: Dataset) -> Array:
    return np.flatnonzero(np.isfinite(side_by_side(data.inputs)).all(axis=1))


def _axis(column: Column) -> Axis:
    low, high = _round_limits(column.values)
    return Axis(column.name, (low, high), large=high - low >= 10_000)


def _round_limits(values: Array) -> tuple[float, float]:
    """Round numbers just outside the values."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    span = high - low or abs(high) or 1.0
    unit = 10.0 ** floor(log10(span / 2))
    unit *= next(factor for factor in (0.5, 1, 2, 5) if span / (unit * factor) <= 7)
    return float(f"{floor(low / unit - 0.1) * unit:.14g}"), float(f"{ceil(high / unit + 0.1) * unit:.14g}")

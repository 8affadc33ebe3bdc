"""The Predict sheet for a network that looks at images: one to draw in cells, its feature maps and its answer."""

import numpy as np

from xlnn.expr.look import BY_CELL, Look
from xlnn.expr.node import Block, Expr, Part, lift
from xlnn.expr.primitives import (
    count_columns,
    count_filled,
    count_numbers,
    count_rows,
    counting,
    differs,
    equal,
    if_error,
    index,
    is_blank,
    largest,
    smallest,
    where,
)
from xlnn.expr.text import first_case
from xlnn.nn.prediction import Prediction, Predictor
from xlnn.nn.scope import Scope
from xlnn.nn.shapes import IMAGE, batch_fold
from xlnn.project import Dataset, side_by_side
from xlnn.sheets.guards.status import Fault, has_moved, show_status
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.column_layout import label_width
from xlnn.sheets.layout.digits import units_format
from xlnn.sheets.layout.pictures import Pictures
from xlnn.sheets.layout.sheet import Sheet
from xlnn.sheets.pages.box_diagram import kind_of, title_of
from xlnn.sheets.pages.typed_rows import FAR
from xlnn.training.encoded import batch_cells
from xlnn.xlsx.model import Style

STATUS_ROW, ANSWER_ROW, FIRST_ROW = 3, 4, 6
IMAGE_COLUMN, PIXEL_WIDTH = 4, 3.3
MAP_COLUMNS = 42  # in a line of feature maps
MOST_MAPS = 4  # layers


class PredictImage:
    def __init__(self, sheet: Sheet, data: Dataset, predictor: Predictor) -> None:
        self.sheet, self.data, self.predictor, self.words = sheet, data, predictor, sheet.book.words
        shape = predictor.network.inputs
        self.image = Block(
            "predict_image", lift(_first_image(data).reshape(-1, shape[-1])), "X", Look("given"), public=True
        )
        fold = batch_fold(1, shape, "sample")
        cells = batch_cells(fold)
        typed = index(self.image, lift(cells // shape[-1] + 1), lift(cells % shape[-1] + 1))
        value = where(is_blank(typed), 0, typed)
        if scaling := predictor.inputs:
            value = (value - index(scaling.centre, 1, lift(cells + 1))) / index(scaling.scale, 1, lift(cells + 1))
        scope = Scope("typed")
        self.x = scope.add("X", if_error(value, 0), "X", Look("carried", "predict.scaled", tile="cell", fold=fold))
        self.prediction: Prediction = predictor.run(scope, self.x)

    def show(self, title: str, faults: list[Fault]) -> None:
        sheet, words, image, (count, height, width) = self.sheet, self.words, self.image, self.predictor.network.inputs
        about = words("predict.about_image") + f" {words('predict.channels_below')}" * (count > 1)
        warning = lift("")
        if self.data.count and not any(column.categories for column in self.data.inputs):
            pixels = side_by_side(self.data.inputs)
            low, high = float(np.nanmin(pixels)), float(np.nanmax(pixels))
            about += " " + words("predict.image_range", low=f"{low:.4g}", high=f"{high:.4g}")
            margin = FAR * (high - low)
            is_far = (largest(image) > high + margin) + (smallest(image) < low - margin)
            warning = where((count_numbers(image) > 0) * is_far, words("predict.image_far"), "")
        sheet.introduce(title, about)
        sheet.page.default_width, sheet.page.zoom = PIXEL_WIDTH, theme.ZOOM
        sheet.page.widths |= {1: max(13, label_width(self.data.classes)), 2: max(12, label_width(self.data.classes))}
        sheet.write(FIRST_ROW, IMAGE_COLUMN, words("predict.image"), theme.heading("given", 12))
        sheet.place(image, FIRST_ROW + 2, IMAGE_COLUMN, theme.cells("given")._replace(size=9, shrink=True))
        sheet.grids[image] = (height, width)
        sheet.accept_numbers(image)
        sheet.shade([image], theme.INK)

        is_out_of_shape = differs(count_rows(image) * count_columns(image), image.size) + has_moved(sheet.book, image)
        # A paste that is too large reaches the empty row below the image, or the empty column beside it.
        frame = Part(image, (0, 0), (count * height + 1, width + 1))
        own = [
            (is_out_of_shape, words("predict.image_moved")),
            (
                count_filled(frame) > count_filled(image),
                words("predict.image_too_large", rows=count * height, columns=width),
            ),
            (count_numbers(image) < count_filled(image), words("predict.image_text")),
            (equal(count_numbers(image), 0), words("predict.image_empty")),
        ]
        fault = sheet.book.hide(Block("predict_fault", if_error(first_case(own, ""), words("predict.image_moved"))))
        sheet.book.unrepeatable.add(fault)  # it counts the cells round the image, which belong to no block
        show_status(
            sheet,
            "predict_status",
            STATUS_ROW,
            if_error(first_case([*faults, (1 - is_blank(fault), fault)], warning), words("predict.overwritten")),
        )
        self._show_answer(is_blank(fault))
        self._show_maps(IMAGE_COLUMN + width + 2)

    def _show_answer(self, ready: Expr) -> None:
        sheet, words, prediction, classes = self.sheet, self.words, self.prediction, self.predictor.classes
        style = theme.cells("update", "" if classes else units_format(self.data.targets))._replace(
            bold=True, shrink=True
        )
        sheet.write(ANSWER_ROW, 1, words("predict.answer"), theme.heading("update", 12))
        answer = Block("predict_output", where(ready, prediction.answer, ""), look=BY_CELL, public=True)
        sheet.place(answer, ANSWER_ROW, 2, style._replace(size=16) if answer.size == 1 else style)
        sheet.page.heights[ANSWER_ROW] = 26
        if not classes:
            return
        are_shares = prediction.record.last.stage.activation_name in ("softmax", "sigmoid")
        sheet.write(
            FIRST_ROW,
            1,
            words("predict.probabilities" if are_shares else "predict.scores"),
            theme.heading("forward", 12),
        )
        each = counting(prediction.outputs.size)
        labels = index(classes[:, -each.size :], 1, each)
        sheet.place(Block("", labels, look=BY_CELL), FIRST_ROW + 2, 1, Style(align="right", indent=1))
        scores = Block("predict_scores", where(ready, index(prediction.outputs, 1, each), ""), look=BY_CELL)
        sheet.place(scores, FIRST_ROW + 2, 2, theme.cells("constant", "0.0%" if are_shares else "0.000"))
        sheet.shade([scores], theme.SHARES if are_shares else theme.SIGNED)

    def _show_maps(self, left: int) -> None:
        pictures = Pictures(self.sheet, FIRST_ROW, left, MAP_COLUMNS, ";;;")
        maps = [out for out in self.prediction.record.outputs if len(out.stage.outputs) == IMAGE]
        for out in maps if len(maps) <= MOST_MAPS else [*maps[: MOST_MAPS - 1], maps[-1]]:
            title = f"{title_of(out.stage, self.words)} · {kind_of(out.stage, self.words)}"
            pictures.heading(title, theme.heading("forward", 12))
            pictures.add(out.k, theme.AMOUNTS)
            pictures.bottom += 1


def _first_image(data: Dataset) -> np.ndarray:
    """To start from: a test image if there is one, or none at all."""
    if not data.count or any(column.categories for column in data.inputs):
        return np.full(sum(column.width for column in data.inputs), np.nan)
    return side_by_side(data.inputs)[[*data.test[:1], *data.train[:1]][0]]

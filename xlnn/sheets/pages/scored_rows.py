"""The rows that the scores are measured on. Images and sequences have a sheet for them, as only some may fit."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from xlnn.expr.look import BY_CELL, CONSTANT, Look
from xlnn.expr.node import Block, Expr, column_of
from xlnn.expr.primitives import index_rows, same_label, same_word
from xlnn.nn.prediction import Prediction, Predictor
from xlnn.nn.scope import Scope
from xlnn.project import Project
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.column_layout import ColumnLayout, answer_headings, label_width
from xlnn.sheets.layout.sheet import Sheet
from xlnn.sheets.pages.pass_layout import show_pass
from xlnn.sheets.pages.training_sheet import Batches
from xlnn.training.curve import sampling, scored_rows


class ScoredRows(NamedTuple):
    prediction: Prediction
    actual: Block | None  # the numbers of their classes
    targets: Expr  # in the user's units
    use: Block
    is_in: dict[str, Expr]
    points: Callable[[str, list[Expr]], list[Expr]]  # for a chart: from some of these columns, the rows of one use


def show_scores(sheet: Sheet, project: Project, batches: Batches, predictor: Predictor) -> ScoredRows:
    words, data, table, chosen = sheet.book.words, project.data, batches.table, scored_rows(project)
    rows = batches.gather("scored", np.concatenate([*chosen.values()]))
    picks, x = batches.picks["scored"], Block("X", rows["X"], "X")
    prediction = predictor.run(Scope("scored", tile="array"), x)

    header = (
        sheet.introduce(words("training.scores_title"), words("training.scores_about"), sampling(project, words)) + 1
    )
    sheet.page.frozen = (header + 1, 1)
    columns = ColumnLayout(sheet, header)
    columns.add(Block("scored_row", index_rows(table.row, picks), look=BY_CELL), [words("training.row")])
    uses = column_of(table.words[use] for use, own in chosen.items() for _ in own)
    use = columns.add(Block("scored_use", uses, look=CONSTANT), [words("training.use")])
    headings, actual = answer_headings(data, prediction.answer, words), None
    targets = Block("scored_targets", index_rows(table.raw_targets, picks), look=Look("carried", tile="row"))
    if prediction.class_number:
        numbers = rows["Y"] + 1 if data.token_targets else predictor.class_numbers(rows["Y"])
        actual = Block("scored_actual", numbers, words("training.actual_class"), BY_CELL)
        labels = Block("scored_labels", predictor.labels(actual), look=Look("carried"))
        fit = [label_width(["m" * actual.shape[1]] if data.spells else data.classes)] * len(headings)
        columns.add(labels, [words("summary.actual", column=heading) for heading in headings], fit=fit)
        columns.add(prediction.answer, [words("training.predicted", column=heading) for heading in headings], fit=fit)
        sheet.highlight(
            [prediction.answer], 1 - same_label(prediction.answer, labels), theme.FLAGGED._replace(bold=True)
        )
    else:
        for block, key in ((targets, "summary.actual"), (prediction.answer, "training.predicted")):
            style = theme.cells(block.look.role)
            columns.add_values(block, [words(key, column=heading) for heading in headings], data.targets, style)
    columns.print_up_to_here(header, picks.size)
    numbered = [block for block in (prediction.class_number, actual) if block]
    show_pass(sheet, header + 1, columns.next + 1, [*prediction.workings, *numbered])

    def points(of_use: str, cells: list[Expr]) -> list[Expr]:
        top = len(chosen["train"]) * (of_use == "test")
        return [column[top : top + len(chosen[of_use]), :] for column in cells]

    is_in = {name: same_word(use, word) for name, word in table.words.items()}
    return ScoredRows(prediction, actual, targets, use, is_in, points)

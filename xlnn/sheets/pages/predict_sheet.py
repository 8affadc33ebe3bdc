"""The Predict sheet: rows to type into, each with formulas of its own so that they fill down.

From the left: the answers, the inputs, empty columns that take a paste that is too wide, and the workings.
"""

from collections.abc import Callable

import numpy as np

from xlnn.columns import Column
from xlnn.expr.look import BY_CELL, GIVEN
from xlnn.expr.node import Block, Expr, Operand, Part, Stack, lift
from xlnn.expr.primitives import (
    added,
    count_columns,
    count_filled,
    equal,
    first_true,
    if_error,
    index,
    index_in_row,
    is_blank,
    joined,
    position_of,
    row_filled,
    row_sums,
    same_word,
    total,
    total_of_known,
    where,
)
from xlnn.expr.text import first_case, sentence, tidied, trimmed
from xlnn.nn.prediction import Predictor
from xlnn.nn.scope import Scope
from xlnn.nn.shapes import positions
from xlnn.project import Dataset
from xlnn.sheets.guards.status import Fault, show_status
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.column_layout import (
    TEXT_CELLS,
    ColumnLayout,
    Heading,
    answer_headings,
    encoded_headings,
    label_width,
    validate,
)
from xlnn.sheets.layout.sheet import Place, Sheet
from xlnn.sheets.pages.typed_rows import FILLED, TrainingRange, TypedRows
from xlnn.sheets.pages.typed_tokens import TypedTokens
from xlnn.xlsx.model import Style

WATCHED_CELLS = 2_000_000  # below the prepared rows, for rows that are pasted past them
WATCHED_ROWS = 50_000
SPARE_COLUMNS = 24  # right of the inputs, and one more for each note on the table, as each column left out has one
CLASSES_BEFORE_THE_INPUTS = 4  # more probabilities would push the inputs off the screen, so they come later
ALL_USABLE = 0
QUIET = Style(colour=theme.FAINT, align="center")


class PredictSheet:
    def __init__(
        self, sheet: Sheet, data: Dataset, predictor: Predictor, count: int, seen: Callable[[], TrainingRange]
    ) -> None:
        self.sheet, self.book, self.words = sheet, sheet.book, sheet.book.words
        self.data, self.predictor = data, predictor
        self.count, self.spare = count, SPARE_COLUMNS + len(data.notes)
        self.inputs = [Column(self.words("predict.string"))] if data.alphabet else data.inputs
        self.typed = Block("predict_input", _blank(count, len(self.inputs)), look=GIVEN, public=True)
        # Cut and paste takes a formula's reference along with the cell. It leaves a longer range as it is, so each
        # input is picked from its row's range, which has an empty column at each end, by the column of its heading.
        self.rows = Block("predict_rows", Stack([_blank(count, 1), self.typed, _blank(count, self.spare)], 1))
        self.header = Block("predict_header", _blank(1, self.rows.shape[1]))
        cells = [index_in_row(self.rows, count_columns(self.header[:, : i + 2])) for i in range(len(self.inputs))]
        filled = where(equal(row_filled(self.rows), 0), "", row_filled(self.rows))
        self.filled = Block("predict_filled", filled, look=BY_CELL)
        unheaded = row_sums(if_error(1 - is_blank(self.rows), 1) * is_blank(self.header))
        self.extra = Block("predict_extra", where(is_blank(self.filled), "", unheaded), look=BY_CELL)
        self.book.unrepeatable |= {self.filled, self.extra}  # they count cells, and an empty text is not an empty cell
        self.read: TypedRows | TypedTokens
        if predictor.network.input_tokens:
            self.read = TypedTokens(self.book, predictor.network, cells, self.filled)
        else:
            self.read = TypedRows(self.book, data.inputs, predictor.inputs, cells, self.filled, seen())
        self.ready = equal(self.read.first_unusable, ALL_USABLE)
        self.answer, self.outputs = self._run()
        self.far = Block("predict_far", where(self.ready, self.read.first_far(), ""), look=BY_CELL)
        self.copies: list[Block] = []  # of the workings, for the reader

    def _run(self) -> tuple[Block, Block]:
        """The answers and the network's outputs, which are empty texts in a row that is not ready."""
        self.scope = Scope("typed", tile="cell", guard=lambda expr: where(self.ready, expr, ""))
        self.prediction = self.predictor.run(self.scope, self.read.encoded)
        return self.prediction.answer, self.prediction.outputs

    def _about(self) -> tuple[str, str]:
        return self.words("predict.about"), self.words("predict.fill_down", count=self.count)

    def _past_the_end(self, names: Block) -> Fault:
        return self._watch_below(names), lift(self.words("predict.past_the_end"))

    def show(self, title: str, faults: list[Fault]) -> None:
        sheet, words = self.sheet, self.words
        status_row = sheet.introduce(title, *self._about())
        # A thin empty row above the headings keeps the lines above out of a sort.
        columns = ColumnLayout(sheet, status_row + 3, title_row=status_row + 1)
        sheet.page.heights[status_row + 2] = 3
        sheet.page.frozen = (columns.header + 1, 2)
        self._add_answer(columns)
        has_room = self.predictor.network.widths[-1] <= CLASSES_BEFORE_THE_INPUTS
        if has_room:
            self._add_probabilities(columns)
        self._add_note(columns)
        names = self._add_inputs(columns)
        if not has_room:
            self._add_probabilities(columns)
            columns.gap()
        self._add_workings(columns)

        built = self.book.hide(self.book.snapshot("predict_names_as_built", names))
        renamed = if_error(total(1 - same_word(trimmed(names), trimmed(built))), 1) > 0
        overwritten = added([total(if_error(1 - same_word(copy, copy.expr), 1)) for copy in self.copies]) > 0
        past_the_spare = count_filled(self.rows[:, self.rows.shape[1] - 1]) > 0
        cases: list[tuple[Expr, Operand]] = [
            (count_columns(names) < names.shape[1], words("predict.column_deleted")),
            self._past_the_end(names),
            (overwritten + past_the_spare, words("predict.overwritten")),
            (renamed, words("predict.renamed")),
            (total_of_known(self.extra) > 0, words("predict.too_wide")),
        ]
        status = if_error(first_case([*faults, *cases], ""), words("predict.overwritten"))
        show_status(sheet, "predict_status", status_row, status)

    def _copy(self, name: str, block: Block, public: bool = False) -> Block:
        """What the reader sees is a copy, so that typing over it can be told from the workings."""
        self.copies.append(Block(name, block, look=BY_CELL, public=public))
        return self.copies[-1]

    def _add_answer(self, columns: ColumnLayout) -> None:
        data, answer = self.data, self._copy("predict_output", self.answer, public=True)
        columns.title(self.words("predict.answer"), "update")
        headings = answer_headings(data, answer, self.words)
        if data.classes and len(data.targets) > 1 == len(headings):
            headings = [self.words("training.predicted_label")]
        style = theme.cells("update")._replace(bold=True)
        if not data.classes:
            columns.add_values(answer, headings, data.targets, style)
        else:
            labels = ["m" * len(data.targets)] if data.spells else data.classes
            columns.add(answer, headings, style, fit=[label_width(labels)] * len(headings))

    def _add_probabilities(self, columns: ColumnLayout) -> None:
        classes, last = self.predictor.classes, self.prediction.record.last
        if classes and positions(self.predictor.network.outputs) == 1:
            probabilities = last.stage.activation_name in ("softmax", "sigmoid")
            pattern = self.words.pattern("predict.probability" if probabilities else "predict.score")
            headings = [sentence(pattern, label=label) for label in classes.columns()[-self.outputs.shape[1] :]]
            style = theme.cells("forward", "0.0%" if probabilities else "")
            columns.add(self._copy("predict_scores", self.outputs), headings, style)

    def _add_note(self, columns: ColumnLayout) -> None:
        note = Block("predict_note", self._note(), look=BY_CELL)
        longest = max(theme.width_of(self.words("predict.far", column=column.name)) for column in self.inputs)
        look = Style(colour=theme.WRONG.colour, size=10, shrink=True)
        columns.add(note, [self.words("predict.note")], look, fit=[0.8 * min(longest, 65)])
        self.sheet.highlight([note], self.ready, theme.WARNED)

    def _add_inputs(self, columns: ColumnLayout) -> Block:
        for block, row in ((self.header, columns.header), (self.rows, columns.header + 1)):
            self.book.add(block, Place(self.sheet, row, columns.next))
        columns.gap(1.5)
        columns.title(self.words("predict.inputs"), "given")
        names = columns.add_user_columns(self.typed, self.inputs)
        if self.data.alphabet:
            self.sheet.restyle(self.typed, 0, theme.cells("given", TEXT_CELLS))
            self.sheet.page.widths[columns.next - 1] = max(12, label_width(["m" * len(self.data.inputs)]))
        else:
            validate(self.sheet, self.typed, self.predictor.inputs)
        columns.print_up_to_here(columns.title_row - 1, self.count)
        columns.next += 1
        for _ in range(self.spare - 1):
            columns.gap(2)
        return names

    def _add_workings(self, columns: ColumnLayout) -> None:
        words, read, inputs = self.words, self.read, self.predictor.inputs
        columns.title(words("predict.workings"), "working")
        counts = {"filled": self.filled, "extra": self.extra, "unusable": read.first_unusable, "first_far": self.far}
        for key, block in counts.items():
            columns.add(block, [words(f"predict.{key}")], QUIET)
        names = [column.name for column in self.data.inputs]
        labelled = [column.name for column in self.inputs if column.categories or self.data.alphabet]
        for key, block in zip(("as_text", "as_value"), read.labels, strict=False):
            columns.add(block, [words(f"predict.{key}", column=name) for name in labelled], QUIET)
        if read.readings:
            columns.add(read.readings, [words("predict.reading", column=name) for name in names], QUIET)
        headings: list[Heading] = encoded_headings(inputs) if inputs else [*names]
        columns.add_numbers(read.encoded, headings, QUIET)
        self._add_pass(columns)

    def _add_pass(self, columns: ColumnLayout) -> None:
        words = self.words
        for block in self.scope.blocks:
            if block is self.prediction.class_number:
                columns.add(block, [words("training.predicted_class")], QUIET)
            elif block is self.prediction.answer:
                columns.add(block, [words("predict.answer")] * block.shape[1], QUIET._replace(shrink=True))
            else:
                columns.add_working(block, QUIET)

    def _note(self) -> Expr:
        """Why a row has no prediction or, if it has one, what to bear in mind."""
        book, words, read, inputs = self.book, self.words, self.read, self.data.inputs
        if isinstance(read, TypedTokens):
            return first_case([(is_blank(self.filled), ""), (self.ready, "")], read.rule)
        about = [(i + 1.0, c.name, float(bool(c.categories))) for i, c in enumerate(inputs) for _ in range(c.width)]
        facts = book.hide(Block("predict_columns", lift(np.array(about, dtype=object))))

        def told(key: str, slot: Expr) -> Expr:
            return sentence(words.pattern(f"predict.{key}"), column=index(facts, slot, 2))

        slot = read.first_unusable
        cell = index_in_row(self.rows, index(facts, slot, 1) + 1)
        reasons = [(is_blank(tidied(cell)), told("empty", slot)), (index(facts, slot, 3) > 0, told("unknown", slot))]
        remark = where(self.far > 0, told("far", self.far), where(self.extra > 0, words("predict.beside"), ""))
        if read.readings and read.seen.gaps:
            is_gap = equal(read.readings, FILLED)
            gaps, name = row_sums(1 * is_gap), index(facts, position_of(first_true(is_gap), facts[:, 0]), 2)
            one, several = (words.pattern(f"predict.{key}") for key in ("gap", "gaps"))
            filled = where(gaps > 1, sentence(several, column=name, count=gaps - 1), sentence(one, column=name))
            remark = trimmed(joined([where(gaps > 0, filled, ""), " ", remark]))
        return first_case([(is_blank(self.filled), ""), (self.ready, remark)], first_case(reasons, told("text", slot)))

    def _watch_below(self, names: Block) -> Expr:
        """Whether any input is in a row that has no formulas to count it. Such cells are highlighted."""
        width = names.shape[1]
        depth = max(2 * self.count, min(WATCHED_ROWS, WATCHED_CELLS // width))
        all_typed = Part(self.typed, (0, 0), (depth, width))
        self.sheet.highlight([all_typed], (1 - is_blank(self.typed)) * is_blank(self.filled), theme.FLAGGED)
        filled, extra = (total_of_known(Part(block, (0, 0), (depth, 1))) for block in (self.filled, self.extra))
        return count_filled(Part(names, (0, 0), (1 + depth, width))) - count_filled(names) > filled - extra


def _blank(height: int, width: int) -> Expr:
    return lift(np.full((height, width), np.nan))

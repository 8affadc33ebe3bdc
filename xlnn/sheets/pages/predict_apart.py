"""The Predict sheet for sequences. Their workings take many rows a sample, so they have a sheet of their own."""

from collections.abc import Callable

from xlnn import limits
from xlnn.expr.look import BY_CELL, Look
from xlnn.expr.node import Block, Expr, lift
from xlnn.expr.primitives import absolute, equal, if_error, is_number, row_sums, where
from xlnn.nn.prediction import Predictor
from xlnn.nn.scope import Scope
from xlnn.nn.step import cells_for_a_sample
from xlnn.project import Dataset
from xlnn.sheets.guards.status import Fault
from xlnn.sheets.layout.column_layout import ColumnLayout
from xlnn.sheets.layout.sheet import Sheet
from xlnn.sheets.pages.pass_layout import show_pass
from xlnn.sheets.pages.predict_sheet import QUIET, PredictSheet
from xlnn.sheets.pages.typed_rows import TrainingRange
from xlnn.sheets.pages.typed_tokens import TypedTokens

CELLS = 300_000  # in the workings of all the rows, unless there are only the fewest
FEWEST_ROWS = 10


class PredictApart(PredictSheet):
    def __init__(self, sheet: Sheet, data: Dataset, predictor: Predictor, seen: Callable[[], TrainingRange]) -> None:
        count = min(limits.PREDICT_ROWS, max(FEWEST_ROWS, CELLS // cells_for_a_sample(predictor.network)))
        super().__init__(sheet, data, predictor, count, seen)

    def _run(self) -> tuple[Block, Block]:
        encoded = self.read.encoded
        self.x = Block("typed_X", where(is_number(encoded), encoded, 0), "X", Look("carried", tile="cell"))
        self.prediction = prediction = self.predictor.run(Scope("typed", tile="array"), self.x)
        # A row that has been inserted or filled down reads the workings of another row, or of none.
        has_own = if_error(is_number(self.x[:, 0]) * equal(row_sums(absolute(self.x - encoded)), 0), 0)
        self.is_worked = Block("predict_worked", where(self.ready, has_own, ""), look=BY_CELL)
        answer, outputs = (
            Block(f"predict_{name}", where(equal(self.is_worked, 1), block, ""), block.symbol, BY_CELL)
            for name, block in (("answer", prediction.answer), ("network", prediction.outputs))
        )
        return answer, outputs

    def _about(self) -> tuple[str, str]:
        about = self.read.rule if isinstance(self.read, TypedTokens) else self.words("predict.about_folded")
        return about, self.words("predict.fixed_rows", count=self.count)

    def _past_the_end(self, names: Block) -> Fault:
        return self._watch_below(names), lift(self.words("predict.no_more_rows"))

    def _note(self) -> Expr:
        return where(self.ready * (1 - equal(self.is_worked, 1)), self.words("predict.not_worked"), super()._note())

    def _add_pass(self, columns: ColumnLayout) -> None:
        words, prediction = self.words, self.prediction
        columns.add(self.is_worked, [words("predict.worked")], QUIET)
        columns.add(self.answer, [words("predict.answer")] * self.answer.shape[1], QUIET._replace(shrink=True))
        if any(self.outputs is copy.expr for copy in self.copies):
            columns.add_numbers(self.outputs, ["O"] * self.outputs.shape[1], QUIET)
        self.workings = sheet = Sheet(self.book, words("predict.pass_sheet"))
        row = sheet.introduce(sheet.title, words("predict.pass_about"))
        sheet.print_first_page_only()
        blocks = [self.x, *prediction.workings, prediction.class_number, prediction.answer]
        show_pass(sheet, row + 1, 1, [block for block in blocks if block])

"""The first sheet of a training workbook: the settings, how training went, and the final weights."""

from collections.abc import Mapping
from dataclasses import replace
from math import ceil
from textwrap import wrap

from xlnn.expr.evaluate import as_text
from xlnn.expr.look import CONSTANT, Look
from xlnn.expr.node import Block, Expr, Stack
from xlnn.expr.primitives import count_pairs, counting, equal, if_error, largest, position_of, total
from xlnn.expr.text import first_case, starts_with
from xlnn.nn.optimizers import SETTINGS
from xlnn.nn.prediction import Predictor, class_scores, column_means, or_undefined, value_scores
from xlnn.nn.shapes import positions
from xlnn.nn.stages import Stage
from xlnn.nn.step import Step
from xlnn.project import Project
from xlnn.sheets.guards.status import Fault, show_status
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.column_layout import label_width
from xlnn.sheets.layout.digits import USUAL, keep_readable, units_format
from xlnn.sheets.layout.flow import Flow
from xlnn.sheets.layout.pictures import Pictures
from xlnn.sheets.layout.sheet import Sheet
from xlnn.sheets.pages import summary_charts
from xlnn.sheets.pages.data_sheet import DataSheet
from xlnn.sheets.pages.scored_rows import ScoredRows
from xlnn.sheets.pages.step_sheet import summary_of
from xlnn.training.curve import curve_rows, sampling
from xlnn.xlsx.model import Area, Rich, Style

STATUS_ROW, FIRST_ROW = 5, 8
CLASSES_BESIDE_CHARTS = 3  # a larger confusion matrix goes below them
COLUMN_WIDTH, LEGIBLE_COLUMNS = 11.5, 20
PICTURE_WIDTH, PICTURE_COLUMNS = 5.5, 13
WORSE = 1.5  # times the first loss: past it, training is diverging
RISES = 1e-6
NO_BETTER = 0.98  # of the baseline's error
HEADLINE = ("accuracy_train", "accuracy_test", "rsq_train", "rsq_test")
FORMATS = {"correct": "0", "accuracy": "0.0%", "rsq": "0.0000"}


class Summary:
    def __init__(self, sheet: Sheet, project: Project, first: Step) -> None:
        """Places the settings, which live here."""
        self.sheet, self.project, self.words = sheet, project, sheet.book.words
        words, data, schedule = self.words, project.data, project.schedule
        epochs = f"{schedule.last_step * schedule.batch_size / len(data.train):,.1f}".removesuffix(".0")
        run = words("summary.run", steps=f"{schedule.last_step:,}", batch=schedule.batch_size, epochs=epochs)
        edits = words("summary.edits_partly" if schedule.steps_done else "summary.edits")
        sheet.introduce(
            sheet.book.title, f"{summary_of(project.network, words)} · {run}", schedule.liveness(words), edits
        )
        sheet.page.default_width, sheet.page.widths[1] = COLUMN_WIDTH, 30
        self.row, self.chart_column = FIRST_ROW, 6 if len(data.classes or ()) == CLASSES_BESIDE_CHARTS else 5
        sheet.page.zoom = theme.ZOOM
        self.results: list[Block] = []  # the scores and the losses
        self.settings = [first.given[name] for name in SETTINGS if name in project.network.start]
        self._heading(words("summary.settings"), "given")
        for block in self.settings:
            sheet.accept_numbers(self.setting(Rich(f"{words(block.look.caption)}  {block.symbol}"), block))

    def setting(self, label: str, block: Block) -> Block:
        self.sheet.write(self.row, 1, label)
        self.row += 1
        return self.sheet.place(block, self.row - 1, 2)

    def show_results(
        self, rows: DataSheet, scored: ScoredRows, curve: Mapping[str, Block], final: Predictor, shown: Step
    ) -> Expr:
        """`shown` is the selected step. Returns how training went, in words."""
        sheet, words, data, network = self.sheet, self.words, self.project.data, self.project.network
        self.row += 1
        no_better = self._scores(scored)
        summary_charts.draw_losses(sheet, curve, *self._chart_place(words("summary.loss_curve")))
        if summary_charts.has_picture(self.project):
            title = words("summary.boundary" if len(data.inputs) == 2 else "summary.fitted_curve")
            summary_charts.draw_picture(sheet, rows, replace(final, weights=shown.final), *self._chart_place(title))
        if not data.classes:
            summary_charts.draw_agreement(sheet, data, scored, *self._chart_place(words("summary.agreement")))
        below_charts = FIRST_ROW + 2 + ceil(summary_charts.SIZE[1] / theme.ROW_PIXELS)
        self.row += 1
        below_charts = max(below_charts, self._pictures(shown))
        if data.classes and final.classes and positions(network.outputs) == 1:
            if len(data.classes) > CLASSES_BESIDE_CHARTS:
                self.row = max(self.row, below_charts)
            self._confusion(scored, final.classes)
        self.row = max(self.row, below_charts)
        if network.is_flat:  # the others have a sheet for them
            self._weights(final.weights)
        self._history(curve)

        losses = curve["train"]
        start, end = losses[0, 0], losses[losses.shape[0] - 1, 0]
        self.warnings = {
            "summary.diverged": end > WORSE * start + RISES,
            "summary.no_better": no_better,
            "summary.stalled": end >= start,
        }
        status = first_case([(holds, words(key)) for key, holds in self.warnings.items()], words("summary.learned"))
        return if_error(status, words("summary.overflow"))

    def show_statuses(self, training: Expr, verdict: Expr, faults: list[Fault]) -> None:
        """A problem is told once, on the first line. Training gets no tick while the workbook has none."""
        words = self.words
        doubted = starts_with(training, "✓") * (1 - starts_with(verdict, "✓"))
        first = first_case([*faults, (doubted, words("summary.unchecked"))], training)
        show_status(self.sheet, "training_status", STATUS_ROW, if_error(first, words("check.error")))
        second = first_case([(found, words("summary.held_up")) for found, _ in faults], verdict)
        show_status(self.sheet, "summary_verdict", STATUS_ROW + 1, if_error(second, words("check.deleted")))

    def _weights(self, weights: Mapping[str, Block]) -> None:
        sheet, project = self.sheet, self.project
        flow = Flow(sheet, self.row, USUAL._replace(column_width=COLUMN_WIDTH), width=125)
        by_layer = [[weights[p.name] for p in stage.parameters] for stage in project.network.all_stages]
        flow.section(self.words("summary.final_weights"), "update", *by_layer)
        if flow.right > max(self.chart_column, LEGIBLE_COLUMNS):  # wide weights would shrink the scores past reading
            top = Area(sheet.title, 1, 1, self.row - 1, max(self.chart_column, 1 + len(project.data.classes or ())))
            sheet.set_printing(area=top, one_page=True, excerpt=self.words("step.excerpt"))
        self.row = flow.row + 1
        flow.finish()

    def _pictures(self, shown: Step) -> int:
        """Beside the charts, for the first layer of each kind that has any. Returns the first free row."""
        # Their columns are narrow, so they start beyond a confusion matrix of a usual size.
        classes = len(self.project.data.classes or ())
        left, record = 1 + max(self.chart_column, 2 + classes * (classes <= 10)), shown.record
        pictures = Pictures(self.sheet, FIRST_ROW, left, PICTURE_COLUMNS, "0.00")
        firsts: dict[str, Stage] = {}
        for block, stage in record.pictures.items():
            if stage.layer.type not in firsts:
                firsts[stage.layer.type] = stage
                pictures.heading(self.words(f"{block.look.caption}_shown"), theme.heading("forward", 12))
            if firsts[stage.layer.type] is stage:
                pictures.add(block, theme.SHARES if block.look.shaded else theme.SIGNED)
        self.sheet.page.widths |= dict.fromkeys(range(left - 1, pictures.right) if firsts else (), PICTURE_WIDTH)
        return pictures.bottom + 1

    def _chart_place(self, title: str) -> tuple[int, int]:
        """Writes the title of the next chart, and returns the row and column of its corner."""
        column = self.chart_column
        self.sheet.write(FIRST_ROW, column, title, theme.heading("forward", 12))
        self.chart_column += ceil(summary_charts.SIZE[0] / theme.PIXELS_PER_CHARACTER / COLUMN_WIDTH)
        return FIRST_ROW + 1, column

    def _scores(self, rows: ScoredRows) -> Expr:
        """Returns whether the network does no better than the baseline on its training rows."""
        sheet, words, data = self.sheet, self.words, self.project.data
        self._heading(words("summary.score"), "update", [words(f"summary.{use}") for use in data.uses])
        sheet.write(self.row, 1, words("summary.rows"))
        counts = {
            use: sheet.place(Block(f"count_{use}", total(1 * rows.is_in[use]), look=CONSTANT), self.row, column)
            for column, use in enumerate(data.uses, 2)
        }
        book, predicted = sheet.book, rows.prediction
        if rows.actual and predicted.class_number and data.classes:
            sizes = book.hide(Block("class_sizes", _class_sizes(rows.actual, rows.is_in["train"], len(data.classes))))
            majority = book.hide(Block("class_majority", position_of(largest(sizes), sizes)))
            scores = {
                use: class_scores(predicted.class_number, rows.actual, rows.is_in[use], count, majority)
                for use, count in counts.items()
            }
        else:
            actual = rows.targets
            means = {
                use: book.hide(Block(f"means_{use}", column_means(actual, rows.is_in[use], count)))
                for use, count in counts.items()
            }
            scores = {
                use: value_scores(predicted.answer, actual, rows.is_in[use], count, means[use], means["train"])
                for use, count in counts.items()
            }
        placed = {}
        for row, key in enumerate(scores["train"], self.row + 1):
            baseline = key == "baseline"
            sheet.write(row, 1, words(f"summary.{key}" + ("_class" if data.classes else "_value") * baseline))
            for column, use in enumerate(counts, 2):
                block = Block(
                    f"{key}_{use}",
                    or_undefined(scores[use][key]),
                    look=Look("carried" if baseline else "update"),
                    public=True,
                )
                number_format = FORMATS.get("accuracy" if baseline and data.classes else key)
                style = theme.cells(block.look.role, number_format or units_format(data.targets))._replace(shrink=True)
                placed[block.name] = sheet.place(block, row, column, style)
        self.results += placed.values()
        self.headline = [placed[name] for name in HEADLINE if name in placed]
        self.row += 1 + len(scores["train"])
        whole = words("summary.whole_sequences") if rows.actual and rows.actual.shape[1] > 1 else ""
        if note := f"{whole} {sampling(self.project, words)}".strip():
            for line in wrap(note, 30 if words.language != "en" else 66):
                sheet.write(self.row, 1, line, theme.CAPTION)
                self.row += 1
        if data.classes:
            return (placed["accuracy_train"] <= placed["baseline_train"]) * (placed["baseline_train"] < 1)
        return (placed["rmse_train"] >= NO_BETTER * placed["baseline_train"]) * (placed["baseline_train"] > 0)

    def _confusion(self, rows: ScoredRows, classes: Expr) -> None:
        sheet, words, data = self.sheet, self.words, self.project.data
        assert data.classes
        assert rows.actual
        assert rows.prediction.class_number
        use, labels = "test" if len(data.test) else "train", [as_text(label) for label in data.classes]
        self._heading(words(f"summary.confusion_{use}"), "update")
        sheet.write(self.row, 1, words("summary.confusion_axes"), theme.CAPTION._replace(align="right"))
        sheet.page.heights[self.row] = 4 + 13.5 * ceil(label_width(labels) / COLUMN_WIDTH)
        sheet.page.widths[1] = max(sheet.page.widths[1], label_width(labels))
        for i, label in enumerate(classes.columns()):
            sheet.write(self.row, 2 + i, label, theme.HEADER)
            sheet.write(self.row + 1 + i, 1, label, theme.HEADER._replace(align="right", wrap=False))
        actual, predicted = counting(len(labels)), counting(len(labels), axis=1)
        word = words(f"training.{use}")
        counts = count_pairs(rows.actual, actual, rows.prediction.class_number, predicted, rows.use, word)
        if data.count == 1:  # IronCalc's COUNTIFS refuses a single cell
            counts = 1 * equal(rows.actual, actual) * equal(rows.prediction.class_number, predicted)
        matrix = sheet.place(
            Block("confusion", counts, look=Look("constant", tile="cell"), public=True), self.row + 1, 2
        )
        self.results.append(matrix)
        diagonal = [matrix[i, i] for i in range(len(labels))]
        sheet.highlight(
            diagonal, matrix >= 0, Style(colour=theme.ROLES["update"].ink, fill=theme.ROLES["update"].fill, bold=True)
        )
        sheet.together.append((self.row - 1, self.row + len(labels)))
        self.row += len(labels) + 2

    def _history(self, curve: Mapping[str, Block]) -> None:
        words, data = self.words, self.project.data
        self._heading(words("summary.loss_curve"), "forward", [words(f"summary.{key}") for key in curve])
        sampled = {use: len(rows) for use, rows in curve_rows(self.project).items()}
        note = words(
            "summary.curve_sampled" if sum(sampled.values()) < data.count else "summary.curve_whole",
            count=sum(sampled.values()),
        )
        self.sheet.write(self.row, 1, note, theme.CAPTION._replace(wrap=True))
        self.sheet.page.heights[self.row] = 38
        self.sheet.together.append((self.row - 1, self.row + curve["step"].shape[0] - 1))
        for column, block in enumerate(curve.values(), 2):
            self.sheet.place(block, self.row, column, number_format="" if block.constant else "0.000000")
            if not block.constant:
                self.results.append(block)
                keep_readable(self.sheet, block)

    def _heading(self, title: str, role: str, columns: list[str] | None = None) -> None:
        self.sheet.write(self.row, 1, title, theme.heading(role, 12))
        for column, heading in enumerate(columns or [], 2):
            self.sheet.write(self.row, column, heading, theme.HEADER)
        self.row += 1


def _class_sizes(actual: Block, is_train: Expr, count: int) -> Expr:
    return Stack([total(equal(actual, number) * is_train) for number in range(1, count + 1)], 0)

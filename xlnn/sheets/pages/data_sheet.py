"""The Data sheet: the user's rows, what the network makes of them, and the final weights' answer for each."""

from collections.abc import Sequence

from xlnn import limits
from xlnn.columns import Array
from xlnn.data.notes import excerpt, worded
from xlnn.expr.look import BY_CELL, Look
from xlnn.expr.node import Block, Expr, Stack, lift
from xlnn.expr.primitives import count_filled, differs, if_error, index_rows, is_blank
from xlnn.expr.text import first_case
from xlnn.nn.encoding import Encoding, class_number
from xlnn.nn.prediction import Predictor
from xlnn.nn.scope import Scope
from xlnn.nn.tokens import as_string
from xlnn.project import Project
from xlnn.sheets.guards.data_faults import data_faults, moved_column, typed_over
from xlnn.sheets.guards.status import Fault, show_status
from xlnn.sheets.guards.step_faults import token_faults
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.column_layout import TEXT_CELLS, ColumnLayout, encoded_headings, label_width, validate
from xlnn.sheets.layout.digits import USUAL, keep_readable
from xlnn.sheets.layout.sheet import Sheet
from xlnn.sheets.pages.scored_rows import ScoredRows
from xlnn.training.curve import evenly_spaced
from xlnn.training.encoded import EncodedData
from xlnn.xlsx.model import Rich

STATUS_ROW = 3
MOST_FROZEN_ROWS = 17
MOST_POINTS = 400
SCALING_ROWS = ("categories", "fill", "centre", "scale")


class DataSheet:
    """The rows come first, since training reads them. The answers follow, once there are final weights."""

    def __init__(self, sheet: Sheet, project: Project, table: EncodedData) -> None:
        book, words, data = sheet.book, sheet.book.words, project.data
        self.sheet, self.data, self.table, self.network = sheet, data, table, project.network
        fixed = any(column.scaling for column in data.inputs)
        scaling = "about" if not fixed else "fixed" if project.network.is_flat else "by_channel"
        about = words("training.data_inline" if data.inline else f"training.data_{scaling}")
        if data.alphabet:
            about = words("training.data_strings", alphabet=excerpt(data.alphabet))
        row = sheet.introduce(words("training.data_title"), about) + 1
        for line in worded(data.notes, words):
            sheet.write(row, 1, line, theme.SUBTITLE)
            row += 1
        header = row + 1 + (0 if data.inline else len(SCALING_ROWS))
        if header < MOST_FROZEN_ROWS:
            sheet.page.frozen = (header + 1, 1)
        self.columns = columns = ColumnLayout(sheet, header, title_row=row)
        columns.add(table.row, [words("training.row")])
        columns.add(table.use, [words("training.use")])
        names = [columns.add_user_columns(table.raw_inputs, data.inputs)]
        names.append(columns.add_user_columns(table.raw_targets, data.targets))
        self.headings = [heading for row in names for heading in row.columns()]
        # No program sorts through an array formula. An empty column keeps them all out of the user's table.
        self.whole = sheet.region("data_table", header + 1, 1, (data.count, columns.next - 1))
        sheet.page.filtered = book.area(self.whole)._replace(top=header, height=data.count + 1)
        sheet.page.heights[header] += theme.ARROW_POINTS
        columns.gap(1.5)
        self.answer_column = columns.next
        columns.next += len(data.targets) if project.network.is_flat else 0
        self.strings: list[Block] = []  # the tokens, spelled out
        self._show_strings()
        columns.print_up_to_here(header, data.count)
        # An empty column beside the answers, to tell moved rows by. Reading the answers would slow every edit.
        self.margin = sheet.region("data_margin", header + 1, columns.next, (data.count, 1))
        for block, encoding, letter in zip(table.encoded, (table.inputs, table.targets), "XY", strict=False):
            assert encoding
            columns.gap()
            columns.title(words(f"training.encoded_{letter}"), "carried")
            show_scaling(sheet, encoding, row + 1, columns.next)
            if encoding.rough_means:
                book.hide(encoding.rough_means)
            all_labels = all(column.categories for column in encoding.columns)
            (columns.add if all_labels else columns.add_numbers)(block, encoded_headings(encoding))
        validate(sheet, table.raw_inputs, table.inputs)
        validate(sheet, table.raw_targets, table.targets)
        counts = [count_filled(cells) for cells in (*table.input_cells, *table.target_cells)]
        self.filled = book.hide(Block("data_filled", Stack(counts, 0)))

    def _show_strings(self) -> None:
        data, book = self.data, self.sheet.book
        alphabets = {"X": data.alphabet, "Y": "".join(map(str, data.classes or ())) * data.spells}
        for (name, alphabet), tokens in zip(
            alphabets.items(), (self.table.raw_inputs, self.table.raw_targets), strict=True
        ):
            if alphabet and tokens.shape[1] <= limits.STRING:
                letters = book.hide(Block(f"alphabet_{name}", lift(alphabet)))
                strings = Block(f"strings_{name}", as_string(tokens, letters), look=Look("carried"))
                self.strings.append(self.columns.add(strings, [name], fit=[label_width(["m" * tokens.shape[1]])]))

    def some_rows(self, name: str, positions: Array, columns: list[Expr]) -> list[Expr]:
        """For a chart: the same evenly spread rows of each column."""
        book = self.sheet.book
        _, picks = map(book.hide, self.table.follow(name, evenly_spaced(positions, MOST_POINTS)))
        return [
            book.hide(Block(f"{name}_{i}", index_rows(cells, picks), look=BY_CELL)) for i, cells in enumerate(columns)
        ]

    def show_answers(self, predictor: Predictor) -> ScoredRows:
        sheet, columns, words = self.sheet, self.columns, self.sheet.book.words
        prediction = predictor.run(Scope("scored", tile="array"), self.table.x)
        columns.gap()
        columns.title(words("training.final_pass"), "forward")
        for block in prediction.workings:
            columns.add_working(block)
        self.actual: Block | None = None
        if prediction.class_number:
            self.actual = Block("scored_actual", class_number(self.table.y), look=BY_CELL)
            columns.add(prediction.class_number, [words("training.predicted_class")])
            columns.add(self.actual, [words("training.actual_class")])
            sheet.highlight(
                [prediction.answer], differs(prediction.class_number, self.actual), theme.FLAGGED._replace(bold=True)
            )
        columns.next = self.answer_column
        if self.data.classes:
            columns.add(prediction.answer, [words("training.predicted_label")], fit=[label_width(self.data.classes)])
        else:
            headings = [words("training.predicted", column=column.name) for column in self.data.targets]
            columns.add_values(prediction.answer, headings, self.data.targets, theme.cells("update"))

        def points(use: str, cells: list[Expr]) -> list[Expr]:
            return self.some_rows(f"agreement_{use}", self.data.uses[use], cells)

        return ScoredRows(prediction, self.actual, self.table.raw_targets, self.table.use, self.table.is_in, points)

    def show_fault(self) -> Fault:
        """The first edit that training cannot follow, on this sheet and for the others to repeat."""
        book = self.sheet.book
        faults = data_faults(book, self.data, self.table, self.whole, self.filled)
        faults.append(moved_column(book, self.data, self.table, self.headings, self.margin))
        faults += token_faults(book, self.network, self.table.raw_inputs, self.table.raw_targets)
        faults += [typed_over(book, strings) for strings in self.strings]
        broken = book.words("training.columns_changed", sheet=self.sheet.title)
        status = show_status(self.sheet, "data_status", STATUS_ROW, if_error(first_case(faults, ""), broken))
        return 1 - is_blank(status), status


def show_scaling(sheet: Sheet, encoding: Encoding, row: int, column: int, names: Sequence[str] = SCALING_ROWS) -> None:
    for i, name in enumerate(names):
        if name != "categories" or any(source.categories for source in encoding.columns):
            sheet.write(row + i, column - 1, Rich(sheet.book.words(f"training.{name}") + " "), theme.ROW_LABEL)
            block = getattr(encoding, name)
            if name == "categories":
                is_text = all(
                    isinstance(label, str) for source in encoding.columns for label in source.categories or ()
                )
                style = theme.cells("constant", TEXT_CELLS * is_text)._replace(size=9, shrink=True)
                sheet.place(block, row + i, column, style)
            else:
                keep_readable(sheet, sheet.place(block, row + i, column, number_format=USUAL.number_format))

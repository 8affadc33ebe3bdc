"""Blocks side by side as the columns of one table, under a row of headings."""

from collections.abc import Sequence
from math import ceil

from xlnn.columns import Column, Label
from xlnn.expr.evaluate import as_text
from xlnn.expr.node import Block, Expr, Stack, row_of
from xlnn.expr.text import sentence
from xlnn.language import Words
from xlnn.nn.encoding import Encoding
from xlnn.nn.network import Network
from xlnn.nn.shapes import FLAT
from xlnn.nn.stages import INPUTS, OUTPUTS, TARGETS, TOKENS
from xlnn.project import Dataset
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.axis_labels import axis_labels
from xlnn.sheets.layout.book import Book
from xlnn.sheets.layout.digits import USUAL, keep_readable, units_format
from xlnn.sheets.layout.sheet import Sheet
from xlnn.xlsx.model import Area, Rich, Style
from xlnn.xlsx.strings import LONGEST_TEXT

NARROWEST, WIDEST, MOST_LINES = 10.5, 26, 8
LONGEST_AXIS_NAME = 36
TEXT_CELLS = "@"  # so that 007 and =1+1 stay text when they are typed or picked

Heading = str | Expr


class ColumnLayout:
    def __init__(self, sheet: Sheet, header: int, title_row: int | None = None) -> None:
        self.sheet, self.header, self.next = sheet, header, 1
        self.title_row = title_row or header - 1
        sheet.page.default_width = NARROWEST

    def print_up_to_here(self, top: int, rows: int) -> None:
        """From row `top`, with the headings on every page. The workings further right stay off the paper."""
        area = Area(self.sheet.title, top, 1, self.header + rows + 1 - top, self.next - 1)
        self.sheet.set_printing(area=area, headings=(self.header, self.header))

    def title(self, text: str, role: str) -> None:
        self.sheet.write(self.title_row, self.next, text, theme.heading(role))

    def add(
        self, block: Block, headings: Sequence[Heading], style: Style | None = None, fit: Sequence[float] = ()
    ) -> Block:
        """`fit` is the width that each column's contents need."""
        for i, heading in enumerate(headings):
            self._make_room(self.next + i, heading, fit[i] if fit else 0)
            self.sheet.write(self.header, self.next + i, heading, theme.HEADER)
        self.next += block.shape[1]
        return self.sheet.place(block, self.header + 1, self.next - block.shape[1], style)

    def add_user_columns(self, block: Block, columns: list[Column]) -> Block:
        """Returns the row of their names."""
        for i, column in enumerate(columns):
            self._make_room(self.next + i, column.name, column_width(column))
        names = Block(f"{block.name}_names", row_of(column.name for column in columns))
        self.sheet.place(names, self.header, self.next, theme.HEADER)
        self.add(block, [])
        return names

    def _make_room(self, column: int, heading: Heading, least: float) -> None:
        page, text = self.sheet.page, text_as_built(self.sheet.book, heading)
        needed, width = theme.width_of(text, theme.HEADER) + 2, max(_heading_width(text), least)
        if width > NARROWEST:
            page.widths[column] = width
        lines = 1 if needed <= width else min(MOST_LINES, ceil(1.2 * needed / width))
        page.heights[self.header] = max(page.heights.get(self.header, 0), 4 + 13.5 * lines)

    def add_working(self, block: Block, style: Style | None = None) -> None:
        labels = axis_labels(block, 1, self.sheet.book.words) or [""]
        self.add_numbers(block, [Rich(f"{block.symbol}: {label}".strip(": ")) for label in labels], style)

    def add_numbers(self, block: Block, headings: Sequence[Heading], style: Style | None = None) -> None:
        """Computed numbers, to a few decimals."""
        self.add(block, headings, (style or theme.cells(block.look.role))._replace(number_format=USUAL.number_format))
        keep_readable(self.sheet, block)

    def add_values(self, block: Block, headings: Sequence[str], targets: list[Column], style: Style) -> None:
        """Answers in the user's own units. One that is far out of range shrinks to fit."""
        self.add(
            block, headings, style._replace(number_format=units_format(targets), shrink=True), [14] * len(headings)
        )

    def gap(self, width: float = 9) -> None:
        self.sheet.page.widths[self.next] = width
        self.next += 1


def validate(sheet: Sheet, block: Block, encoding: Encoding | None) -> None:
    """Drop-downs for categories, and numbers elsewhere."""
    start = 0
    for i, column in enumerate(encoding.columns if encoding else []):
        if encoding and column.categories:
            if start < i:
                sheet.accept_numbers(block[:, start:i])
            sheet.accept_choices(block[:, i], encoding.choices(i))
            if all(isinstance(label, str) for label in column.categories):
                sheet.restyle(block, i, theme.cells("given", TEXT_CELLS))
            start = i + 1
    if start < block.shape[1]:
        sheet.accept_numbers(block[:, start:])


def _heading_width(heading: str) -> float:
    """Room for its longest word, and for all of it in two lines."""
    longest_word = max(theme.width_of(word, theme.HEADER) + 2 for word in heading.split() or [""])
    return max(min(max(longest_word, theme.width_of(heading, theme.HEADER) / 2 + 1), WIDEST), NARROWEST)


def column_width(column: Column) -> float:
    return max(_heading_width(column.name), label_width(column.categories))


def label_width(labels: Sequence[object] | None) -> float:
    return min(2 * WIDEST, max((theme.width_of(as_text(label)) + 3 for label in labels or ()), default=0))


def text_as_built(book: Book, heading: Heading) -> str:
    return heading if isinstance(heading, str) else as_text(book.values[heading].item())


def encoded_headings(encoding: Encoding, longest: int = LONGEST_TEXT) -> list[Heading]:
    """A category's heading follows its cell, where it can be renamed."""
    names = theme.shortened([column.name for column in encoding.columns], longest)
    return [
        sentence("{column} = {label}", column=names[i], label=encoding.categories[0, slot])
        if column.categories
        else names[i]
        for i, column in enumerate(encoding.columns)
        for slot in encoding.slots(i)
    ]


def answer_headings(data: Dataset, answer: Block, words: Words) -> list[str]:
    """The target's own name where it has one, and otherwise what the answer is."""
    if not data.classes or (answer.shape[1] == len(data.targets) and not data.is_labelled):
        return [column.name for column in data.targets]
    name = words("predict.string" if data.spells else "predict.class")
    return [f"{name} {i + 1}" for i in range(answer.shape[1])] if answer.shape[1] > 1 else [name]


def name_axes(book: Book, inputs: Encoding, targets: Encoding, network: Network) -> None:
    """Matrices are then labelled with the user's own column and class names, which follow a renamed category."""
    if len(network.inputs) == FLAT and not network.input_tokens:
        names = encoded_headings(inputs, LONGEST_AXIS_NAME)
        has_categories = any(column.categories for column in inputs.columns)
        book.axis_names[INPUTS] = book.hide(Block("input_labels", Stack(names, 1))) if has_categories else row_of(names)
    if targets.columns[0].categories:
        book.axis_names[OUTPUTS] = book.axis_names[TARGETS] = targets.categories[:, -network.outputs[-1] :]
    elif len(network.outputs) == FLAT:
        book.axis_names[OUTPUTS] = book.axis_names[TARGETS] = row_of(encoded_headings(targets, LONGEST_AXIS_NAME))


def name_tokens(book: Book, network: Network, classes: Sequence[Label] | None = None) -> None:
    """By their characters or, unlike everything else, by numbers from 0. `classes` are those that Y has named."""
    if count := network.input_tokens:
        book.axis_names[TOKENS] = row_of([*network.alphabet, *map(str, range(len(network.alphabet), count))])
    if classes:
        book.axis_names[OUTPUTS] = book.axis_names[TARGETS] = row_of(map(as_text, classes[-network.outputs[-1] :]))

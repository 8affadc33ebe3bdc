"""Labelled matrices in reading order: left to right within a band, band under band."""

from collections.abc import Container, Iterable
from math import ceil
from typing import NamedTuple

from xlnn.expr.equation import equation
from xlnn.expr.node import Block, Constant, Part
from xlnn.expr.primitives import equal
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.digits import USUAL, Digits, is_short, keep_readable
from xlnn.sheets.layout.sheet import Sheet
from xlnn.xlsx.model import Rich, Style

SCREEN_WIDTH = 150  # in digits; what fits beside the diagram on a small screen
LABEL_ROWS = 3  # the equation, the caption, and the columns' labels


class Card(NamedTuple):
    block: Block
    heading: str = ""  # in place of its equation
    caption: str = ""  # in place of its own
    spare_rows: int = 0  # left free below it
    role: str = ""  # of the matrix that the reader is to fill in here
    style: Style | None = None  # of its cells, in place of its role's


class Flow:
    """The first column holds the bands' titles. Each card has a column for its row labels, then its cells."""

    def __init__(
        self,
        sheet: Sheet,
        row: int,
        digits: Digits = USUAL,
        width: float = SCREEN_WIDTH,
        mirrored: Container[Block] = (),
    ) -> None:
        """`mirrored` has the blocks whose own cells are on other sheets."""
        self.mirrored = mirrored
        self.sheet, self.row, self.digits = sheet, row, digits
        sheet.page.default_width = digits.column_width
        self.columns = int(width // digits.column_width)
        self.right = 2  # the last column in use
        self._rules: dict[int, str] = {}
        self._corner: Block | None = None

    def band(self, title: str, role: str, cards: Iterable[Block | Card | list[Card]]) -> list[Block]:
        """Places the cards, keeping each list of them on one line, and returns the blocks that are in their cells."""
        sheet = self.sheet
        self._rules[self.row] = theme.ROLES[role].ink
        sheet.page.heights[self.row] = 6
        self.row += 1
        sheet.write(self.row, 1, title, theme.heading(role, 12))
        sheet.page.widths[1] = max(sheet.page.widths.get(1, 0), theme.width_of(title, theme.heading(role, 12)) - 4, 6)
        placed, column, height = [], 2, 0
        for item in cards:
            group = [self._worded(card) for card in (item if isinstance(item, list) else [item])]
            if height and column + sum(map(self._span, group)) > 2 + self.columns:
                self.row, column, height = self.row + height + 1, 2, 0
                sheet.page.heights[self.row - 1] = 6
            for card in group:
                placed.append(self._place(card, column + 1))
                self.right = max(self.right, column + card.block.shape[1], column + self._text_span(card))
                column += self._span(card)
                height = max(height, LABEL_ROWS + card.block.shape[0] + card.spare_rows)
        self.row += height
        return placed

    def finish(self) -> None:
        """Rules the bands, and keeps very small and very large numbers readable."""
        for row, colour in self._rules.items():
            for column in range(1, self.right + 1):
                self.sheet.write(row, column, None, Style(underline=colour))
        if self._corner:
            at = self.sheet.book.area(self._corner)
            everything = Part(self._corner, (0, 2 - at.left), (self.row - at.top, self.right - 1))
            keep_readable(self.sheet, everything, self.digits)

    def _worded(self, card: Block | Card) -> Card:
        card = card if isinstance(card, Card) else Card(card)
        look = card.block.look
        caption = (
            f"∂J/∂{look.gradient_of}" if look.gradient_of else look.caption and self.sheet.book.words(look.caption)
        )
        return card._replace(heading=card.heading or Rich(equation(card.block)), caption=card.caption or Rich(caption))

    def _text_span(self, card: Card) -> int:
        text = max(theme.width_of(card.heading, theme.heading("given")), theme.width_of(card.caption, theme.CAPTION))
        return ceil((text + 1) / self.digits.column_width)

    def _span(self, card: Card) -> int:
        """A label may run on over the next card's row labels, which start lower down."""
        return max(1 + card.block.shape[1], self._text_span(card))

    def _place(self, card: Card, column: int) -> Block:
        sheet, top = self.sheet, self.row + LABEL_ROWS
        typed = type(card.block.expr) is Constant and is_short(sheet.book.values[card.block])
        short = self.digits.general or typed or card.block.look.unrounded
        block = sheet.book.mirror(card.block) if card.block in self.mirrored else card.block
        sheet.place(block, top, column, card.style, number_format="" if short else self.digits.number_format)
        sheet.write(self.row, column, card.heading, theme.heading(card.role or block.look.role))
        sheet.write(self.row + 1, column, card.caption or None, theme.CAPTION)
        sheet.page.heights |= {self.row: 18, self.row + 1: 13, self.row + 2: 13}
        row_labels, column_labels = block.look.axes
        for at in range(block.shape[0] if row_labels else 0):
            sheet.write(top + at, column - 1, Rich(row_labels.format(at + 1) + " "), theme.ROW_LABEL)
        for at in range(block.shape[1] if column_labels else 0):
            sheet.write(top - 1, column + at, Rich(column_labels.format(at + 1)), theme.COLUMN_LABEL)
        if (
            block.look.role == "given" and not card.role
        ):  # in LibreOffice the rule would refuse an answer that is a formula
            sheet.accept_numbers(block)
        if block.look.zero_is_off:
            sheet.highlight([block], equal(block, 0), theme.OFF)
        self._corner = self._corner or block
        return block

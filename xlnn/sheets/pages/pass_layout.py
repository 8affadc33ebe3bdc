"""The workings of a forward pass over many images or sequences, side by side."""

from collections.abc import Iterable

from xlnn.expr.node import Block
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.axis_labels import axis_labels
from xlnn.sheets.layout.sheet import Sheet
from xlnn.xlsx.extent import Tiers
from xlnn.xlsx.model import Rich

HEADER_ROWS = 2


def show_pass(sheet: Sheet, row: int, column: int, blocks: Iterable[Block]) -> None:
    tiers = Tiers(column, gap=1)
    for block in blocks:
        down, left = tiers.add((HEADER_ROWS + block.shape[0], block.shape[1]))
        sheet.write(row + down, left, Rich(block.symbol) or None, theme.heading(block.look.role))
        for i, label in enumerate(axis_labels(block, 1, sheet.book.words)):
            sheet.write(row + down + 1, left + i, Rich(label), theme.COLUMN_LABEL)
        sheet.place(block, row + down + HEADER_ROWS, left)

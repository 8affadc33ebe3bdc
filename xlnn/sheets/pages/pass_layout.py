"""The workings of a forward pass over many images or sequences."""

from xlnn.expr.node import Block
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.sheet import Sheet
from xlnn.xlsx.extent import band_corners
from xlnn.xlsx.model import Rich


def show_pass(sheet: Sheet, row: int, column: int, blocks: list[Block]) -> None:
    _, corners = band_corners([block.shape for block in blocks], column, is_stacked=True)
    for block, (down, left) in zip(blocks, corners, strict=True):
        sheet.write(row + down - 1, left, Rich(block.symbol) or None, theme.heading(block.look.role))
        sheet.place(block, row + down, left)

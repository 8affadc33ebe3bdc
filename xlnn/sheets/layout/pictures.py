"""Shaded copies of the grids in a block: kernels, feature maps or attention weights."""

from xlnn.expr.node import Block
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.axis_labels import axis_labels, grid_size
from xlnn.sheets.layout.sheet import Sheet
from xlnn.xlsx.model import Rich, Style

MOST_GRIDS = 32  # of one block


class Pictures:
    """In lines of a set number of columns. Of a block with several samples or input channels, they show the first."""

    def __init__(self, sheet: Sheet, row: int, left: int, columns: int, number_format: str) -> None:
        self.sheet, self.left, self.columns = sheet, left, columns
        self.style = Style(size=9, align="center", box="E1E4E8", number_format=number_format, shrink=True)
        self.row = self.bottom = row  # where the last line starts, and the first free row
        self.column = self.right = left  # likewise

    def heading(self, text: str, style: Style) -> None:
        self.sheet.write(self.bottom, self.left, text, style)
        self.row, self.column, self.bottom = self.bottom + 1, self.left, self.bottom + 1

    def add(self, block: Block, stops: dict[str | float, str]) -> None:
        sheet, words, (height, width) = self.sheet, self.sheet.book.words, grid_size(block) or block.shape
        tokens, line, copies = block.look.tokens, block.look.line, []
        names = (
            axis_labels(block, 1, words)[::width]
            if width < block.shape[1]
            else [words(line[0], number=line[1]) if line else ""]
        )
        for number, name in enumerate(names[:MOST_GRIDS]):
            top, left = self._reserve(height + 1 + bool(tokens), width + 1)
            sheet.write(top, left, Rich(name) or None, theme.CAPTION)
            if tokens:
                top += 1
                every = sheet.book.hide(Block(f"tokens_beside_{block.key}", tokens))
                sheet.place(Block("", every[:height, :]), top + 1, left - 1, theme.COLUMN_LABEL._replace(bold=True))
                sheet.place(Block("", every[:height, :].T), top, left, theme.COLUMN_LABEL._replace(bold=True))
            copy = Block(f"picture_{block.key}_{number + 1}", block[:height, number * width : (number + 1) * width])
            copies.append(sheet.place(copy, top + 1, left, self.style))
        sheet.shade([*copies], stops)

    def _reserve(self, rows: int, columns: int) -> tuple[int, int]:
        """Returns the row of a grid's name, and its first column, which has a free one before it."""
        if self.column > self.left and self.column + columns > self.left + self.columns:
            self.row, self.column = self.bottom, self.left
        self.column += columns
        self.bottom, self.right = max(self.bottom, self.row + rows), max(self.right, self.column)
        self.sheet.together.append((self.row, self.bottom - 1))
        return self.row, self.column - columns

"""One set of blocks repeated down a sheet, a band each time."""

from collections.abc import Callable
from functools import cache, partial

import numpy as np

from xlnn.columns import Array
from xlnn.expr.node import Block, Deferred, Expr
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.axis_labels import axis_labels
from xlnn.sheets.layout.sheet import Place, Sheet
from xlnn.xlsx.extent import band_corners
from xlnn.xlsx.model import Rich, Style

HEADER_ROWS = 2
FIRST_COLUMN = 2


class Bands:
    """The first column numbers the bands. Each block also gets a strip: a name for its columns, top to bottom."""

    def __init__(
        self,
        sheet: Sheet,
        row: int,
        number: Block,
        numbers: Array,
        blocks: list[Block],
        compute: Callable[[], dict[Block, Array]],
        is_stacked: bool,
        starts: dict[Block, Block] | None = None,
    ) -> None:
        """`starts` are shown in a band of their own before the first, each in the columns of its key.

        Stacked blocks share their columns, so each is named in every band, and not once at the top.
        """
        book, self.sheet, self.number = sheet.book, sheet, number
        self.results = cache(compute)
        self.starts = starts or {}
        started = {i for i, block in enumerate(blocks) if block in self.starts}
        tiers, corners = band_corners([block.shape for block in blocks], FIRST_COLUMN, is_stacked, started)
        self._corners = {number: (0, 1)} | dict(zip(blocks, corners, strict=True))
        downs = [] if is_stacked else sorted({down for down, _ in self._corners.values()})
        self.top = row + HEADER_ROWS * len(downs)
        first = self.top + max((self._corners[block][0] + block.shape[0] + 1 for block in self.starts), default=0)
        self.tops = first + tiers.height * np.arange(len(numbers))[:, None]
        self.strips: dict[Block, Block] = {}
        sheet.page.frozen = (self.top, 2)
        sheet.set_printing(headings=(row, self.top - 1) if downs else None)
        sheet.print_first_page_only()
        # Numbers are in the General format: a conditional one would triple LibreOffice's time to recalculate.
        label = Style(bold=True, align="left", number_format=book.words("training.step_format"))
        sheet.page.default_width, sheet.page.widths[1] = (
            11,
            theme.width_of(f"{label.number_format}{numbers[-1]}", label),
        )
        self._place(number, label, lambda: numbers.reshape(-1, 1, 1).astype(float))
        for block in blocks:
            self._place(
                block, theme.cells(block.look.role)._replace(align="right", indent=1), partial(self._result, block)
            )
            down, column = self._corners[block]
            if is_stacked:
                name, style = Rich(block.symbol), theme.heading(block.look.role)
                for top in [*self.tops[:, 0].tolist(), *[self.top] * (block in self.starts)]:
                    sheet.write(top + down - 1, column, name, style)
                continue
            header = row + HEADER_ROWS * downs.index(down)
            sheet.write(header, column, Rich(block.symbol), theme.heading(block.look.role))
            for i, text in enumerate(axis_labels(block, 1, book.words)):
                sheet.write(header + 1, column + i, Rich(text), theme.COLUMN_LABEL)
            if len(downs) == 1:  # otherwise another tier has numbers in this column
                sheet.page.widths[column + block.shape[1]] = 1.5
        for block, start in self.starts.items():
            style = label if block is number else theme.cells("carried")._replace(align="right", indent=1)
            down, column = self._corners[block]
            sheet.place(start, self.top + down, column, style)

    def _result(self, block: Block) -> Array:
        return self.results()[block]

    def _place(self, block: Block, style: Style, repeats: Callable[[], Array]) -> None:
        book, (height, width) = self.sheet.book, block.shape
        rows, (down, column) = int(self.tops[-1, 0]) + height - self.top, self._corners[block]

        def strip() -> Array:
            cells = np.full((rows, width), np.nan)
            cells[self.tops - self.top + np.arange(height)] = repeats()
            if block in self.starts:
                cells[:height] = book.values[self.starts[block]]
            return cells

        place = Place(self.sheet, self.tops + down, column, style, repeats, True, self.number, self.starts.get(block))
        book.add(block, place)
        whole = Block(block.key, Deferred((rows, width), strip))
        self.strips[block] = book.add(whole, Place(self.sheet, self.top + down, column))

    def top_of(self, bands: Array | int) -> Array:
        """The first row of each band, counted from 1; band 0 holds the starts."""
        return np.concatenate([[self.top], self.tops[:, 0]])[bands]

    def in_band(self, block: Block, band: int) -> Expr:
        top = int(self.top_of(band)) - self.top
        return self.strips[block][top : top + block.shape[0], :]

    def reading(self, block: Block, bands: Array, slides: bool = False) -> Place:
        """The place of a block in each of the given bands."""
        down, column = self._corners[block]
        return Place(self.sheet, self.top_of(bands)[:, None] + down, column, slides=slides)

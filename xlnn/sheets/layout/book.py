"""Blocks placed on sheets, and from those a workbook: every value, formula and name is worked out here."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from openpyxl.utils import get_column_letter

from xlnn.columns import Array
from xlnn.expr.evaluate import Values
from xlnn.expr.formula import FormulaColumn, Gap, Window, formula_columns
from xlnn.expr.node import Block, Constant, Expr, Part, Shape, Snapshot
from xlnn.language import Words
from xlnn.sheets.layout import theme
from xlnn.xlsx.extent import Tiers, require_fit
from xlnn.xlsx.model import (
    Area,
    Cells,
    Chart,
    Formulas,
    Highlight,
    Name,
    Points,
    Style,
    Validation,
    Workbook,
    Worksheet,
    sheet_prefix,
)


@dataclass(frozen=True)
class Place:
    sheet: Sheet
    top: int | Array  # for a block that repeats, a column of rows
    left: int
    style: Style | None = None  # None: the cells are another block's
    repeats: Callable[[], Array] | None = None  # the values, with the repeat as a first axis
    slides: bool = False  # it keeps its distance from the formulas that read it, so its address is relative
    numbered_by: Block | None = None  # the block whose cells mark the first row of each repeat

    @property
    def is_single(self) -> bool:
        return isinstance(self.top, int)


class Book:
    def __init__(self, title: str, words: Words) -> None:
        self.title, self.words = title, words
        self.values = Values()
        self.sheets: list[Sheet] = []
        self.places: dict[Block, Place] = {}
        self.aliases: dict[str, Block] = {}  # more public names for blocks
        self.hidden_sheet = Sheet(self, "xlnn", hidden=True)
        self._printed: dict[Block, list[Formulas]] = {}
        self._copies: dict[str, int] = {}
        self._hidden_room = Tiers(left=3)  # after the description and the list of names

    def sheet(self, title: str, colour: str = "") -> Sheet:
        self.sheets.append(Sheet(self, title, tab_colour=colour))
        return self.sheets[-1]

    def hide(self, block: Block) -> Block:
        """Gives cells to a block that only other formulas and charts read."""
        down, column = self._hidden_room.add(block.shape)
        self.hidden_sheet.put(block, 1 + down, column, Style())
        return block

    def copy_of(self, block: Block) -> Block:
        self._copies[block.key] = count = self._copies.get(block.key, 0) + 1
        role = "carried" if block.role == "given" else block.role
        name = f"{block.key}_copy_{count}"
        return replace(block, name=name, expr=block, role=role, scope="", public=False, tile="array")

    def snapshot(self, name: str, cells: Expr) -> Block:
        """Constants that keep the values which the cells have as built."""
        return Block(name, Snapshot(cells.shape, lambda: self.values[cells]), role="constant")

    def named(self) -> dict[str, Block]:
        """The blocks that have cells of their own, other than labels."""
        return {block.key: block for block, place in self.places.items() if place.style is not None and block.name}

    def area(self, cells: Expr) -> Area:
        """Where a placed block, or a part of one, is."""
        if isinstance(cells, Part):
            whole = self.area(cells.args[0])
            return Area(whole.sheet, whole.top + cells.start[0], whole.left + cells.start[1], *cells.shape)
        assert isinstance(cells, Block)
        place = self.places[cells]
        return Area(place.sheet.title, int(place.top), place.left, *cells.shape)

    def points(self, cells: Expr) -> Points:
        return Points(self.area(cells), self.values[cells].astype(float))

    def names(self) -> list[Name]:
        names = [Name(name, self.area(block)) for name, block in self.aliases.items()]
        for block, place in self.places.items():
            if place.is_single and block.name:
                area = self.area(block)
                require_fit(area.sheet, *area.corner)
                names.append(Name(block.key, area, hidden=not block.public or bool(block.scope)))
                if block.public and block.scope:
                    names.append(Name(block.name, area, local=True))
        # Spreadsheets ignore letter case, so a formula would read v_1 where V_1 was meant.
        counts = Counter((name.name.casefold(), name.local and name.area.sheet) for name in names)
        if repeated := [name for (name, _), count in counts.items() if count > 1]:
            raise ValueError(f"two blocks are named {repeated[0]}")
        return names

    def render(self) -> Workbook:
        """It leaves the book as it is, so that the same book can be rendered again with other `values`."""
        names, sheets = self.names(), [*self.sheets, self.hidden_sheet]
        pages = {
            sheet: replace(sheet.page, cells=[*sheet.page.cells], highlights=[*sheet.page.highlights])
            for sheet in sheets
        }
        for block, place in self.places.items():
            if place.is_single and block.public and block.scope:
                place.sheet.local_names.add(block.name)
        for block, place in self.places.items():
            if place.style is not None:
                pages[place.sheet].cells += place.sheet.styled(block, self._cells(block, place, place.style))
        for sheet, page in pages.items():
            sheet.finish(page)
        return Workbook(self.title, theme.FONTS[self.words.language], [*pages.values()], names)

    def _cells(self, block: Block, place: Place, style: Style) -> Cells:
        height, width = block.shape
        values = place.repeats() if place.repeats else self.values[block]
        rows = np.ravel(place.top + np.arange(height))
        if block not in self._printed:
            self._printed[block] = [_down(family, len(rows), height) for family in self.formulas(block)]
        return Cells(rows, place.left, values.reshape(-1, width), style, self._printed[block])

    def formulas(self, block: Block) -> list[FormulaColumn]:
        return list(formula_columns(block.expr, block.tile, self.places[block].sheet.locate))


def _down(family: FormulaColumn, line_count: int, height: int) -> Formulas:
    """A block's formulas, for each time that it repeats."""
    lines = np.arange(0, line_count, height)[:, None] + family.rows
    numbers = np.empty((*lines.shape, len(family.numbers)), dtype=np.int64)
    for gap, number in enumerate(family.numbers):
        numbers[:, :, gap] = number
    return Formulas(lines.ravel(), family.column, family.shape, family.pattern, numbers.reshape(lines.size, -1))


class Sheet:
    def __init__(self, book: Book, title: str, hidden: bool = False, tab_colour: str = "") -> None:
        self.book, self.title = book, title
        self.page = Worksheet(title, hidden, tab_colour)
        self.local_names: set[str] = set()
        self._highlights: list[tuple[list[Expr], Expr, Style]] = []
        self._column_styles: dict[Block, dict[int, Style]] = {}
        self._charts: list[Callable[[], Chart]] = []

    def write(self, row: int, column: int, text: str | float | Expr | None, style: Style = theme.TEXT) -> None:
        """A label. One that is an expression follows the cells that it reads, and has no name."""
        if isinstance(text, Expr):
            self.put(Block("", text, tile="cell"), row, column, style)
        else:
            self.page.labels[row, column] = (text, style)

    def region(self, name: str, row: int, column: int, shape: Shape) -> Block:
        """A range over cells that belong to other blocks, for formulas that ask where it is or how full."""
        block = Block(name, Constant(np.broadcast_to(1.0, shape)))
        self.book.places[block] = Place(self, row, column)
        return block

    def introduce(self, title: str, *lines: str) -> int:
        """Writes the sheet's title and what it is for, and returns the next free row."""
        self.write(1, 1, title, theme.TITLE)
        self.page.heights[1] = 24
        for row, line in enumerate(lines, 2):
            self.write(row, 1, line, theme.SUBTITLE)
        return 2 + len(lines)

    def put(self, block: Block, row: int, column: int, style: Style | None = None, number_format: str = "") -> Block:
        """Places a block. One that already has cells is shown through a live copy, which is returned."""
        if block in self.book.places:
            block = self.book.copy_of(block)
        style = theme.cells(block.role, number_format) if style is None else style
        self.book.places[block] = Place(self, row, column, style)
        return block

    def restyle(self, block: Block, column: int, style: Style) -> None:
        """Gives one column of a block of constants a style of its own."""
        self._column_styles.setdefault(block, {})[column] = style

    def styled(self, block: Block, cells: Cells) -> list[Cells]:
        if not (styles := self._column_styles.get(block)):
            return [cells]
        return [
            cells._replace(left=cells.left + at, values=cells.values[:, at : at + 1], style=styles.get(at, cells.style))
            for at in range(block.shape[1])
        ]

    def accept_numbers(self, cells: Expr) -> None:
        self.page.validations.append(Validation(self.book.area(cells), self.book.words("step.type_a_number")))

    def accept_between(self, cell: Expr, first: int, last: int) -> str:
        """Accepts whole numbers only. Returns the rule in words."""
        rule = self.book.words("training.viewer_range", first=f"{first:,}", last=f"{last:,}")
        self.page.validations.append(Validation(self.book.area(cell), rule, whole_between=(first, last)))
        return rule

    def accept_choices(self, cells: Expr, choices: Expr) -> None:
        message = self.book.words("step.pick_from_the_list")
        self.page.validations.append(Validation(self.book.area(cells), message, self.book.area(choices)))

    def highlight(self, cells: list[Expr], condition: Expr, style: Style) -> None:
        """The condition is written for the first of the cells, and may read this sheet only."""
        self._highlights.append((cells, condition, style))

    def draw(self, chart: Callable[[], Chart]) -> None:
        """The chart is made once every block has its place."""
        self._charts.append(chart)

    def finish(self, page: Worksheet) -> None:
        for cells, condition, style in self._highlights:
            first = cells[0] if isinstance(cells[0], Block) else cells[0].args[0]
            family = next(formula_columns(condition, "cell", partial(self._locate_beside, first)))
            formula = family.pattern % tuple(int(np.ravel(number)[0]) for number in family.numbers)
            page.highlights.append(Highlight([self.book.area(part) for part in cells], formula, style))
        page.charts = [chart() for chart in self._charts]

    def locate(self, block: Block, window: Window, gap: Gap) -> str | None:
        place = self.book.places.get(block)
        if place is None:
            return None
        rows, columns = window
        # The hidden sheet's checks go by address, so that Find and Replace cannot change a rule along with its check.
        if block.public and not self.page.hidden and (rows.length, columns.length) == block.shape:
            known_here = place.sheet is self if block.scope else block.name not in self.local_names
            if known_here:
                return block.name
        return self._address(place, window, gap, place.slides)

    def _locate_beside(self, highlighted: Expr, block: Block, window: Window, gap: Gap) -> str | None:
        place = self.book.places.get(block)
        if place is None:
            return None
        # A single cell or column applies to all the cells that are highlighted; anything else goes cell by cell.
        rows, columns = (span._replace(moves=size > 1) for span, size in zip(window, block.shape, strict=True))
        return self._address(place, (rows, columns), gap, slides=block is highlighted)

    def _address(self, place: Place, window: Window, gap: Gap, slides: bool) -> str:
        rows, columns = window
        across, down = ("" if span.moves or slides else "$" for span in (columns, rows))
        top, left = place.top + rows.start, place.left + int(columns.start)
        address = f"{across}{get_column_letter(left)}{down}{gap(top)}"
        if (rows.length, columns.length) != (1, 1):
            address += f":{across}{get_column_letter(left + columns.length - 1)}{down}{gap(top + rows.length - 1)}"
        return address if place.sheet is self else sheet_prefix(place.sheet.title) + address

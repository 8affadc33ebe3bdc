"""Where a sheet's pages end on paper, so that no break cuts a matrix."""

import numpy as np

from xlnn.columns import Array
from xlnn.sheets.layout import theme
from xlnn.xlsx.model import Area, Printing, Worksheet
from xlnn.xlsx.stream import used_area

# The points inside the margins, across and down, on whichever of A4 and Letter takes fewer rows; less 3% to be safe
LANDSCAPE, PORTRAIT = (770, 500), (540, 690)
POINTS_PER_PIXEL = 0.75
NARROW = 160  # in digits; a sheet up to this wide is legible upright
EXCERPT_WIDTH, WIDEST = 165, 200  # in digits: room for a line of text, and what is still legible
MOST_BREAKS = 1000  # Excel allows 1,026
# What a break costs, in pages of wasted paper
CUTS_MATRIX, PARTS_LABELS, SPLITS_SECTION = 100, 10, 0.25

Rows = tuple[int, int]  # the first and the last


def paginated(sheet: Worksheet, together: list[Rows], section_tops: list[int], row_points: float) -> Printing:
    """`together` has rows that should share a page, such as some matrices and their labels."""
    printing, area = sheet.printing, sheet.printing.area or used_area(sheet)
    last_row, last_column = area.corner
    # Where each row and each column ends. A chart may reach past the cells, so there are spare ones.
    ends = _ends(sheet.heights, row_points, last_row + 100)
    edges = _ends(sheet.widths, sheet.default_width, last_column + 100)
    charts = [(c.row, int(ends.searchsorted(ends[c.row - 1] + c.size[1] * POINTS_PER_PIXEL))) for c in sheet.charts]
    last_row = max([last_row, *(last for _, last in charts)])
    if printing.excerpt:
        last_column = _excerpt_columns(sheet, edges, last_column)
    chart_edges = [edges[c.column - 1] + c.size[0] / theme.PIXELS_PER_CHARACTER for c in sheet.charts]
    width = max([edges[last_column], *chart_edges])

    matrices = np.vstack([np.reshape(charts, (-1, 2)), *(_runs(cells.rows) for cells in sheet.cells)]).astype(int)
    matrices = matrices[(matrices[:, 0] >= area.top) & (matrices[:, 1] <= last_row)]
    labelled = np.array(together, dtype=int).reshape(-1, 2)
    headings = ends[printing.headings[1]] - ends[printing.headings[0] - 1] if printing.headings else 0
    heights = [ends[spans[:, 1]] - ends[spans[:, 0] - 1] for spans in (matrices, labelled)]
    length = ends[last_row] - ends[area.top - 1]
    room, portrait = _room(LANDSCAPE, width) - headings, False
    if length > room and not printing.excerpt:
        most = _room(PORTRAIT, width if printing.area else max(width, WIDEST)) - headings
        tallest = max(each[each <= most].max(initial=0) for each in heights)
        if portrait := bool(width <= NARROW or tallest > room):
            room = _room(PORTRAIT, width) - headings
        if portrait and not printing.area and length <= _room(PORTRAIT, NARROW):
            return printing._replace(one_page=True, portrait=True)
        if tallest > room:  # empty columns in the print area scale it down until the tallest matrix fits
            room, printing = (
                most,
                printing._replace(area=Area(sheet.title, 1, 1, last_row, int(edges.searchsorted(WIDEST)))),
            )

    cuts = np.zeros(len(ends))  # what a break after each row costs
    for spans, height, weight in zip((matrices, labelled), heights, (CUTS_MATRIX, PARTS_LABELS), strict=True):
        # One that is taller than a page is cut in any case, unless the printing can stop before it.
        first, last = spans[(height <= room) | bool(printing.excerpt)].T
        inside = (np.bincount(first, minlength=len(ends)) - np.bincount(last, minlength=len(ends))).cumsum() > 0
        cuts += weight * inside
    cost = cuts - ends / room
    cost[np.array(section_tops, dtype=int) - 1] -= SPLITS_SECTION
    breaks = _breaks(
        ends[: last_row + 1], cost, area.top, room, 1 if printing.excerpt else MOST_BREAKS * bool(cuts.any())
    )
    if printing.excerpt and (breaks or last_column < area.width):
        return printing._replace(area=Area(sheet.title, 1, 1, breaks[0] if breaks else last_row, last_column))
    return printing._replace(breaks=breaks, portrait=portrait, excerpt="")


def _breaks(ends: Array, cost: Array, top: int, room: float, most: int) -> tuple[int, ...]:
    """Each page ends at the cheapest of the rows that it has room for."""
    breaks = [top - 1]
    while len(breaks) <= most and ends[-1] - ends[breaks[-1]] > room:
        first, beyond = breaks[-1] + 1, int(ends.searchsorted(ends[breaks[-1]] + room, "right"))
        breaks.append(first + int(cost[first : max(beyond, first + 1)].argmin()))
    return tuple(breaks[1:])


def _ends(sizes: dict[int, float], usual: float, count: int) -> Array:
    each = np.full(max([count, *sizes]) + 1, float(usual))
    each[[0, *sizes]] = [0, *sizes.values()]
    return each.cumsum()


def _runs(rows: Array) -> Array:
    """The first and the last row of a block, each time that it repeats."""
    gaps = np.flatnonzero(np.diff(rows) > 1)
    return np.column_stack([rows[np.append(0, gaps + 1)], rows[np.append(gaps, -1)]])


def _room(paper: tuple[int, int], width: float) -> float:
    """The points of rows that a page takes. A wide sheet is scaled down to fit, so more of them do."""
    return paper[1] * max(1, width * theme.PIXELS_PER_CHARACTER * POINTS_PER_PIXEL / paper[0])


def _excerpt_columns(sheet: Worksheet, edges: Array, last_column: int) -> int:
    """As many as are legible, without cutting a matrix."""
    column = int(edges.searchsorted(EXCERPT_WIDTH))
    if edges[last_column] <= WIDEST:
        return max(column, last_column)
    while cut := [
        c.left + c.values.shape[1] - 1 for c in sheet.cells if c.left <= column < c.left + c.values.shape[1] - 1
    ]:
        column = max(cut)
    return column

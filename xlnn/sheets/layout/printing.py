"""Where a sheet's pages end on paper, so that no break cuts a matrix."""

from collections.abc import Iterable

import numpy as np

from xlnn.columns import Array
from xlnn.sheets.layout import theme
from xlnn.xlsx.model import Area, Printing, Worksheet
from xlnn.xlsx.stream import used_area

# The points inside the margins, across and down, on whichever of A4 and Letter takes fewer rows; less 3% to be safe
LANDSCAPE, PORTRAIT = (770, 500), (540, 690)
POINTS_PER_PIXEL = 0.75
NARROW = 140  # in digits; a sheet up to this wide is legible upright
EXCERPT_WIDTH, WIDEST_EXCERPT = 165, 200  # in digits: room for a line of text, and what is still legible
MOST_BREAKS = 1000  # Excel allows 1,026
CUT_MATRIX = 100  # is as bad as parting so many headings from what is under them

Rows = tuple[int, int]  # the first and the last


def paginated(page: Worksheet, together: Iterable[Rows], row_points: float) -> Printing:
    """`together` has rows that should share a page, such as a heading and its matrices."""
    printing, area = page.printing, page.printing.area or used_area(page)
    last_row, last_column = area.corner
    # Where each row and each column ends. A chart may reach past the cells, so there are spare ones.
    ends = _ends(page.heights, row_points, last_row + 100)
    edges = _ends(page.widths, page.default_width, last_column + 100)
    charts = [(c.row, int(ends.searchsorted(ends[c.row - 1] + c.size[1] * POINTS_PER_PIXEL))) for c in page.charts]
    last_row = max([last_row, *(last for _, last in charts)])
    if printing.excerpt:
        last_column = _excerpt_columns(page, edges, last_column)
    width = max(
        [edges[last_column], *(edges[c.column - 1] + c.size[0] / theme.PIXELS_PER_CHARACTER for c in page.charts)]
    )

    matrices = np.vstack([np.reshape(charts, (-1, 2)), *(_runs(cells.rows) for cells in page.cells)]).astype(int)
    matrices = matrices[(matrices[:, 0] >= area.top) & (matrices[:, 1] <= last_row)]
    wishes = np.array(list(together), dtype=int).reshape(-1, 2)
    headings = ends[printing.headings[1]] - ends[printing.headings[0] - 1] if printing.headings else 0
    across, upright = (_room(paper, width) - headings for paper in (LANDSCAPE, PORTRAIT))
    tallest = (ends[matrices[:, 1]] - ends[matrices[:, 0] - 1]).max(initial=0) + 6 * row_points  # with its labels
    is_long = ends[last_row] - ends[area.top - 1] > across
    portrait = is_long and not printing.excerpt and (width <= NARROW or across < tallest <= upright)
    room = upright if portrait else across

    cost = np.zeros(len(ends))  # of a break after each row
    for spans, weight in ((matrices, CUT_MATRIX), (wishes, 1)):
        first, last = spans[ends[spans[:, 1]] - ends[spans[:, 0] - 1] <= room].T  # a taller one is cut in any case
        cost += weight * (np.bincount(first, minlength=len(ends)) - np.bincount(last, minlength=len(ends))).cumsum()
    breaks: list[int] = []
    done = area.top - 1
    while (reach := int(ends.searchsorted(ends[done] + room, "right")) - 1) < last_row and len(breaks) < MOST_BREAKS:
        done = int(min(range(max(reach, done + 1), done, -1), key=cost.__getitem__))  # the latest of the best
        breaks.append(done)
        if printing.excerpt:
            break
    if printing.excerpt and (breaks or last_column < area.width):
        return printing._replace(area=Area(page.title, 1, 1, breaks[0] if breaks else last_row, last_column))
    return printing._replace(breaks=tuple(breaks) if cost.any() else (), portrait=bool(portrait), excerpt="")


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


def _excerpt_columns(page: Worksheet, edges: Array, last_column: int) -> int:
    """As many as are legible, without cutting a matrix."""
    column = int(edges.searchsorted(EXCERPT_WIDTH))
    if edges[last_column] <= WIDEST_EXCERPT:
        return max(column, last_column)
    while cut := [
        c.left + c.values.shape[1] - 1 for c in page.cells if c.left <= column < c.left + c.values.shape[1] - 1
    ]:
        column = max(cut)
    return column

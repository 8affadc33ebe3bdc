"""Keeping within the rows and columns that a sheet has."""

from collections.abc import Collection

from xlnn.errors import XlnnError
from xlnn.xlsx.model import MAX_COLUMNS, MAX_ROWS


def require_fit(title: str, height: int, width: int) -> None:
    if height > MAX_ROWS or width > MAX_COLUMNS:
        raise XlnnError(
            f"The sheet {title!r} would need {height:,} rows and {width:,} columns, and the limit is "
            f"{MAX_ROWS:,} and {MAX_COLUMNS:,}. Use a smaller network, a smaller batch or fewer live steps."
        )


class Tiers:
    """Rectangles side by side. When the sheet's columns run out, another tier starts below."""

    def __init__(self, left: int, gap: int = 0) -> None:
        self._left, self._gap = left, gap
        self._down, self._column = 0, left
        self.height = self.right = 0  # of all the tiers, with the gaps

    def add(self, shape: tuple[int, int]) -> tuple[int, int]:
        """Returns how many rows down the rectangle starts, and its first column."""
        height, width = (size + self._gap for size in shape)
        if self._column + width - 1 > MAX_COLUMNS:
            self._down, self._column = self.height, self._left
        self._column += width
        self.height, self.right = max(self.height, self._down + height), max(self.right, self._column - 1)
        return self._down, self._column - width


class Stacks(Tiers):
    """For rectangles of very different heights: one goes under the last wherever both fit beside the tallest."""

    def __init__(self, left: int, tallest: int, gap: int = 0) -> None:
        super().__init__(left, gap)
        self._tallest = tallest + gap
        self._stack, self._filled = (0, left), self._tallest  # the last stack's corner, and its height

    def add(self, shape: tuple[int, int], within: int | None = None) -> tuple[int, int]:
        """`within` keeps it in so many rows at the top."""
        height, width = (size + self._gap for size in shape)
        room = self._tallest if within is None else within + self._gap
        if self._filled + height > room or self._stack[1] + width - 1 > MAX_COLUMNS:
            self._stack, self._filled = super().add((self._tallest - self._gap, shape[1])), 0
        down, column = self._stack
        self._filled, self._column = self._filled + height, max(self._column, column + width)
        self.right = max(self.right, self._column - 1)
        return down + self._filled - height, column


def band_corners(
    shapes: list[tuple[int, int]], left: int, is_stacked: bool, at_the_top: Collection[int] = ()
) -> tuple[Tiers, list[tuple[int, int]]]:
    """The room that some matrices take, and where each starts. A stacked one has a row for its name above it.

    Those whose positions are in `at_the_top` take no more rows than the tallest of them.
    """
    if not is_stacked:
        tiers = Tiers(left, gap=1)
        return tiers, [tiers.add(shape) for shape in shapes]
    stacks = Stacks(left, 1 + max(height for height, _ in shapes), gap=1)
    top = 1 + max((shapes[i][0] for i in at_the_top), default=0)
    corners = [
        stacks.add((1 + rows, columns), top if i in at_the_top else None) for i, (rows, columns) in enumerate(shapes)
    ]
    return stacks, [(down + 1, column) for down, column in corners]

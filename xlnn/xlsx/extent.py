"""Keeping within the rows and columns that a sheet has."""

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

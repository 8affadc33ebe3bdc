"""How small and how large a table may be."""

from xlnn.errors import XlnnError

MIN_ROWS = 10
MAX_ROWS = 100_000
MAX_CELLS = 4_000_000  # as read, and again after one-hot encoding
MAX_INPUTS = 1_000  # after one-hot encoding
MAX_CLASSES = 100
MAX_CATEGORIES = 60  # in an input that the user did not ask for by name
MAX_TEXT_BYTES = 200_000_000
MAX_MAGNITUDE = 1e100  # scaling squares the values, which must not overflow
MAX_PREAMBLE_ROWS = 1_000  # above the header
MAX_TITLE_ROWS = 50  # titles above the table, or footnotes below it, that could be taken for its rows


def check_size(source: str, rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise XlnnError(f"{source} has more than {MAX_ROWS:,} rows, which is the limit. Use a sample of its rows.")
    if rows * columns > MAX_CELLS:
        raise XlnnError(f"{source} has more than {MAX_CELLS:,} cells, which is the limit. Use fewer rows or columns.")

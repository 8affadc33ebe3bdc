"""Tells a header from a title and from a row of data, by comparing it with the rows below."""

import re
from collections import Counter
from itertools import zip_longest
from statistics import median_high

from xlnn.data import limits
from xlnn.data.missing import MISSING_AMONG_NUMBERS
from xlnn.data.read.cells import is_date, parse_quantity, text_of
from xlnn.data.read.table import Row, heading_of, matching

COMMENT_MARK = re.compile("(?:#+|%+|//)")
_SAMPLE_CELLS = 3_000


class DataProfile:
    """What a row of data looks like, judged from a sample of all the rows."""

    def __init__(self, rows: list[Row], *, split_at_spaces: bool = False) -> None:
        wanted = max(_SAMPLE_CELLS // max(len(rows[len(rows) // 2]), 1), 30)
        self.sample = rows[:: max(len(rows) // wanted, 1)]
        self.usual_filled = median_high(map(count_filled, self.sample))
        self.split_at_spaces = split_at_spaces
        self.numeric: set[int] = set()  # the indices of the columns of numbers or dates
        self.categories: dict[int, Counter[str]] = {}
        for index, cells in enumerate(zip_longest(*self.sample)):
            texts = Counter(text for text in map(text_of, cells) if not _is_missing(text))
            if 2 * sum(count for text, count in texts.items() if _is_numeric(text)) >= texts.total() > 0:
                self.numeric.add(index)
            elif 0 < 2 * len(texts) <= texts.total() + 1:
                self.categories[index] = texts

    def is_wide(self, row: Row) -> bool:
        """Whether the row fills enough cells to be part of the table, unlike a title or a footnote."""
        if self.split_at_spaces and not -1 <= len(row) - self.usual_filled <= 0:
            return False  # a title, with a cell for each word
        return 2 * count_filled(row) > self.usual_filled

    def count_fits(self, row: Row) -> tuple[int, int]:
        """How many of the row's cells fit their column, and how many do not."""
        copies = self.sample.count(row)  # or a header that is repeated would count as a category
        fits = [
            _is_numeric(text) if index in self.numeric else self.categories[index][text] > copies
            for index, text in enumerate(map(text_of, row))
            if (index in self.numeric or index in self.categories) and not _is_missing(text)
        ]
        return fits.count(True), fits.count(False)

    def could_be_header(self, row: Row) -> bool:
        fitting, misfitting = self.count_fits(row)
        return self.is_wide(row) and (misfitting > fitting or not (self.numeric or self.categories))


def count_filled(row: Row) -> int:
    return sum(1 for cell in row if text_of(cell))


def find_header(rows: list[Row], row_numbers: list[int], profile: DataProfile, target: str) -> tuple[int | None, int]:
    """The index of the header, if there is one, and of the first row of data."""
    top = rows[: limits.MAX_TITLE_ROWS]
    wide = [index for index, row in enumerate(top) if profile.is_wide(row)]
    if not wide:
        return None, 0
    if not (profile.numeric or profile.categories):
        return wide[0], wide[0] + 1
    candidates = {index for index in wide if profile.could_be_header(top[index])}
    if _is_numbered_header(top[wide[0]], rows[wide[0] + 1 : wide[0] + 50], profile, target):
        candidates.add(wide[0])

    # A line such as "Exported,2024" can look like data, so real data must be three consecutive rows.
    # They must also lie below the first candidate that has the target's name.
    named = [index for index in sorted(candidates) if target and matching(target, list(map(heading_of, top[index])))]
    earliest = named[0] if named else 0
    data_start = next((i for i in wide if i >= earliest and candidates.isdisjoint(range(i, i + 3))), len(top))
    above = sorted(index for index in candidates if index < data_start)
    if not above:
        return None, data_start

    def rank(index: int) -> tuple[bool, bool, int, int]:
        # A header has more distinct cells than a row of units or groups, and is nearer the data than a title.
        blank_rows_below = row_numbers[above[-1]] - row_numbers[index] - (above[-1] - index)
        is_comment = COMMENT_MARK.match(text_of(top[index][0])) and index + 1 in candidates
        distinct_cells = len(set(map(text_of, top[index])) - {""})
        return index in named, not is_comment, min(distinct_cells, profile.usual_filled), -blank_rows_below

    header = max(above, key=rank)
    start = header + 1
    end = min(data_start + 1, len(rows))
    while start < end and _is_subheader(rows[start], top[header], profile, start < data_start):
        start += 1
    return header, start


def _is_subheader(row: Row, header: Row, profile: DataProfile, above_data: bool) -> bool:
    """Whether the row continues the header: units, column numbers such as (1) (2) (3), or years under "Sales"."""
    fitting, misfitting = profile.count_fits(row)
    if above_data and misfitting and not fitting:
        return True
    texts, headings = list(map(text_of, row)), list(map(text_of, header))
    if len(texts) > 2 and texts == [f"({number})" for number in range(1, len(texts) + 1)]:
        return True
    # Under a heading that is not a group's, a subheader is blank, or repeats the heading if that was merged down.
    labels = [text for text, heading in zip(texts, headings, strict=False) if text and text != heading]
    grouped = [
        text
        for text, heading, left in zip(texts[1:], headings[1:], headings, strict=False)
        if text and heading in ("", left)
    ]
    if not grouped or any(_are_years(other) for other in profile.sample[-2:]):
        return False
    repeats = any(labels == labels[:period] * (len(labels) // period) for period in range(2, len(labels) // 2 + 1))
    are_pairs_unique = len(set(zip(headings, texts, strict=False))) == len(texts)
    return _are_years(labels) or (repeats and len(set(labels)) > 1 and are_pairs_unique)


def _are_years(row: Row) -> bool:
    return all(re.fullmatch(r"(19|20)\d\d", text) for text in map(text_of, row) if text)


def _is_numbered_header(row: Row, below: list[Row], profile: DataProfile, target: str) -> bool:
    """Headings can be numbers: pandas' 0, 1, 2, years, or wavelengths beside the target's name."""
    texts = list(map(heading_of, row))
    if target and not target.isdecimal() and profile.count_fits(row)[1]:
        return any(
            all(text_of(cell) != texts[index] for other in below for cell in other[index : index + 1])
            for index in matching(target, texts)
        )
    return _counts_up(row) and not any(map(_counts_up, below)) and not _could_be_ratings(texts, below)


def _counts_up(row: Row) -> bool:
    numbers = [int(text) for text in map(text_of, row) if text.isdecimal() and len(text) < 9]
    return len(numbers) >= max(len(row) - 2, 3) and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def _could_be_ratings(texts: list[str], below: list[Row]) -> bool:
    """Whether a short row such as 1, 2, 3 may be data, since one of its numbers recurs in its column."""
    return len(texts) < 8 and any(
        text.isdecimal() and text == text_of(cell) for row in below for text, cell in zip(texts, row, strict=False)
    )


def _is_missing(text: str) -> bool:
    return text.casefold() in MISSING_AMONG_NUMBERS


def _is_numeric(text: str) -> bool:
    return parse_quantity(text) is not None or is_date(text)

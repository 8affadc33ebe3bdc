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


class Profile:
    """What a row of data looks like, judged from a sample of all the rows."""

    def __init__(self, rows: list[Row], *, split_at_spaces: bool = False) -> None:
        wanted = max(_SAMPLE_CELLS // max(len(rows[len(rows) // 2]), 1), 30)
        self.sample = rows[:: max(len(rows) // wanted, 1)]
        self.usual_filled = median_high(map(filled, self.sample))
        self.split_at_spaces = split_at_spaces
        self.numeric: set[int] = set()  # with dates
        self.categories: dict[int, Counter[str]] = {}
        for index, cells in enumerate(zip_longest(*self.sample)):
            texts = Counter(text for text in map(text_of, cells) if not _is_missing(text))
            if 2 * sum(count for text, count in texts.items() if _is_value(text)) >= texts.total() > 0:
                self.numeric.add(index)
            elif 0 < 2 * len(texts) <= texts.total() + 1:
                self.categories[index] = texts

    def is_wide(self, row: Row) -> bool:
        if self.split_at_spaces and not -1 <= len(row) - self.usual_filled <= 0:
            return False  # a title, with a cell for each word
        return 2 * filled(row) > self.usual_filled

    def votes(self, row: Row) -> tuple[int, int]:
        """How many of the row's cells fit their column, and how many do not."""
        copies = self.sample.count(row)  # a repeated header must not vouch for itself
        fits = [
            _is_value(text) if index in self.numeric else self.categories[index][text] > copies
            for index, text in enumerate(map(text_of, row))
            if (index in self.numeric or index in self.categories) and not _is_missing(text)
        ]
        return fits.count(True), fits.count(False)

    def is_heading(self, row: Row) -> bool:
        fitting, odd = self.votes(row)
        return self.is_wide(row) and (odd > fitting or not (self.numeric or self.categories))


def filled(row: Row) -> int:
    return sum(1 for cell in row if text_of(cell))


def find_header(rows: list[Row], row_numbers: list[int], profile: Profile, target: str) -> tuple[int | None, int]:
    """The index of the header, if there is one, and of the first row of data."""
    top = rows[: limits.MAX_TITLE_ROWS]
    wide = [index for index, row in enumerate(top) if profile.is_wide(row)]
    if not wide:
        return None, 0
    if not (profile.numeric or profile.categories):
        return wide[0], wide[0] + 1
    headings = {index for index in wide if profile.is_heading(top[index])}
    if _is_numbered_header(top[wide[0]], rows[wide[0] + 1 : wide[0] + 50], profile, target):
        headings.add(wide[0])

    # Details of an export can pass for data, but not for three rows on end, nor above the target's name.
    named = [index for index in sorted(headings) if target and matching(target, list(map(heading_of, top[index])))]
    floor = named[0] if named else 0
    data = next((i for i in wide if i >= floor and headings.isdisjoint(range(i, i + 3))), len(top))
    above = sorted(index for index in headings if index < data)
    if not above:
        return None, data

    def merit(index: int) -> tuple[bool, bool, int, int]:
        # Rows of units and of group names repeat themselves; a title stands apart from the data.
        blank_rows_below = row_numbers[above[-1]] - row_numbers[index] - (above[-1] - index)
        is_comment = COMMENT_MARK.match(text_of(top[index][0])) and index + 1 in headings
        return (
            index in named,
            not is_comment,
            min(len(set(map(text_of, top[index])) - {""}), profile.usual_filled),
            -blank_rows_below,
        )

    header = max(above, key=merit)
    start = header + 1
    while start < min(data + 1, len(rows)) and _is_second_header(rows[start], top[header], profile, start < data):
        start += 1
    return header, start


def _is_second_header(row: Row, header: Row, profile: Profile, above_data: bool) -> bool:
    """Such as a row of units, the columns' numbers in brackets, or years under the name of their group."""
    fitting, odd = profile.votes(row)
    if above_data and odd and not fitting:
        return True
    texts, headings = list(map(text_of, row)), list(map(text_of, header))
    if len(texts) > 2 and texts == [f"({number})" for number in range(1, len(texts) + 1)]:
        return True
    # Under a heading of its own, such a row is blank, or repeats a heading that was merged down.
    own = [text for text, heading in zip(texts, headings, strict=False) if text and text != heading]
    grouped = [
        text
        for text, heading, left in zip(texts[1:], headings[1:], headings, strict=False)
        if text and heading in ("", left)
    ]
    if not grouped or any(_are_years(other) for other in profile.sample[-2:]):
        return False
    repeats = any(own == own[:period] * (len(own) // period) for period in range(2, len(own) // 2 + 1))
    return _are_years(own) or (
        repeats and len(set(own)) > 1 and len(set(zip(headings, texts, strict=False))) == len(texts)
    )


def _are_years(row: Row) -> bool:
    return all(re.fullmatch(r"(19|20)\d\d", text) for text in map(text_of, row) if text)


def _is_numbered_header(row: Row, below: list[Row], profile: Profile, target: str) -> bool:
    """Headings can be numbers: pandas' 0, 1, 2, years, or wavelengths beside the target's name."""
    texts = list(map(heading_of, row))
    if target and not target.isdecimal() and profile.votes(row)[1]:
        return any(
            all(text_of(cell) != texts[index] for other in below for cell in other[index : index + 1])
            for index in matching(target, texts)
        )
    return _counts_up(row) and not any(map(_counts_up, below)) and not _recurs(texts, below)


def _counts_up(row: Row) -> bool:
    numbers = [int(text) for text in map(text_of, row) if text.isdecimal() and len(text) < 9]
    return len(numbers) >= max(len(row) - 2, 3) and numbers == list(range(numbers[0], numbers[0] + len(numbers)))


def _recurs(texts: list[str], below: list[Row]) -> bool:
    """Whether 1, 2, 3 could as well be one more row of ratings."""
    return len(texts) < 8 and any(
        text.isdecimal() and text == text_of(cell) for row in below for text, cell in zip(texts, row, strict=False)
    )


def _is_missing(text: str) -> bool:
    return text.casefold() in MISSING_AMONG_NUMBERS


def _is_value(text: str) -> bool:
    return parse_quantity(text) is not None or is_date(text)

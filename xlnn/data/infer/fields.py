"""What a column holds: numbers, dates or text."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from functools import cached_property
from itertools import compress
from typing import Literal

import numpy as np

from xlnn.columns import Array, Column, Note
from xlnn.data import limits
from xlnn.data.missing import MISSING, MISSING_AMONG_NUMBERS
from xlnn.data.notes import MOST_LISTED, excerpt, note, rows_note
from xlnn.data.read.cells import is_date, text_of
from xlnn.data.read.numbers import DecimalMark, ParsedNumbers, formatted_numbers, plain_numbers, texts_among
from xlnn.data.read.table import Table, loose_spelling
from xlnn.xlsx.days import days_in, duration_in

Kind = Literal["numbers", "codes", "dates", "text"]  # codes are digits that must stay text, such as 007

_LAP_TIME = re.compile(r"\d+:\d\d\.\d+")
_ZERO_PADDED = re.compile(r"\n0\d+(?=\n)")


@dataclass(frozen=True)
class Field:
    """One column of the table, readable both as numbers and as labels until its use is decided."""

    table: Table
    index: int
    kind: Kind
    parsed: ParsedNumbers
    rows: Array  # the indices of the table's rows that are in use

    @property
    def name(self) -> str:
        return self.table.names[self.index]

    @property
    def heading(self) -> str:
        return self.table.headings[self.index]

    @cached_property
    def numbers(self) -> Array:
        values = self.parsed.values[self.rows]
        return np.where(np.abs(values) <= limits.MAX_MAGNITUDE, values, np.nan)

    @cached_property
    def labels(self) -> Array:
        cells = self.table.columns[self.index]
        texts = {cell: text_of(cell) for cell in set(cells)}
        missing = MISSING - {"NA"} if _has_region_codes(set(texts.values())) else MISSING
        labels = {cell: text for cell, text in texts.items() if text not in missing}
        return np.array([labels.get(cell) for cell in cells], dtype=object)[self.rows]

    @property
    def values(self) -> Array:
        return self.numbers if self.kind == "numbers" else self.labels

    @cached_property
    def present(self) -> Array:
        return ~np.isnan(self.numbers) if self.kind == "numbers" else self.labels.astype(bool)

    @cached_property
    def distinct(self) -> int:
        values = self.values[self.present]
        return len(np.unique(values) if self.kind == "numbers" else set(values))

    @property
    def is_whole(self) -> bool:
        return self.kind == "numbers" and not (self.numbers[self.present] % 1).any()

    @property
    def seldom_repeats(self) -> bool:
        filled = int(self.present.sum())
        return self.distinct == filled or self.distinct > max(10, filled / 2)

    def column(self) -> Column:
        if self.kind != "numbers":
            categories: list[str] = sorted(set(self.labels[self.present]), key=_natural_order)
            return Column(self.name, self.labels, tuple(categories))
        if self.parsed.error:
            raise self.parsed.error
        return Column(self.name, self.numbers)

    def notes(self) -> list[Note]:
        """What the user should know about how the cells were read."""
        if self.kind == "numbers":
            return [*self.parsed.notes, *self._typos()]
        rare = [note("rare_categories", column=self.name, count=self.distinct)] if self.seldom_repeats else []
        return rare + self._lookalikes()

    def _typos(self) -> list[Note]:
        cells = self.table.columns[self.index]
        texts = {row: text_of(cells[row]) for row in self.rows[~self.present].tolist()}
        rows = [row for row, text in texts.items() if text.casefold() not in MISSING_AMONG_NUMBERS]
        named = [
            note("typo", column=self.name, cell=self.table.address(row, self.index), text=excerpt(texts[row]))
            for row in rows[:10]
        ]
        return named + rows_note("more_typos", self.table.row_numbers[rows[10:]], column=self.name)

    def _lookalikes(self) -> list[Note]:
        """Labels such as "male" and "Male" stay distinct, but get a note, since one is often a typo."""
        usual: dict[str, str] = {}
        notes: list[Note] = []
        for label, _ in Counter(self.labels[self.present]).most_common():
            if (other := usual.setdefault(loose_spelling(label), label)) != label and len(notes) < MOST_LISTED:
                rows = self.table.row_numbers[self.rows[self.labels == label]]
                notes += rows_note("lookalike", rows, column=self.name, label=excerpt(label), other=excerpt(other))
        return notes


def read_field(table: Table, index: int, decimal_mark: DecimalMark) -> Field:
    table.require_results(index)
    cells, rows = table.columns[index], np.arange(len(table.row_numbers))
    if isinstance(cells, np.ndarray):
        return Field(table, index, "numbers", ParsedNumbers(cells, []), rows)
    plain = plain_numbers(cells, decimal_mark.sign)
    parsed = ParsedNumbers(plain, []) if plain is not None else formatted_numbers(table, index, decimal_mark)
    is_number = np.isfinite(parsed.values)
    words: Counter[str] = Counter()
    for cell, count in Counter(compress(cells, (~is_number).tolist())).items():
        if (text := text_of(cell)).casefold() not in MISSING_AMONG_NUMBERS:
            words[text] += count

    kind: Kind
    if 2 * sum(count for text, count in words.items() if is_date(text)) > words.total() + is_number.sum():
        kind, parsed = _in_days(table, index)
    elif not _are_typos(words, parsed.values[is_number]):
        kind = "text"
    else:
        kind = "codes" if _are_codes(texts_among(cells)) else "numbers"
    return Field(table, index, kind, parsed, rows)


def _are_typos(words: Counter[str], numbers: Array) -> bool:
    """Whether the words among these numbers are typos and remarks, and not labels of equal standing."""
    if not words:
        return True
    total = len(numbers) + words.total()
    if len(words) > max(3, total // 10):
        return False
    if len(np.unique(numbers)) > 10:
        return True
    return len(numbers) > words.total() and max(words.values()) < max(3, 0.02 * total)  # 0, 1, 2, 3+ are labels


def _are_codes(texts: Sequence[str]) -> bool:
    lines = "\n" + "\n".join(texts) + "\n"
    if "." in lines or "," in lines or not (padded := len(_ZERO_PADDED.findall(lines))):
        return False
    lengths = {len(text) for text in texts if text.isdecimal()}
    return (padded > 1 and padded >= len(texts) / 20) or (len(lengths) == 1 and min(lengths) > 3)


def _in_days(table: Table, index: int) -> tuple[Kind, ParsedNumbers]:
    """Reads dates, times of day or durations as numbers of days. Only durations get the kind "numbers"."""
    cells, name = table.columns[index], table.names[index]
    if not any(isinstance(cell, date) and cell.year > 1900 for cell in cells):
        cells = list(map(_as_duration, cells))
    texts = list(map(text_of, cells))
    durations = {text: duration_in(text) for text in set(texts)}
    timed = [text for text, days in durations.items() if not np.isnan(days)]
    if 2 * len(timed) < sum(map(is_date, durations)):
        return "dates", ParsedNumbers(np.array(list(map(days_in, texts))), [note("day_numbers", column=name)])
    # 59:30 means minutes and seconds if the column also has times such as 1:02:10 or 58:12.5.
    if any(text.count(":") == 2 or "." in text for text in timed):
        durations |= {text: durations[text] / 60 for text in timed if text.count(":") == 1 and not text.endswith("M")}
    is_duration = any(isinstance(cell, timedelta) for cell in cells) or any(
        not 0 <= duration_in(text) <= 1 or "day" in text or "PT" in text or _LAP_TIME.fullmatch(text) for text in timed
    )
    first = next(text for text in texts if not np.isnan(durations[text]))
    example = note("durations", column=name, text=first, value=f"{durations[first]:.5g}")
    return "numbers" if is_duration else "dates", ParsedNumbers(
        np.array([durations[text] for text in texts]), [example]
    )


def _as_duration(cell: object) -> object:
    """In the format h:mm, Excel's 27 hours read as 3:00 on 1 January 1900."""
    if isinstance(cell, date) and (cell.year, cell.month) == (1900, 1):
        return timedelta(days=days_in(str(cell)) - 1)
    return cell


def _has_region_codes(labels: set[str]) -> bool:
    """Whether the labels are codes of regions or countries, among which NA is North America or Namibia."""
    others = labels - MISSING
    return bool(others & {"EU", "EMEA", "APAC", "LATAM"}) or (
        len(others) > 2 and all(len(label) == 2 and label.isalpha() and label.isupper() for label in others)
    )


def _natural_order(label: str) -> tuple[list[str], str]:
    """Alphabetical, with "size 2" before "size 10"."""
    return [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", label.casefold())], label

"""Builds and words the notes that tell the user what was decided about their table."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from xlnn.columns import Note
from xlnn.language import Words

MOST_LISTED = 40


def note(name: str, /, **fields: str | int) -> Note:
    return Note(f"data.{name}", fields)


def rows_note(name: str, row_numbers: ArrayLike, /, **fields: str | int) -> list[Note]:
    """A note that counts and lists rows, as in "2, 5–9"; none if there are no rows."""
    numbers = np.asarray(row_numbers, dtype=int)
    if not numbers.size:
        return []
    breaks = np.flatnonzero(np.diff(numbers) != 1)
    runs = zip(numbers[np.r_[0, breaks + 1]].tolist(), numbers[np.r_[breaks, -1]].tolist(), strict=True)
    rows = listing(str(first) if first == last else f"{first}–{last}" for first, last in runs)
    return [note(name, count=numbers.size, rows=rows, **fields)]


def worded(notes: Iterable[Note], words: Words | None = None) -> list[str]:
    """A line for each note. Notes of one kind share a line if the language has a text KEY_several for them."""
    words = words or Words()
    groups: dict[object, list[Note]] = {}
    for position, entry in enumerate(notes):
        groups.setdefault(entry.key if words.has(f"{entry.key}_several") else position, []).append(entry)
    return [
        words(group[0].key, **group[0].fields) if len(group) == 1 else _combined_line(group, words)
        for group in groups.values()
    ]


def _combined_line(notes: list[Note], words: Words) -> str:
    key, fields = notes[0]
    item = f"{key}_item" if words.has(f"{key}_item") else "data.item"
    items = []
    for entry in notes:
        first_rows = listing(str(entry.fields.get("rows")).split(", "), most=8)
        items.append(words(item, **entry.fields | {"rows": first_rows}))
    return words(f"{key}_several", **fields, items=listing(items), several=len(notes))


def listing(items: Iterable[str], most: int = MOST_LISTED) -> str:
    """A list short enough for one cell or one message: past `most` items, its start and its end."""
    texts = list(items)
    return ", ".join(texts if len(texts) <= most else [*texts[: most - 3], "…", *texts[-3:]])


def excerpt(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 60 else line[:59] + "…"

"""Reads a whole column as numbers, settling its decimal mark and its unit from all of its cells."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from xlnn.columns import Array, Note
from xlnn.data.notes import note
from xlnn.data.read.cells import NEGATIVE, Quantity, parse_quantity, text_of
from xlnn.data.read.table import Row, Table
from xlnn.errors import XlnnError

_CURRENCIES = ("$", "€", "£", "¥", "₹", "₩")


class Numbers(NamedTuple):
    values: Array  # NaN where a cell is no number
    notes: list[Note]
    doubt: XlnnError | None = None  # to be raised if the column is used as numbers


class Mark(NamedTuple):
    """A table's decimal mark."""

    sign: str  # "" if nothing shows it
    stated: bool = False  # by the user, so that no column overrules it


def decimal_mark(table: Table, stated: str | None) -> Mark:
    """Unless it is stated, the one that most of the table's numbers plainly use."""
    if stated:
        return Mark("," if stated == "comma" else ".", stated=True)
    step = max(len(table.row_numbers) * len(table.columns) // 3_000, 1)
    texts = (cell for cells in table.columns if not isinstance(cells, np.ndarray) for cell in cells[::step])
    return Mark(evident_mark(texts) or ("." if table.separator == "," else ""))


def evident_mark(cells: Iterable[object]) -> str:
    return _mark_of(map(parse_quantity, cells))


def plain_numbers(cells: Row, table_mark: str) -> Array | None:
    """The quick way, for a column of ordinary numbers with at most a few gaps and words among them."""
    texts = texts_among(cells)
    joined = "\n".join(texts)
    if "_" in joined or (len(texts) < len(cells) and bool in set(map(type, cells))):  # float() would take these
        return None
    if "." in joined and table_mark != "." and evident_mark(texts[:20]) != ".":
        return None
    if "," in joined and table_mark == "," and "." not in joined and len(texts) == len(cells):
        cells = [text.replace(",", ".") for text in texts]

    values: list[float] = []
    words: set[object] = set()
    remaining: Iterator[Any] = iter(cells)
    while len(values) < len(cells):
        try:
            values.extend(map(float, remaining))  # keeps what it had read before the cell that fails
        except (ValueError, TypeError):
            cell = cells[len(values)]
            if cell not in words and parse_quantity(cell):
                return None
            words.add(cell)
            values.append(np.nan)
            if len(values) == 20 and np.isnan(values).all():  # text: quicker to read each distinct cell once
                return None
    return np.array(values)


def texts_among(cells: Row) -> Sequence[str]:
    if set(map(type, cells)) == {str}:
        return cast(Sequence[str], cells)
    return [cell for cell in cells if isinstance(cell, str)]


def written_numbers(table: Table, index: int, table_mark: Mark) -> Numbers:
    """The careful way, cell by cell."""
    cells, name = table.columns[index], table.names[index]
    counts = Counter(cells)
    quantities = {cell: quantity for cell in counts if (quantity := parse_quantity(cell))}
    unit = _shared_unit(quantities, counts)
    quantities = {cell: q for cell, q in quantities.items() if q.unit == unit or (not q.unit and unit != "%")}
    notes = [note("percent" if unit == "%" else "unit", column=name, unit=unit)] if unit else []

    own_mark = "" if table_mark.stated else _mark_of(quantities.values())
    mark, doubt = own_mark or table_mark.sign, None
    divisor = 100 if unit == "%" else 1

    def example(cell: object) -> dict[str, str]:
        value = quantities[cell].value(mark) / divisor
        address = table.address(list(cells).index(cell), index)
        return {"column": name, "text": text_of(cell), "cell": address, "value": f"{value:.15g}"}

    unclear = next((cell for cell, quantity in quantities.items() if quantity.ambiguous), None)
    if unclear is not None and not own_mark:
        text, readings = text_of(unclear), (quantities[unclear].value("."), quantities[unclear].value(","))
        # 1.234 is taken at face value, unless it stands beside the likes of 987, or the file is of the kind that
        # is saved where the decimal mark is a comma.
        beside_hundreds = any(not q.ambiguous and 100 <= abs(q.value(".")) < 1000 for q in quantities.values())
        if not mark and ("," in text or beside_hundreds or table.separator == ";"):
            doubt = XlnnError(
                f"{table.source}, cell {example(unclear)['cell']}: {text!r} in column {name!r} could be "
                f"{text_of(readings[0])} or {text_of(readings[1])}. Add --decimal point for the first, or "
                "--decimal comma for the second."
            )
        elif abs(quantities[unclear].value(mark)) >= 1000:
            notes.append(note("thousands", **example(unclear)))
        elif mark != "," and (not mark or beside_hundreds):
            notes.append(note("decimal_point", **example(unclear)))
    if accounting := next((cell for cell in quantities if NEGATIVE.fullmatch(text_of(cell))), None):
        notes.append(note("negatives", **example(accounting)))

    values = {cell: quantity.value(mark) / divisor for cell, quantity in quantities.items()}
    return Numbers(np.array([values.get(cell, np.nan) for cell in cells]), notes, doubt)


def _mark_of(quantities: Iterable[Quantity | None]) -> str:
    lead = sum((quantity.with_comma is None) - (quantity.with_point is None) for quantity in quantities if quantity)
    return "" if lead == 0 else "." if lead > 0 else ","


def _shared_unit(quantities: dict[object, Quantity], counts: Counter[object]) -> str:
    """A unit on nearly every number, or a currency on any. A letter after one number is a typo."""
    units: Counter[str] = Counter()
    for cell, quantity in quantities.items():
        units[quantity.unit] += counts[cell]
    for unit, count in units.most_common():
        if unit.endswith(_CURRENCIES) or (unit and count >= 0.8 * units.total() and len(quantities) > 2):
            return unit
    return ""

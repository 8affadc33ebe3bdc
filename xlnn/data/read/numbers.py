"""Reads a whole column as numbers, settling its decimal mark and its unit from all of its cells."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, cast

import numpy as np

from xlnn.columns import Array, Note
from xlnn.data.notes import note
from xlnn.data.read.cells import ACCOUNTING_NEGATIVE, Quantity, parse_quantity, text_of
from xlnn.data.read.table import Row, Table
from xlnn.errors import XlnnError

_CURRENCIES = ("$", "€", "£", "¥", "₹", "₩")


class ParsedNumbers(NamedTuple):
    values: Array  # NaN where a cell is no number
    notes: list[Note]
    error: XlnnError | None = None  # the decimal mark is unclear; raised only if the column is used as numbers


class DecimalMark(NamedTuple):
    sign: str  # "." or ",", or "" if nothing in the table shows which
    stated: bool = False  # by the user, so that no column overrules it


def decimal_mark(table: Table, stated: str | None) -> DecimalMark:
    """The mark that the user stated, or else the one that most of the table's unambiguous numbers use."""
    if stated:
        return DecimalMark("," if stated == "comma" else ".", stated=True)
    step = max(len(table.row_numbers) * len(table.columns) // 3_000, 1)
    texts = (cell for cells in table.columns if not isinstance(cells, np.ndarray) for cell in cells[::step])
    return DecimalMark(evident_decimal_mark(texts) or ("." if table.separator == "," else ""))


def evident_decimal_mark(cells: Iterable[object]) -> str:
    return _majority_mark(map(parse_quantity, cells))


def plain_numbers(cells: Row, table_mark: str) -> Array | None:
    """Reads ordinary numbers quickly, with NaN for gaps and words. None if the column needs `formatted_numbers`."""
    texts = texts_among(cells)
    joined = "\n".join(texts)
    if "_" in joined or (len(texts) < len(cells) and bool in set(map(type, cells))):  # float() accepts 1_0 and True
        return None
    if "." in joined and table_mark != "." and evident_decimal_mark(texts[:20]) != ".":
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


def formatted_numbers(table: Table, index: int, table_mark: DecimalMark) -> ParsedNumbers:
    """Reads numbers that may have units, thousands separators or a decimal comma, and notes how it read them."""
    cells, name = table.columns[index], table.names[index]
    counts = Counter(cells)
    quantities = {cell: quantity for cell in counts if (quantity := parse_quantity(cell))}
    unit = _shared_unit(quantities, counts)
    quantities = {cell: q for cell, q in quantities.items() if q.unit == unit or (not q.unit and unit != "%")}
    notes = [note("percent" if unit == "%" else "unit", column=name, unit=unit)] if unit else []

    column_mark = "" if table_mark.stated else _majority_mark(quantities.values())
    mark, error = column_mark or table_mark.sign, None
    divisor = 100 if unit == "%" else 1

    def example(cell: object) -> dict[str, str]:
        value = quantities[cell].value(mark) / divisor
        address = table.address(list(cells).index(cell), index)
        return {"column": name, "text": text_of(cell), "cell": address, "value": f"{value:.15g}"}

    ambiguous_cell = next((cell for cell, quantity in quantities.items() if quantity.ambiguous), None)
    if ambiguous_cell is not None and not column_mark:
        text, quantity = text_of(ambiguous_cell), quantities[ambiguous_cell]
        # 1.234 is read as a decimal. It could mean 1234, though, in a column that also has numbers such as 987,
        # or in a file with semicolons, which are usual where the decimal mark is a comma.
        beside_hundreds = any(not q.ambiguous and 100 <= abs(q.value(".")) < 1000 for q in quantities.values())
        if not mark and ("," in text or beside_hundreds or table.separator == ";"):
            error = XlnnError(
                f"{table.source}, cell {example(ambiguous_cell)['cell']}: {text!r} in column {name!r} could be "
                f"{text_of(quantity.with_point)} or {text_of(quantity.with_comma)}. Add --decimal point for the "
                "first, or --decimal comma for the second."
            )
        elif abs(quantity.value(mark)) >= 1000:
            notes.append(note("thousands", **example(ambiguous_cell)))
        elif mark != "," and (not mark or beside_hundreds):
            notes.append(note("decimal_point", **example(ambiguous_cell)))
    if accounting := next((cell for cell in quantities if ACCOUNTING_NEGATIVE.fullmatch(text_of(cell))), None):
        notes.append(note("negatives", **example(accounting)))

    values = {cell: quantity.value(mark) / divisor for cell, quantity in quantities.items()}
    return ParsedNumbers(np.array([values.get(cell, np.nan) for cell in cells]), notes, error)


def _majority_mark(quantities: Iterable[Quantity | None]) -> str:
    lead = sum((quantity.with_comma is None) - (quantity.with_point is None) for quantity in quantities if quantity)
    return "" if lead == 0 else "." if lead > 0 else ","


def _shared_unit(quantities: dict[object, Quantity], counts: Counter[object]) -> str:
    """The unit that nearly every number has, or a currency that any has. A lone "12x" is a typo, not a unit."""
    units: Counter[str] = Counter()
    for cell, quantity in quantities.items():
        units[quantity.unit] += counts[cell]
    for unit, count in units.most_common():
        if unit.endswith(_CURRENCIES) or (unit and count >= 0.8 * units.total() and len(quantities) > 2):
            return unit
    return ""

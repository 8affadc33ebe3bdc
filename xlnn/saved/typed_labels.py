"""What the Predict sheet makes of a typed cell, in plain Python."""

from collections.abc import Sequence

from xlnn.columns import Label
from xlnn.data.missing import MISSING, MISSING_AMONG_NUMBERS
from xlnn.expr.evaluate import as_text
from xlnn.expr.text import value_as_text


def category_of(cell: object, categories: Sequence[Label]) -> Label | None:
    """The category that the cell spells or, failing that, the only one with its value."""
    if isinstance(cell, str) and cell in categories:
        return cell
    value = value_as_text(as_text(cell))
    alike = [label for label in categories if value_as_text(as_text(label)) == value]
    return alike[0] if len(alike) == 1 else None


def is_missing(cell: object, among_numbers: bool) -> bool:
    text = as_text(cell).strip()
    return text.lower() in MISSING_AMONG_NUMBERS if among_numbers else text in MISSING

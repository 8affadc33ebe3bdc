"""Decides between classification and regression, and makes the target's column."""

import re
import unicodedata
from dataclasses import replace

import numpy as np

from xlnn.columns import Column, Note
from xlnn.data import limits
from xlnn.data.infer.fields import Field
from xlnn.data.notes import excerpt, listing, note, rows_note
from xlnn.data.read.cells import text_of
from xlnn.errors import XlnnError

TASKS = ("classification", "regression")
_MOST_CLASS_CODES = 10
_CLASS_WORDS = {"class", "label", "category", "type", "species", "digit", "cluster", "group"}
_AMOUNT_WORDS = {"rating", "score", "quality", "stars", "count", "number", "num", "amount", "age", "quantity"}


def words_in(name: str) -> list[str]:
    """The words of a heading such as "PassengerId" or "body_mass_g", in lower case."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unicodedata.normalize("NFKC", name))
    return re.findall(r"[^\W_]+", spaced.casefold())


def choose_target(field: Field, task: str | None) -> tuple[Field, Column, list[Note]]:
    """The target on the rows that have one, its column, and the notes on it with the task first."""
    source, row_numbers = field.table.source, field.table.row_numbers
    if field.kind != "numbers" and (task == "regression" or (not task and _is_amount_of_time(field))):
        field = _forced_to_numbers(field)
    notes = field.notes() + rows_note("no_target", row_numbers[~field.present], column=field.name)
    field = replace(field, rows=np.flatnonzero(field.present))
    if len(field.rows) < limits.MIN_ROWS:
        raise XlnnError(
            f"{source} has too few rows with a value for {field.name!r}: {len(field.rows)}. "
            f"Training and testing need at least {limits.MIN_ROWS}; add rows."
        )
    if field.distinct == 1:
        raise XlnnError(
            f"{source}: the target {field.name!r} is {excerpt(text_of(field.values[0]))!r} in every row, and one "
            "class leaves nothing to learn. Add rows with other values, or choose another --target."
        )

    column = field.column()
    reason = f"{task}_asked" if task else _reason(field)
    if reason.startswith("regression"):
        low, high = f"{field.numbers.min():.10g}", f"{field.numbers.max():.10g}"
        return field, column, [note(reason, column=field.name, count=field.distinct, low=low, high=high), *notes]

    if _has_too_many_classes(field):
        fix = "Use --task regression" if field.kind != "text" else "Merge the classes"
        raise XlnnError(
            f"{source}: the target {field.name!r} has {field.distinct:,} different values in "
            f"{len(field.rows):,} rows, such as {excerpt(text_of(field.values[0]))!r}. Classes must repeat, and the "
            f"limit is {limits.MAX_CLASSES}. {fix}, or choose another --target."
        )
    classes = column.categories or tuple(np.unique(column.values).tolist())
    listed = listing((excerpt(text_of(label)) for label in classes), most=12)
    for label in classes:
        if len(rows := field.rows[column.values == label]) == 1:
            notes += rows_note("lone_class", row_numbers[rows], column=field.name, label=excerpt(text_of(label)))
    decision = note(reason, column=field.name, count=len(classes), classes=listed)
    return field, Column(column.name, column.values, classes), [decision, *notes]


def _reason(field: Field) -> str:
    """The name of the note that gives the task and the reason for it."""
    if field.kind != "numbers":
        return "classification_labels"
    if field.distinct == 2:
        return "classification_two"
    words = set(words_in(field.heading))
    if field.is_whole and 2 * field.distinct <= len(field.rows) and not words & _AMOUNT_WORDS:
        if words & _CLASS_WORDS and field.distinct <= limits.MAX_CLASSES:
            return "classification_named"
        low, high = field.numbers.min(), field.numbers.max()
        if low in (-1, 0, 1) and high - low + 1 == field.distinct <= _MOST_CLASS_CODES:
            return "classification_codes"
    return "regression_scale" if field.is_whole and field.distinct <= _MOST_CLASS_CODES else "regression_numbers"


def _forced_to_numbers(field: Field) -> Field:
    numeric = replace(field, kind="numbers")
    if 2 * numeric.present.sum() >= field.present.sum():
        return numeric
    row = int(np.argmax(field.present & ~numeric.present))
    fix = "Write dates as 2024-12-31" if field.kind == "dates" else "Leave out --task"
    raise XlnnError(
        f"{field.table.source}, cell {field.table.address(row, field.index)}: regression needs numbers, but "
        f"{field.name!r} holds text such as {excerpt(field.labels[row])!r}. {fix}, or choose another target."
    )


def _is_amount_of_time(field: Field) -> bool:
    return field.kind == "dates" and (
        _has_too_many_classes(field) or (field.seldom_repeats and bool(np.isfinite(field.numbers).any()))
    )


def _has_too_many_classes(field: Field) -> bool:
    return bool(field.distinct > min(limits.MAX_CLASSES, 0.75 * field.present.sum()))

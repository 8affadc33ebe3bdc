"""Decides which columns the network may learn from."""

import re
from dataclasses import replace

import numpy as np

from xlnn.columns import Note
from xlnn.data import limits
from xlnn.data.infer.fields import Field
from xlnn.data.infer.target import words_in
from xlnn.data.notes import note
from xlnn.errors import XlnnError

_ID_WORDS = {"id", "uid", "uuid", "key"}
_ROW_NUMBER_NAME = re.compile(
    r"(.* )?(no|nr|num|number|idx)|index|row|rowid|rownames?|serial|record|obs|sample|case|.*(id|番号|編號|序號|號碼)|"
)
_OUTPUT_NAME = re.compile(r"(y|target|output|out|label|response)[ _.-]?\d*", re.IGNORECASE)


def choose_inputs(fields: list[Field], target: Field, is_classification: bool) -> tuple[list[Field], list[Note]]:
    """The columns worth keeping, and a note on each of the others."""
    reasons = {field.index: _reason_to_leave_out(field, target, is_classification) for field in fields}
    if all(reasons.values()):
        # With no other input left, keep one: 1, 2, 3 may be the x of a curve, and °C from °F is a fair exercise.
        for field in reversed(fields):
            if reasons[field.index] in ("counter", "restates"):
                reasons[field.index] = None
                break
    kept = [field for field in fields if not reasons[field.index]]
    notes = [
        note(reason, column=field.name, count=field.distinct, filled=int(field.present.sum()), target=target.name)
        for field in fields
        if (reason := reasons[field.index])
    ]
    if len(kept) > 1:
        mirroring = [field for field in kept if _mirrors(field, target, is_classification)]
        notes += [note("gives_away", column=field.name, target=target.name) for field in mirroring]
    return kept, notes


def choose_folded(
    fields: list[Field], target: Field, is_classification: bool, width: int
) -> tuple[list[Field], list[Note]]:
    """The columns of an image or a sequence. A pixel has its place even if it is always 0."""
    if len(fields) == width and all(field.kind == "numbers" for field in fields):
        return fields, []
    kept, notes = choose_inputs(fields, target, is_classification)
    constant = {entry.fields["column"] for entry in notes if entry.key == "data.constant"}
    places = {field.index for field in kept} | {f.index for f in fields if f.name in constant and f.kind == "numbers"}
    if len(kept) == width:
        return kept, notes
    names = {field.name for field in fields if field.index in places}
    return [f for f in fields if f.index in places], [
        n for n in notes if n.key != "data.constant" or n.fields["column"] not in names
    ]


def as_requested(field: Field) -> Field:
    """A column that the user asked for, in the form in which it can be used."""
    if field.kind == "dates" or (field.kind == "codes" and field.distinct > limits.MAX_CATEGORIES):
        numeric = replace(field, kind="numbers")
        if 2 * numeric.present.sum() > field.present.sum():
            return numeric
        if field.distinct > limits.MAX_CATEGORIES or field.seldom_repeats:
            raise XlnnError(
                f"{field.table.source}: the dates or times in {field.name!r}, such as "
                f"{field.labels[field.present][0]!r}, cannot be read with certainty. Write them as 2024-12-31."
            )
    if not field.distinct:
        raise XlnnError(f"{field.table.source}: column {field.name!r} has no values. Take it out of --features.")
    return field


def _reason_to_leave_out(field: Field, target: Field, is_classification: bool) -> str | None:
    """The name of the note that says why, or None to keep the column."""
    filled = int(field.present.sum())
    if not filled:
        return "empty"
    if 5 * filled < len(field.rows):
        return "sparse"
    if field.distinct == 1:
        return "constant"
    if field.kind == "dates":
        return "dates"
    if _is_named_id(field):
        return "id"
    if field.kind != "numbers" and field.seldom_repeats:
        return "free_text"
    if _is_other_output(field.heading, target.heading):
        return "sibling"
    if _is_copy(field, target) and _mirrors(field, target, is_classification):
        return "restates"
    if field.kind != "numbers" and field.distinct > limits.MAX_CATEGORIES:
        return "many_categories"
    return "counter" if _is_counter(field, is_classification) else None


def _is_named_id(field: Field) -> bool:
    if field.kind == "numbers" and not field.is_whole:
        return False
    words = words_in(field.heading)
    unique = field.distinct >= 0.95 * field.present.sum()
    if not field.heading:  # pandas and R save their index first, with no heading
        return field.index == 0 and all(field.table.headings[1:2]) and (unique or field.distinct > 20)
    if words[:1] == ["unnamed"] or (words and words[-1] in _ID_WORDS) or words[:1] == ["id"]:
        return unique or field.distinct > 20
    # Such names also suit measurements ("NO", "uric acid"), so the values must look like ids too.
    if not (unique and field.kind == "numbers" and _ROW_NUMBER_NAME.fullmatch(" ".join(words))):
        return False
    values = field.numbers[field.present]
    long_codes = values.min() >= 10**5 and len(f"{values.min():.0f}") == len(f"{values.max():.0f}")
    return long_codes or np.ptp(values) < 2 * len(values) or bool((np.diff(values) > 0).all())


def _is_counter(field: Field, is_classification: bool) -> bool:
    """Whether the column numbers the rows, whatever it is called."""
    values = field.numbers[field.present]
    if not field.is_whole or field.distinct < len(values):
        return False
    if not is_classification and values.min() > 1 and field.heading:
        return False  # such as years
    # Rows may have been shuffled, or some of them removed.
    slack = 3 if field.index == 0 and len(values) >= 30 and (np.diff(values) > 0).all() else 1.1
    return np.ptp(values) < slack * len(field.table.row_numbers)


def _is_other_output(heading: str, target: str) -> bool:
    """Whether the column is a second output, such as Y2 when the target is Y1."""
    first, second = _OUTPUT_NAME.fullmatch(heading), _OUTPUT_NAME.fullmatch(target)
    return bool(first and second and first[1] == second[1] and heading != target)


def _is_copy(field: Field, target: Field) -> bool:
    """Whether a column that mirrors the target was made from it, and is not simply a perfect predictor."""
    if set(words_in(field.heading)) & set(words_in(target.heading)):
        return True
    if (field.kind == "numbers") != (target.kind == "numbers"):  # names and their code numbers
        return True
    return bool((field.values == target.values)[field.present].all())


def _mirrors(field: Field, target: Field, is_classification: bool) -> bool:
    """Whether the column is the target under other names, or in other units."""
    values, targets = field.values[field.present], target.values[field.present]
    if len(values) < limits.MIN_ROWS or field.distinct < 2:
        return False
    if is_classification or field.kind != "numbers":
        return field.distinct == target.distinct == len(set(zip(values, targets, strict=True))) == len(set(targets))
    values, targets = values - values.mean(), targets - targets.mean()
    return abs(values @ targets) > (1 - 1e-6) * np.linalg.norm(values) * np.linalg.norm(targets) > 0

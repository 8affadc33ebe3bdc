"""The [data] table of a network file, as rows that are ready to train on."""

import numpy as np

from xlnn import limits
from xlnn.columns import Array, Column, Label, Note, Scaling
from xlnn.errors import XlnnError
from xlnn.language import SUBSCRIPTS, Words
from xlnn.nn.matrices import matrix
from xlnn.project import Dataset
from xlnn.project.schema import ColumnSpec, DataSpec

TEST_FRACTION = 0.2
LARGEST_ROW_NUMBER = 10**8  # Excel takes the sine of nothing much larger


def dataset(spec: DataSpec, seed: int) -> Dataset:
    inline, from_file, held = spec.X is not None or spec.Y is not None, spec.file is not None, bool(spec.inputs)
    if inline + from_file + held != 1:
        raise XlnnError(
            "[data] needs either X and Y, or a file and its target. With options: --data FILE --target COLUMN."
        )
    if not from_file:
        for key in ("target", "features", "sheet", "decimal", "test_fraction"):
            if getattr(spec, key) is not None:
                raise XlnnError(f"{key} applies to a data file only. Add --data FILE, or leave it out.")
    return _inline(spec) if inline else _from_file(spec, seed) if from_file else _held(spec)


def _inline(spec: DataSpec) -> Dataset:
    x, y = matrix(spec.X, "X"), matrix(spec.Y, "Y")
    if len(x) != len(y):
        raise XlnnError(f"X has {len(x)} rows and Y has {len(y)}. Give one row of each for every sample.")
    limits.require(len(x), limits.INLINE_ROWS, "rows of X", "Use a sample of them.")
    looks_like_classes = np.isin(y, (0, 1)).all() and (y.shape[1] == 1 or (y.sum(axis=1) == 1).all())
    classes: tuple[Label, ...] | None = None
    if spec.task == "classification" or (spec.task is None and looks_like_classes):
        classes = (0.0, 1.0) if y.shape[1] == 1 else tuple(map(float, range(1, y.shape[1] + 1)))
    inputs, targets = (
        [Column(f"{letter}{i}".translate(SUBSCRIPTS), values) for i, values in enumerate(given.T, 1)]
        for letter, given in (("x", x), ("y", y))
    )
    return Dataset(
        inputs, targets, classes, _train_rows(spec, len(x)), np.arange(1, len(x) + 1), inline=True, notes=_notes(spec)
    )


def _from_file(spec: DataSpec, seed: int) -> Dataset:
    from xlnn.data.selection import load

    table = load(spec.file, spec.target, spec.features, spec.task, spec.sheet, spec.encoding, spec.decimal)
    fraction = TEST_FRACTION if spec.test_fraction is None else spec.test_fraction
    order = _shuffled(table.target, seed)
    train = order[: max(2, len(order) - round(fraction * len(order)))]
    notes = table.notes + _notes(spec)
    return Dataset(table.inputs, [table.target], table.target.categories, train, table.row_numbers, notes=notes)


def _shuffled(target: Column, seed: int) -> Array:
    """The rows in a random order in which each class is evenly spread, so that any run of them is a fair sample."""
    order = np.random.default_rng([seed, 0]).permutation(len(target.values))
    return evenly_mixed(order, target.values[order]) if target.categories else order


def evenly_mixed(rows: Array, kinds: Array) -> Array:
    """The rows with those of each kind in their own order, and spread evenly among the others."""
    progress = np.empty(len(rows))
    for kind in set(kinds.tolist()):
        members = np.flatnonzero(kinds == kind)
        progress[members] = (np.arange(len(members)) + 0.5) / len(members)
    return rows[np.argsort(progress, kind="stable")]


def _held(spec: DataSpec) -> Dataset:
    inputs, targets = [_column(column) for column in spec.inputs], [_column(column) for column in spec.targets]
    count = len(inputs[0].values)
    if not targets or (len(targets) > 1 and (count or any(column.categories for column in targets))):
        raise XlnnError("[data] needs one [[data.targets]] beside its [[data.inputs]].")
    for column in inputs + targets:
        if len(column.values) != count:
            raise XlnnError(f"The column {column.name!r} has {len(column.values)} values, and the first has {count}.")
        if not count and not column.scaling:
            raise XlnnError(f"The column {column.name!r} has no values, so it needs a centre and a scale.")
    if any(value is None or value != value for value in targets[0].values):
        raise XlnnError(f"The target {targets[0].name!r} has a missing value. Fill it in.")
    numbers = spec.row_numbers or list(range(1, count + 1))
    if len(numbers) != count or any(abs(number) > 2**53 for number in numbers):
        raise XlnnError(f"data row_numbers must be {count} row numbers.")
    if len(set(numbers)) < count or any(abs(number) > LARGEST_ROW_NUMBER for number in numbers):
        numbers = list(range(1, count + 1))  # the workbook could not tell its rows apart by them
    train, row_numbers = _train_rows(spec, count), np.array(numbers, dtype=int)
    return Dataset(inputs, targets, targets[0].categories, train, row_numbers, notes=_notes(spec))


def _train_rows(spec: DataSpec, count: int) -> Array:
    train = spec.train_rows or list(range(1, count + 1))
    if len(set(train)) != len(train) or max(train, default=0) > count:
        raise XlnnError(f"data train_rows must be different positions from 1 to {count}.")
    return np.array(train, dtype=int) - 1


def _notes(spec: DataSpec) -> list[Note]:
    return [Note(*note) for note in spec.notes if _can_be_worded(Note(*note))]


def _can_be_worded(note: Note) -> bool:
    try:
        return note.key.startswith("data.") and bool(Words()(note.key, **note.fields))
    except (KeyError, ValueError):  # a note that this release no longer makes
        return False


def _column(spec: ColumnSpec) -> Column:
    allowed = set(spec.categories or ())
    for number, value in enumerate(spec.values, 1):
        if value != "" and not (value in allowed if allowed else isinstance(value, float) and abs(value) < 1e300):
            kind = "one of its categories" if allowed else "a finite number"
            raise XlnnError(f"The column {spec.name!r}: value {number} is {value!r}, which is not {kind}.")
    missing = None if allowed else np.nan
    values = np.array([missing if cell == "" else cell for cell in spec.values], dtype=object if allowed else float)
    column = Column(spec.name, values, tuple(spec.categories) if spec.categories else None)
    if spec.centre is None and spec.scale is None and spec.fill is None:
        return column
    centre, scale = spec.centre or 0.0, 1.0 if spec.scale is None else spec.scale
    fill = tuple(spec.fill or [centre] * column.width)
    if not scale or len(fill) != column.width or not np.isfinite([centre, scale, *fill]).all():
        raise XlnnError(
            f"The column {spec.name!r} needs a finite centre, a scale other than 0 and {column.width} fill."
        )
    return Column(column.name, values, column.categories, Scaling(centre, scale, fill))

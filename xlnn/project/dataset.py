"""The [data] table of a network file, as rows that are ready to train on."""

from dataclasses import replace
from math import prod
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from xlnn.columns import Array, Column, Note, Scaling
from xlnn.errors import XlnnError
from xlnn.language import Words
from xlnn.nn.encoding import NO_SPREAD
from xlnn.nn.shapes import FLAT, IMAGE, SampleShape, channels
from xlnn.project import Dataset
from xlnn.project.inline import inline_dataset, require_one_for_each_position
from xlnn.project.samples import inline_inputs, output_length, sample_shape
from xlnn.project.schema import ColumnSpec, DataSpec, Spec

if TYPE_CHECKING:
    from xlnn.data.selection import Strings

UNSCALED = Scaling(fill=(0.0,))
TEST_FRACTION = 0.2
LARGEST_ROW_NUMBER = 10**8  # Excel takes the sine of nothing much larger


def dataset(spec: Spec) -> Dataset:
    """The layers tell how the data is to be read: as tokens, or with a class for each position."""
    data, seed = spec.data, spec.training.seed or 0
    inline, from_file, held = data.X is not None or data.Y is not None, data.file is not None, bool(data.inputs)
    if inline + from_file + held != 1:
        raise XlnnError(
            "[data] needs either X and Y, or a file and its target. With options: --data FILE --target COLUMN."
        )
    if not from_file:
        for key in ("target", "features", "sheet", "decimal", *["test_fraction"] * held):
            if getattr(data, key) is not None:
                raise XlnnError(f"{key} applies to a data file only. Add --data FILE, or leave it out.")
    if inline:
        return _inline(spec, data.test_fraction)
    return _from_file(spec, seed) if from_file else _held(data)


def _inline(spec: Spec, test_fraction: float | None) -> Dataset:
    rows = inline_dataset(spec)
    train = _train_rows(spec.data, rows.count)
    if test_fraction is not None and not spec.data.train_rows:
        train = _training_share(_shuffled(Column("", rows.train), spec.training.seed or 0), test_fraction)
    return replace(rows, train=train, notes=_notes(spec.data))


def _from_file(spec: Spec, seed: int) -> Dataset:
    from xlnn.data.selection import load, load_strings

    data, takes_tokens = spec.data, spec.layers[0].takes_tokens
    fraction = TEST_FRACTION if data.test_fraction is None else data.test_fraction
    source, reading = data.file, (data.sheet, data.encoding)
    if takes_tokens and (strings := load_strings(source, data.target, data.features, *reading, data.decimal)):
        return _from_strings(spec, strings, fraction, seed)
    if isinstance(source, np.ndarray) and source.ndim > 2:
        data = msgspec.structs.replace(data, shape=list(sample_shape(data, source.shape[1:], "The data has")))
        source = source.reshape(len(source), -1)
    width = prod(data.shape) if data.shape else 0
    table = load(source, data.target, data.features, data.task, *reading, data.decimal, width)
    train = _training_share(_shuffled(table.target, seed), fraction)
    shape = sample_shape(data, (sum(column.width for column in table.inputs),), "The table gives")
    inputs = table.inputs
    if takes_tokens:
        inputs = [replace(column, scaling=Scaling(fill=(0.0,) * column.width)) for column in inputs]
    elif len(shape) > FLAT:
        inputs = _scaled_by_channel(inputs, shape, train)
    notes = table.notes + _notes(data)
    return Dataset(inputs, [table.target], table.target.categories, train, table.row_numbers, notes=notes, shape=shape)


def _from_strings(spec: Spec, strings: "Strings", test_fraction: float, seed: int) -> Dataset:
    from xlnn.data.read.cells import text_of

    data = DataSpec(X=strings.texts(strings.index), task=spec.data.task, alphabet=spec.data.alphabet)
    rows = inline_inputs(data, takes_tokens=True)
    if length := output_length(spec.layers, rows):
        require_one_for_each_position(list(map(text_of, strings.table.columns[strings.target.index])), length)
        data.Y = strings.texts(strings.target.index)
        rows = _inline(msgspec.structs.replace(spec, data=data), test_fraction)
        return replace(rows, notes=strings.notes + _notes(spec.data))
    table, kept = strings.with_one_target(data.task)
    return replace(
        rows,
        inputs=[Column(column.name, column.values[kept], scaling=UNSCALED) for column in rows.inputs],
        targets=[table.target],
        classes=table.target.categories,
        train=_training_share(_shuffled(table.target, seed), test_fraction),
        row_numbers=table.row_numbers,
        inline=False,
        notes=table.notes + _notes(spec.data),
    )


def _training_share(order: Array, test_fraction: float) -> Array:
    return order[: max(2, len(order) - round(test_fraction * len(order)))]


def _scaled_by_channel(columns: list[Column], shape: SampleShape, train: Array) -> list[Column]:
    """A kernel meets every position, so a channel has one centre and one scale for all of them."""
    numbers = np.arange(prod(shape)).reshape(shape)
    channel_of = (numbers // prod(shape[1:]) if len(shape) == IMAGE else numbers % shape[-1]).ravel()
    starts = np.cumsum([0, *(column.width for column in columns)])[:-1]
    scaled = list(columns)
    for channel in range(channels(shape)):
        own = [i for i in np.flatnonzero(channel_of[starts] == channel).tolist() if not columns[i].categories]
        values = np.array([columns[i].values[train] for i in own])
        known = values[~np.isnan(values)]
        centre, spread = (float(known.mean()), float(known.std())) if known.size else (0.0, 0.0)
        scaling = Scaling(centre, spread if spread > NO_SPREAD * abs(centre) else 1.0, (centre,))
        for i in own:
            scaled[i] = replace(columns[i], scaling=scaling)
    return [c if c.scaling else replace(c, scaling=Scaling(fill=(1 / c.width,) * c.width)) for c in scaled]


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
    shape = sample_shape(spec, (sum(column.width for column in inputs),), "[data] has")
    return Dataset(
        inputs,
        targets,
        targets[0].categories,
        train,
        row_numbers,
        notes=_notes(spec),
        shape=shape,
        alphabet=spec.alphabet or "",
    )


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

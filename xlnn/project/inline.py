"""X and Y as they are written: lists nested to any depth, arrays or strings."""

from collections.abc import Sequence
from dataclasses import replace
from math import prod
from typing import Any

import msgspec
import numpy as np

from xlnn import limits
from xlnn.columns import Array, Column, Label
from xlnn.errors import XlnnError
from xlnn.language import SUBSCRIPTS
from xlnn.nn.layer import Defaults, Layer
from xlnn.nn.matrices import array, axes_of, matrix
from xlnn.nn.shapes import FLAT, IMAGE, SEQUENCE, SampleShape, channels, times
from xlnn.nn.stages import arrange
from xlnn.project import Dataset
from xlnn.project.schema import DataSpec, Spec

UNNAMED = "?"  # a class that the network has and the strings do not


def strings_in(written: Any) -> list[str]:
    """Its strings, if it has one for each sample."""
    items = np.asarray(written).tolist() if hasattr(written, "__array__") and np.ndim(written) == 1 else written
    is_strings = isinstance(items, list | tuple) and all(isinstance(item, str) for item in items)
    return list(items) if is_strings else []


def inline_inputs(data: DataSpec, takes_tokens: bool) -> Dataset:
    """With no targets yet, and every row for training."""
    x, alphabet = _inputs(data, takes_tokens)
    limits.require(len(x), limits.INLINE_ROWS, "rows of X", "Use a sample of them.")
    shape = sample_shape(data, x.shape[1:], "X has")
    inputs = columns_of("x", x, shape)
    return Dataset(inputs, [], None, np.arange(len(x)), np.arange(1, len(x) + 1), True, shape=shape, alphabet=alphabet)


def inline_dataset(spec: Spec) -> Dataset:
    """The layers tell what Y means, where it could be read in two ways."""
    data, takes_tokens = spec.data, spec.layers[0].takes_tokens
    rows = inline_inputs(data, takes_tokens)
    if len(rows.shape) == FLAT and not takes_tokens and not data.classes:
        rows = _with_numbers(rows, data, _samples(data.Y, "Y"))
    else:
        rows = _with_targets(rows, spec)
    if len(rows.targets[0].values) != rows.count:
        count = len(rows.targets[0].values)
        raise XlnnError(f"X has {rows.count} rows and Y has {count}. Give one row of each for every sample.")
    return rows


def sample_shape(data: DataSpec, own: SampleShape, subject: str) -> SampleShape:
    if data.shape and prod(data.shape) != prod(own):
        raise XlnnError(
            f"{subject} {prod(own):,} inputs for each sample, but the shape {times(tuple(data.shape))} takes "
            f"{prod(data.shape):,}. Give --shape as channels,rows,columns or as positions,features."
        )
    if data.shape and len(own) > FLAT and not is_same_but_for_ones(own, data.shape):
        raise XlnnError(
            f"{subject} samples of {times(own)}, and folding them into {times(tuple(data.shape))} would mix their "
            "numbers up. Put their axes in that order, or leave out the shape."
        )
    return tuple(data.shape or own)


def is_same_but_for_ones(first: Sequence[int], second: Sequence[int]) -> bool:
    return [size for size in first if size > 1] == [size for size in second if size > 1]


def output_length(layers: Sequence[Layer], rows: Dataset) -> int:
    """The positions of the network's output, if that is a sequence, or else 0."""
    outputs = arrange(with_token_count(layers, rows), rows.shape, Defaults((1,)))[-1].outputs
    return outputs[0] if len(outputs) == SEQUENCE else 0


def require_one_for_each_position(targets: list[str], length: int) -> None:
    if 2 * sum(len(text) == length for text in targets) <= len(targets):
        example = next(text for text in targets if len(text) != length)
        raise XlnnError(
            f"The network gives an answer at each of {length} positions, but the targets are such as {example!r}. "
            'For one answer a sample, put a pool with size = "all" before the last layer.'
        )


def columns_of(letter: str, samples: Array, shape: SampleShape) -> list[Column]:
    """Named by their place in a sample, as x₂,₁ is the first feature at the second position."""
    places = (",".join(str(i + 1) for i in place) for place in np.ndindex(shape))
    columns = zip(places, samples.reshape(len(samples), -1).T, strict=True)
    return [Column(f"{letter}{place}".translate(SUBSCRIPTS), values) for place, values in columns]


def with_token_count(layers: Sequence[Layer], data: Dataset) -> list[Layer]:
    """Unless it says otherwise, a first layer that takes tokens knows those of the data."""
    first: Any = layers[0]
    if not first.takes_tokens or not data.count:
        return list(layers)
    for column in data.inputs:
        if column.categories:
            raise XlnnError(
                f"{column.name!r} holds labels, and an embedding takes whole numbers or one column of strings."
            )
    x = np.column_stack([column.values for column in data.inputs])
    count = _token_count(x, "X", _known_tokens(first), "the embedding has", data.alphabet)
    return [msgspec.structs.replace(first, tokens=count), *layers[1:]]


def _known_tokens(first: Any) -> int:
    return first.tokens or (len(matrix(first.W, "W of layer 1")) if first.W is not None else 0)


def _token_count(tokens: Array, what: str, known: int, owner: str, alphabet: str = "") -> int:
    """How many different tokens there may be: as many as are known, if any are."""
    if known and len(alphabet) > known:
        raise XlnnError(
            f"The strings have {len(alphabet)} different characters, but {owner} {known} tokens. Raise that."
        )
    is_token = (tokens >= 0) & (tokens % 1 == 0) & (tokens < (known or limits.UNITS))
    for row, column in np.argwhere(~is_token)[:1].tolist():
        raise XlnnError(
            f"{what}: row {row + 1}, column {column + 1} is {tokens[row, column]:g}, but must be a whole number from "
            f"0 to {(known or limits.UNITS) - 1:,}" + (f", as {owner} {known} tokens." if known else ".")
        )
    return known or len(alphabet) or int(tokens.max()) + 1


def _samples(written: Any, what: str) -> Array:
    if axes_of(written) > 1 + IMAGE:
        raise XlnnError(f"{what} is nested {axes_of(written)} deep. The most is [sample][channel][row][column].")
    return array(written, what) if axes_of(written) > 2 else matrix(written, what)


def _inputs(data: DataSpec, takes_tokens: bool) -> tuple[Array, str]:
    strings = strings_in(data.X)
    if strings and not takes_tokens:
        raise XlnnError(
            f'X holds text, such as {strings[0]!r}. Give numbers, or start with a layer of type = "embedding".'
        )
    if not strings:
        return _samples(data.X, "X"), _checked(data.alphabet or "") if takes_tokens else ""
    alphabet = _checked(data.alphabet or _alphabet_of(strings))
    return _tokens_of(strings, alphabet, "X"), alphabet


def _alphabet_of(strings: list[str]) -> str:
    return "".join(sorted(set("".join(strings))))


def _checked(alphabet: str) -> str:
    limits.require(len(alphabet), limits.ALPHABET, "different characters", "Give the tokens as numbers.")
    if len(set(alphabet)) < len(alphabet):
        raise XlnnError(f"The alphabet {alphabet!r} has a character twice. Give each once.")
    for letter in (
        letter for letter in alphabet if not " " <= letter <= "\ud7ff" and not "\ue000" <= letter <= "\ufffd"
    ):
        raise XlnnError(f"Spreadsheets do not all count {letter!r} as one character. Use another in its place.")
    return alphabet


def _tokens_of(strings: list[str], alphabet: Sequence[Label], what: str) -> Array:
    numbers = {letter: number for number, letter in reversed(list(enumerate(alphabet)))}
    limits.require(len(strings[0]), limits.STRING, f"characters in a string of {what}", "Give the tokens as numbers.")
    for row, text in enumerate(strings, 1):
        if len(text) != len(strings[0]) or not text:
            raise XlnnError(
                f"{what}: string {row}, {text!r}, has {len(text)} characters and the first has {len(strings[0])}. "
                "Pad them to one length, with a character such as _."
            )
        for letter in (letter for letter in text if letter not in numbers):
            raise XlnnError(f"{what}: string {row} has {letter!r}, which is not in the alphabet. Add it there.")
    return np.array([[numbers[letter] for letter in text] for text in strings], dtype=float)


def _with_numbers(rows: Dataset, data: DataSpec, y: Array) -> Dataset:
    """Y as it is given. Rows of 0s with a single 1 are classes."""
    shape, width = y.shape[1:], y.shape[-1]
    looks_like_classes = np.isin(y, (0, 1)).all() and (width == 1 or (y.sum(axis=-1) == 1).all())
    classes: tuple[Label, ...] | None = None
    if len(shape) < IMAGE and (data.task == "classification" or (data.task is None and looks_like_classes)):
        classes = (0.0, 1.0) if width == 1 else tuple(map(float, range(1, width + 1)))
    if data.classes and len(data.classes) != max(width, 2):
        raise XlnnError(f"[data] names {len(data.classes)} classes, but Y has {max(width, 2)}. Make them agree.")
    return replace(
        rows,
        targets=columns_of("y", y, shape),
        classes=tuple(data.classes) if data.classes else classes,
        target_shape=shape,
        is_labelled=bool(data.classes),
    )


def _with_targets(rows: Dataset, spec: Spec) -> Dataset:
    data, layers, strings = spec.data, with_token_count(spec.layers, rows), strings_in(spec.data.Y)
    y = np.zeros((0, 0)) if strings else _samples(data.Y, "Y")
    if y.ndim > 2:
        return _with_numbers(rows, data, y)
    last, wider = (arrange(layers, rows.shape, Defaults((width,)))[-1] for width in (1, 2))
    units = channels(last.outputs) if last.outputs == wider.outputs else 0  # 0 if it is left to the targets
    length = last.outputs[0] if len(last.outputs) == SEQUENCE else 0
    if strings and length:
        require_one_for_each_position(strings, length)
    if strings and length and (shared := _shared_alphabet(rows, spec, strings)):
        return inline_dataset(msgspec.structs.replace(spec, data=msgspec.structs.replace(data, alphabet=shared)))
    if strings:
        return _with_characters(rows, data, strings, units) if length else _with_labels(rows, data, strings, units)

    is_classifier = last.activation_name == "softmax" or bool(units > 1)
    if not units and last.activation_name != "sigmoid" and data.task != "regression":
        asks = data.task == "classification" or spec.training.loss == "cross_entropy"
        is_like_x = bool(length) and layers[0].takes_tokens and not (y % 1).any() and y.min() >= 0
        is_classifier = is_classifier or is_like_x or (asks and y.max() > 1)
    if is_classifier and len(last.outputs) < IMAGE and y.shape[1] == max(length, 1):
        count = max(2, _token_count(y, "Y", units or len(data.classes or ()), "the output layer has"))
        classes = tuple(data.classes or map(float, range(count)))
        return (
            _with_tokens(rows, y, classes)
            if length
            else _with_labels(rows, data, [classes[int(n)] for n in y[:, 0]], units, classes)
        )
    return _with_numbers(rows, data, y.reshape(-1, *last.outputs) if y.shape[1] == prod(last.outputs) else y)


def _shared_alphabet(rows: Dataset, spec: Spec, targets: list[str]) -> str:
    """Strings in Y bring their characters into the alphabet of X, unless that is settled or has no room for them."""
    shared = _alphabet_of([rows.alphabet, *targets])
    has_room = len(shared) <= (_known_tokens(spec.layers[0]) or len(shared))
    return shared if rows.alphabet not in ("", shared) and not spec.data.alphabet and has_room else ""


def _with_characters(rows: Dataset, data: DataSpec, strings: list[str], units: int) -> Dataset:
    own = _checked(_alphabet_of(strings))
    classes = tuple(data.classes or (rows.alphabet if set(own) <= set(rows.alphabet) and units != len(own) else own))
    return _with_tokens(rows, _tokens_of(strings, classes, "Y"), classes + (UNNAMED,) * (units - len(classes)))


def _with_tokens(rows: Dataset, y: Array, classes: tuple[Label, ...]) -> Dataset:
    if len(classes) < 2:
        raise XlnnError(f"Y holds only {classes[0]!r}, so there is nothing to learn. Give at least two classes.")
    targets, shape = columns_of("y", y, y.shape[1:]), (y.shape[1], len(classes))
    return replace(rows, targets=targets, classes=classes, target_shape=shape, is_labelled=True, token_targets=True)


def _with_labels(
    rows: Dataset, data: DataSpec, labels: Sequence[Label], units: int, known: Sequence[Label] = ()
) -> Dataset:
    """A class for each sample becomes a one-hot row or, for a single output, 0 or 1."""
    classes = list(known or data.classes or sorted(set(labels)))
    limits.require(
        len(classes), limits.UNITS, "classes in Y", 'For a string a sample, give the network output = "all".'
    )
    for label in set(labels) - set(classes):
        raise XlnnError(f"Y has {label!r}, which is not among the classes of [data]. Add it there.")
    y = np.eye(len(classes))[[classes.index(label) for label in labels]]
    return _with_numbers(
        rows, msgspec.structs.replace(data, classes=classes), y[:, 1:] if (units, len(classes)) == (1, 2) else y
    )

"""The shape of one sample, and how a batch of such samples lies in a matrix."""

from math import prod
from typing import Literal

from xlnn.expr.fold import Fold

SampleShape = tuple[int, ...]  # (features,), (positions, features) or (channels, rows, columns)
FLAT, SEQUENCE, IMAGE = 1, 2, 3  # its length

# By "sample", each one is in one piece, as a reader expects. By "position", a formula can fill one position of the
# whole batch, and the columns are the channels. In "rows", each sample is a row, as in a table.
Order = Literal["sample", "position", "rows"]

_AXES = {FLAT: ("feature",), SEQUENCE: ("position", "feature"), IMAGE: ("channel", "row", "column")}


def batch_fold(samples: int, shape: SampleShape, order: Order) -> Fold:
    axes, channel = _AXES[len(shape)], "channel" if len(shape) == IMAGE else "feature"
    places = tuple(axis for axis in axes if axis != channel)
    down, across = {
        "sample": (("sample", *places[:1]), (channel, *places[1:])),
        "position": ((*places, "sample"), (channel,)),
        "rows": (("sample",), axes),
    }[order]
    return Fold(("sample", *axes), (samples, *shape), down, across)


def channels(shape: SampleShape) -> int:
    """The features at each position of a sequence are its channels."""
    return shape[0] if len(shape) == IMAGE else shape[-1]


def extent(shape: SampleShape) -> tuple[int, ...]:
    """The sizes other than the channels."""
    return shape[1:] if len(shape) == IMAGE else shape[:-1]


def positions(shape: SampleShape) -> int:
    return prod(extent(shape))


def with_channels(count: int, sizes: tuple[int, ...]) -> SampleShape:
    return (count, *sizes) if len(sizes) == 2 else (*sizes, count)


def times(sizes: tuple[int, ...]) -> str:
    return " × ".join(map(str, sizes))


def in_words(shape: SampleShape) -> str:
    if len(shape) == FLAT:
        return f"{shape[0]} value{'s' * (shape[0] != 1)}"
    kind = "an image" if len(shape) == IMAGE else "a sequence"
    return f"{kind} of {times(shape)} ({' × '.join(f'{axis}s' for axis in _AXES[len(shape)])})"

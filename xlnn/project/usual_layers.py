"""The layers that a network has if nothing names any."""

from xlnn.nn.layer import Layer
from xlnn.nn.layers.conv import USUAL_SIZE, Conv
from xlnn.nn.layers.dense import Dense
from xlnn.nn.layers.embedding import Embedding
from xlnn.nn.layers.flatten import Flatten
from xlnn.nn.layers.lstm import Lstm
from xlnn.nn.layers.pools import MaxPool
from xlnn.nn.matrices import sizes_of
from xlnn.nn.shapes import IMAGE, SEQUENCE
from xlnn.project.samples import strings_in
from xlnn.project.schema import DataSpec

INLINE_HIDDEN, TABLE_HIDDEN, FILTERS = 4, 8, 6


def default_layers(data: DataSpec) -> list[Layer]:
    shape = data.shape or sizes_of(data.file if data.X is None else data.X)[1:]
    units = TABLE_HIDDEN if data.X is None else INLINE_HIDDEN
    if len(shape) == IMAGE:
        size = [min(USUAL_SIZE, side) for side in shape[1:]]
        window = [min(2, side - wide + 1) for side, wide in zip(shape[1:], size, strict=True)]
        return [Conv(filters=FILTERS, size=list(size)), MaxPool(size=list(window)), Flatten(), Dense()]
    if strings := strings_in(data.X):
        is_by_position = {*map(len, strings_in(data.Y))} == {len(strings[0])}
        return [Embedding(units=units), Lstm(units=units, output="all" if is_by_position else "last"), Dense()]
    if len(shape) == SEQUENCE:
        return [Lstm(units=units, output="all" if len(sizes_of(data.Y)) == 1 + SEQUENCE else "last"), Dense()]
    return [Dense(units=units), Dense()]

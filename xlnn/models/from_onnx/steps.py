"""What has been done to a sample so far, as a tree of steps. Nothing is folded yet, so two branches can be compared."""

from dataclasses import dataclass, field
from functools import cached_property
from math import prod
from typing import Any, Literal

import numpy as np
from msgspec import structs

from xlnn import limits
from xlnn.columns import Array
from xlnn.models.chain import OVER_A_ROW, Chain, check_size
from xlnn.models.scaling import per_channel
from xlnn.nn.activations import NEGATIVE_SLOPE
from xlnn.nn.layer import Layer
from xlnn.nn.layers.conv import Conv
from xlnn.nn.layers.dense import Dense
from xlnn.nn.shapes import IMAGE, SampleShape, channels

Kind = Literal["input", "add", "multiply", "divide", "activate", "layer", "residual"]
SCALING = ("add", "multiply", "divide")
MOST_STEPS = 2_000
MOST_CELLS = 40_000_000


@dataclass(frozen=True)
class Source:
    """The detail of a first step."""

    names: tuple[str, ...]  # of the graph's inputs that make up a sample, in order
    samples: int  # in the batch that the graph is read with
    stated_samples: int | None = None  # in the file, if those are too many to read it with


@dataclass(eq=False)
class Step:
    """Its `detail` is a Source, a number for each value, an activation with its slope, a Layer, or a branch's end."""

    kind: Kind
    detail: Any
    shape: SampleShape  # of its result
    parent: "Step | None" = None
    depth: int = 0
    children: list["Step"] = field(default_factory=list, repr=False)

    @property
    def width(self) -> int:
        return prod(self.shape)

    @cached_property
    def path(self) -> list["Step"]:
        """From the input to itself."""
        return [*(self.parent.path if self.parent else []), self]

    @property
    def source(self) -> Source:
        return self.path[0].detail

    @property
    def is_elementwise(self) -> bool:
        return self.kind in SCALING or (self.kind == "activate" and self.detail[0] not in OVER_A_ROW)

    @property
    def layer_type(self) -> str:
        return self.detail.type if self.kind == "layer" else ""

    def then(self, kind: Kind, detail: Any) -> "Step":
        """The same step taken twice is one object, so `is` tells whether two results are the same."""
        for child in self.children:
            if child.kind == kind and _same(child.detail, detail):
                return child
        limits.require(self.depth, MOST_STEPS, "operators one after another", "Use a smaller network.")
        shape = detail.output_shape(self.shape) if kind == "layer" else self.shape
        check_size(prod(shape))
        limits.require(self.source.samples * prod(shape), MOST_CELLS, "values in a layer", "Export a batch of 1.")
        self.children.append(child := Step(kind, detail, shape, self, self.depth + 1))
        assert child.path  # worked out now, so that a long path needs no deep recursion
        return child

    def activated(self, name: str, negative_slope: float = NEGATIVE_SLOPE) -> "Step":
        return self.then("activate", (name, negative_slope))

    def mixed(self, W: Array, b: Array | None = None) -> "Step":
        """A dense layer on the channels of each place, which for an image is a 1 × 1 convolution."""
        if len(self.shape) != IMAGE:
            return self.then("layer", Dense(units=W.shape[1], W=W, b=b))
        return self.then(
            "layer", Conv(W.shape[1], [1, 1], [1, 1], [[0, 0], [0, 0]], "linear", W=W.T[..., None, None], b=b)
        )

    def since(self, earlier: "Step") -> list["Step"]:
        return self.path[earlier.depth + 1 :]

    def shared_with(self, other: "Step") -> "Step | None":
        """The last step that both have taken."""
        pairs = reversed(list(zip(self.path, other.path, strict=False)))
        return next((mine for mine, theirs in pairs if mine is theirs), None)

    def folded(self) -> Chain:
        return _folded(Chain.start(*self.path[0].shape), self.path[1:])

    # A cell is one value of one sample, numbered through the whole batch. A place is a position or a pixel of one
    # sample, numbered likewise. A flat sample is one place.

    def all_cells(self) -> Array:
        return np.arange(self.source.samples * self.width).reshape(-1, *self.shape)

    def channel_of(self, cells: Array) -> Array:
        return cells // self._run % channels(self.shape)

    def place_of(self, cells: Array) -> Array:
        return cells // (self._run * channels(self.shape)) * self._run + cells % self._run

    def cells_at(self, places: Array) -> Array:
        """Of every channel, along the last axis."""
        count = channels(self.shape)
        return (places // self._run * count + np.arange(count)) * self._run + places % self._run

    @property
    def _run(self) -> int:
        """How many cells in a row belong to one channel."""
        return prod(self.shape[1:]) if len(self.shape) == IMAGE else 1


def linear_map(base: Step, end: Step) -> tuple[Array, Array] | None:
    """The matrix and the bias of steps that only scale and mix the channels of each place."""
    check_size(channels(base.shape) ** 2)
    W, b = np.eye(channels(base.shape)), np.zeros(channels(base.shape))
    for step in end.since(base):
        layer = step.detail
        if step.kind in SCALING and (values := per_channel(step.detail, step.shape)) is not None:
            scaling = getattr(Chain.start(len(b), is_branch=True), step.kind)(values)
            W, b = W * scaling.gain, b * scaling.gain + scaling.offset
        elif step.layer_type == "dense" or (step.layer_type == "conv" and _is_pointwise(layer)):
            matrix = layer.W if step.layer_type == "dense" else layer.W.reshape(layer.filters, -1).T
            W, b = W @ matrix, b @ matrix + (0 if layer.b is None else layer.b)
        else:
            return None
    return W, b


def _is_pointwise(conv: Any) -> bool:
    return {*conv.size, *conv.stride} == {1} and not np.any(conv.padding)


def _folded(chain: Chain, steps: list[Step]) -> Chain:
    for step in steps:
        if step.kind in SCALING:
            chain = getattr(chain, step.kind)(step.detail)
        elif step.kind == "activate":
            chain = chain.activate(*step.detail)
        elif step.kind == "layer":
            chain = chain.then(step.detail)
        else:
            assert step.parent
            chain = chain.residual(_folded(Chain.start(*step.shape, is_branch=True), step.detail.since(step.parent)))
    return chain


def _same(one: Any, other: Any) -> bool:
    if isinstance(one, Layer):
        return type(one) is type(other) and all(map(_same, structs.astuple(one), structs.astuple(other)))
    if isinstance(one, np.ndarray) or isinstance(other, np.ndarray):
        return type(one) is type(other) and np.array_equal(one, other, equal_nan=True)
    return bool(one == other)

"""What a kind of layer must say about itself. The kinds are in layers/, and docs/design.md has the recipe."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import msgspec
import numpy as np

from xlnn.expr.node import Array, Block, Expr, Shape

if TYPE_CHECKING:
    from xlnn.nn.stages import Stage
    from xlnn.nn.tape import Tape

SampleShape = tuple[int, ...]  # (4,) is four features. The last size is always that of a matrix's columns
Backward = Callable[[Expr], Expr]  # from ∂J/∂output to ∂J/∂input


@dataclass(frozen=True)
class Parameter:
    key: str  # its field in the layer's table
    shape: Shape
    caption: str  # the key of its text. With "_new" added, that of its update
    start: float | Callable[[np.random.Generator], Array]  # if the file does not give it
    is_weight: bool = False  # it has a row for each input, and decays. Any other of one row is written as a flat list
    trained: bool = True
    label: str = ""  # its layer's, which the network fills in

    @property
    def name(self) -> str:
        return f"{self.key}_{self.label}"

    def key_of(self, letter: str) -> str:
        """Of its gradient or an optimizer's state, by their letter: G goes with W, and G_b with b."""
        return letter if self.key == "W" else f"{letter}_{self.key}"

    def name_of(self, letter: str) -> str:
        return f"{self.key_of(letter)}_{self.label}"

    def symbol_of(self, letter: str) -> str:
        return f"{letter}_[{'' if self.key == 'W' else self.key.replace('_', '')}{self.label}]"


class Defaults(NamedTuple):
    """What a layer's place suggests, where its table is silent."""

    widths: tuple[int, ...] = ()  # that its output may have, the usual one first; empty if it is free
    probabilities: bool = False  # it is the output layer of a classifier


class Layer(
    msgspec.Struct,
    frozen=True,
    kw_only=True,
    forbid_unknown_fields=True,
    omit_defaults=True,
    tag_field="type",
    tag=False,
):
    """A subclass is also its table in the network file, with its tag as the `type`."""

    state: dict[str, Any] = {}  # the optimizer's, as `xlnn export` writes it

    @property
    def type(self) -> str:
        return str(self.__struct_config__.tag or "dense")

    @property
    def inner(self) -> Sequence[Layer]:
        """A layer that holds others has them in a field `layers`, and has no number of its own."""
        return getattr(self, "layers", ())

    def completed(self, stage: Stage, defaults: Defaults) -> Self:
        """With its defaults filled in. Raises an XlnnError that names the stage if a key cannot be used."""
        return self

    def output_shape(self, x: SampleShape) -> SampleShape:
        return x

    def parameters(self, x: SampleShape) -> list[Parameter]:
        return []

    def forward(self, x: Block, tape: Tape) -> tuple[Block, Backward]:
        """Shows its blocks on the tape, and ends with `tape.activate` or `tape.output`."""
        raise NotImplementedError

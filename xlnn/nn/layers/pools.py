"""Pooling: the largest or the average of each window, channel by channel, as PyTorch defines them.

The largest passes its whole gradient back to the cell that won, and a tie goes to the first in reading order.
The average gives each cell an equal share. Where windows overlap, a cell adds up what each sends it.
"""

from functools import reduce
from operator import mul
from typing import Any, ClassVar, Literal, Self

import numpy as np
from msgspec.structs import replace

from xlnn.expr.node import Block, Expr, lift
from xlnn.expr.primitives import added, average, equal, largest, where
from xlnn.expr.text import first_case
from xlnn.nn.layer import Backward, Defaults, Layer
from xlnn.nn.pooling import Pooling
from xlnn.nn.shapes import IMAGE, SEQUENCE, SampleShape, channels, extent, with_channels
from xlnn.nn.stages import Stage
from xlnn.nn.tape import Tape
from xlnn.nn.windows import Sizes, in_short, per_axis, places, require_fit


class Pool(Layer, frozen=True):
    size: Sizes | Literal["all"] = 2
    stride: Sizes | None = None

    @property
    def details(self) -> dict[str, str]:
        if not isinstance(self.size, list):
            return {"layers.whole_window": ""}
        return {"layers.window": "×".join(map(str, self.size)), "layers.stride": in_short(self.stride)}

    def completed(self, stage: Stage, defaults: Defaults) -> Self:
        stage.require(IMAGE, SEQUENCE)
        if self.size == "all":
            return replace(self, stride=None)
        size = per_axis(stage, "size", self.size)
        require_fit(stage, extent(stage.inputs), size, 'Use a smaller size, or size = "all".')
        return replace(self, size=size, stride=per_axis(stage, "stride", self.stride or size))

    def output_shape(self, x: SampleShape) -> SampleShape:
        return with_channels(channels(x), () if self.size == "all" else places(extent(x), self.size, self.stride))


class MaxPool(Pool, frozen=True, tag="max_pool"):
    notation: ClassVar[str] = "layers.max_pool_notation"

    def forward(self, x: Block, tape: Tape) -> tuple[Block, Backward]:
        pooling = Pooling(tape, self.size, self.stride)
        out, named = tape.output(pooling.reduced(np.max, largest, _largest_of, "max pool({0})"), "layers.largest")
        if not tape.training:
            return out.k, lambda grad: grad
        look: dict[str, Any] = {"unrounded": True, "keep": True, "caption": "layers.winner"}
        winner = tape.record.choices[out.k] = tape.show("winner", pooling.winners(out.k), "I", **look)
        if tape.may_be_quizzed:
            tape.mistake(winner, "layers.mistake_from_zero", winner.expr - 1)
            tape.mistake(out.k, "layers.mistake_average", pooling.reduced(np.mean, average, _average_of, ""))

        def backward(grad: Expr) -> Expr:
            g_out = named(grad)
            g_in = tape.to_input(pooling.sent_back(_if_it_won, "{1} at the cells that {0} names", winner, g_out))
            if tape.may_be_quizzed:
                tape.mistake(g_in, "layers.mistake_every_cell", pooling.sent_back(lambda place, g: g, "", g_out))
                tape.mistake(g_in, "layers.mistake_every_cell", pooling.shared_out(g_out))
            return g_in

        if not tape.is_compact:
            marks = pooling.sent_back(lambda place, won: _if_it_won(place, won, lift(1)), "", winner)
            look = {"caption": "layers.won", "unrounded": True, "zero_is_off": True}
            tape.record.marks[x] = tape.helper("won", marks, f"won_[{tape.stage.label}]", tape.input_fold, **look)
            tape.record.asides.append(tape.record.marks[x])
        return out.k, backward


class AveragePool(Pool, frozen=True, tag="average_pool"):
    def forward(self, x: Block, tape: Tape) -> tuple[Block, Backward]:
        pooling = Pooling(tape, self.size, self.stride)
        out, named = tape.output(pooling.reduced(np.mean, average, _average_of, "average pool({0})"), "layers.averages")

        def backward(grad: Expr) -> Expr:
            g_out = named(grad)
            g_in = tape.to_input(pooling.shared_out(g_out))
            if tape.may_be_quizzed:
                tape.mistake(g_in, "layers.mistake_unshared", pooling.sent_back(lambda place, g: g, "", g_out))
            return g_in

        return out.k, backward


def _if_it_won(place: Expr, winner: Expr, value: Expr) -> Expr:
    return where(equal(winner, place), value, 0)


def _average_of(*cells: Expr) -> Expr:
    return added(cells) / len(cells)


def _largest_of(*cells: Expr) -> Expr:
    """MAX would make one number of whole arrays."""
    beats = [reduce(mul, (cell >= later for later in cells[i + 1 :])) for i, cell in enumerate(cells[:-1])]
    return first_case(zip(beats, cells, strict=False), cells[-1])

"""Adds a row of its own to each position of a sequence. For each sample's x of T × n, and W of T × n:

H = x + W      G = the sum of ∂J/∂H over the samples

With `fixed`, W holds the sinusoids of Vaswani and others (2017), and is not trained.
"""

from typing import Any, ClassVar, Self

import numpy as np

from xlnn.expr.node import Array, Block, Expr
from xlnn.expr.pieces import Read, gathered
from xlnn.expr.primitives import spelled
from xlnn.nn.layer import Backward, Defaults, Layer, Parameter
from xlnn.nn.shapes import SEQUENCE, SampleShape
from xlnn.nn.stages import POSITIONS, Stage
from xlnn.nn.tape import Tape

LONGEST_WAVE = 10_000


class Position(Layer, frozen=True, tag="position"):
    fixed: bool = False
    W: Any = None

    keeps_samples_whole: ClassVar[bool] = True

    def completed(self, stage: Stage, defaults: Defaults) -> Self:
        stage.require(SEQUENCE)
        return self

    def parameters(self, x: SampleShape) -> list[Parameter]:
        shape = (x[0], x[1])
        own: dict[str, Any] = {
            "axes": (POSITIONS, None),
            "layout": "a row for each position and a column for each feature",
        }
        if self.fixed:
            return [Parameter("W", shape, "layers.waves", _waves(*shape), True, False, is_setting=True, **own)]
        return [Parameter("W", shape, "layers.positions", lambda random: random.normal(size=shape), True, **own)]

    def forward(self, x: Block, tape: Tape) -> tuple[Block, Backward]:
        w, cells = tape.parameters["W"], np.arange(x.size).reshape(x.shape)
        reads = [Read(x, cells), Read(w, cells % w.size)]
        moved = gathered(Expr.__add__, "{0} + {1}", reads) if tape.samples > 1 else x + w
        out, named = tape.output(moved, "layers.positioned")

        def backward(grad: Expr) -> Expr:
            g_out, length = named(grad), w.shape[0]
            if not self.fixed:
                summed = tape.sum("G", [g_out[top : top + length, :] for top in range(0, x.shape[0], length)])
                tape.gradient("W", spelled(summed, "Σ_[n] {1}" if tape.samples > 1 else "{1}", g_out))
            return g_out

        return out.k, backward


def _waves(length: int, width: int) -> Array:
    """Sines in the even columns, counted from 0, and cosines of the same angles in the odd ones."""
    column = np.arange(width)
    angles = np.arange(length)[:, None] / LONGEST_WAVE ** (column // 2 * 2 / width)
    return np.where(column % 2, np.cos(angles), np.sin(angles))

"""Lays each sample out in one row: an image by channel, row and column, and a sequence by position and feature."""

from math import prod
from typing import ClassVar

import numpy as np

from xlnn.expr.node import Block, Expr
from xlnn.expr.pieces import picked
from xlnn.nn.layer import Backward, Layer
from xlnn.nn.shapes import IMAGE, SampleShape
from xlnn.nn.tape import Tape


class Flatten(Layer, frozen=True, tag="flatten"):
    notation: ClassVar[str] = "layers.flatten_notation"

    def output_shape(self, x: SampleShape) -> SampleShape:
        return (prod(x),)

    def forward(self, x: Block, tape: Tape) -> tuple[Block, Backward]:
        fold = tape.input_fold
        out, named = tape.output(picked(x, fold.cells.reshape(tape.samples, -1), "flatten({0})"), "layers.flattened")
        if len(tape.stage.inputs) == IMAGE:
            by_pixel = np.moveaxis(fold.cells, 1, -1).reshape(tape.samples, -1)
            tape.mistake(out.k, "layers.mistake_flatten", picked(x, by_pixel))

        def backward(grad: Expr) -> Expr:
            return tape.to_input(picked(named(grad), fold.matrix(np.arange(x.size)), "unflatten({0})"))

        return out.k, backward

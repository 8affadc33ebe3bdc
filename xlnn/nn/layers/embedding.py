"""A table with a row for each token. For X of N × T tokens and W of tokens × units:

H = the rows of W that X names      G = one-hot(X)ᵀ·∂J/∂H, so a token that comes twice gets both gradients
"""

from typing import Annotated, Any, ClassVar, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from xlnn.errors import XlnnError
from xlnn.expr.evaluate import Values
from xlnn.expr.node import Array, Block, Expr, Piece, lift
from xlnn.expr.pieces import in_pieces, moving
from xlnn.expr.primitives import index_rows
from xlnn.nn.layer import Backward, Defaults, Layer, Parameter
from xlnn.nn.matrices import matrix
from xlnn.nn.shapes import FLAT, SampleShape
from xlnn.nn.stages import TOKENS, Stage
from xlnn.nn.tape import Tape
from xlnn.nn.tokens import one_hot, token_column, token_labels


class Embedding(Layer, frozen=True, tag="embedding"):
    tokens: Annotated[int, Meta(ge=1)] | None = None
    units: Annotated[int, Meta(ge=1)] | None = None
    W: Any = None

    takes_tokens: ClassVar[bool] = True
    notation: ClassVar[str] = "layers.embedding_notation"

    def completed(self, stage: Stage, defaults: Defaults) -> Self:
        if stage.label != "1" or len(stage.inputs) != FLAT:
            fix = "Put it first, and give X as a row of whole numbers or a string for each sample."
            raise stage.misfit("but takes the tokens of X, one for each position", fix)
        given = matrix(self.W, f"W of {stage}").shape if self.W is not None else (0, 0)
        tokens, units = self.tokens or given[0], self.units or given[1] or next(iter(defaults.widths), 0)
        if not (tokens and units):
            raise XlnnError(f"{str(stage).capitalize()} needs {'units' if tokens else 'tokens'} or W.")
        return replace(self, tokens=tokens, units=units)

    def output_shape(self, x: SampleShape) -> SampleShape:
        return (x[0], self.units or 0)

    def parameters(self, x: SampleShape) -> list[Parameter]:
        shape = (self.tokens or 0, self.units or 0)
        own: dict[str, Any] = {"axes": (TOKENS, None), "layout": "a row for each token and a column for each unit"}
        return [Parameter("W", shape, "layers.table", lambda random: random.normal(size=shape), True, **own)]

    def forward(self, x: Block, tape: Tape) -> tuple[Block, Backward]:
        w = tape.parameters["W"]
        if not tape.is_compact:
            tape.record.tokens = token_labels(x, tape.record.network.alphabet)
        tokens = token_column(tape, "tokens", x)
        out, named = tape.output(_rows_of(w, tokens), "layers.looked_up")

        def backward(grad: Expr) -> Expr:
            g_out = named(grad)
            tape.gradient("W", one_hot(tape, "one_hot", tokens, w.shape[0], TOKENS).T @ g_out)
            return lift(0)  # a token cannot move

        return out.k, backward


def _rows_of(table: Block, tokens: Block) -> Expr:
    """INDEX takes no array of rows, so there is a formula for each."""
    rows = np.arange(tokens.size)

    def pieces(w: Expr, column: Expr) -> list[Piece]:
        return [Piece(rows, 0, index_rows(w, moving(column, rows, 0, (1, 1)) + 1))]

    def compute(w: Array, column: Array) -> Array:
        return Values()[index_rows(lift(w), lift(column + 1))]

    return in_pieces((tokens.size, table.shape[1]), compute, pieces, "{0:^}[{1}]", table, tokens)

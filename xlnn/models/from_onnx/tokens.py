"""An embedding: a Gather from a table, at rows that the input names."""

from contextlib import suppress

import numpy as np

from xlnn.models.from_onnx import layout, terms
from xlnn.models.from_onnx.steps import Step
from xlnn.models.from_onnx.tensors import Node, Signal, Term
from xlnn.nn.layers.embedding import Embedding
from xlnn.nn.shapes import FLAT


def embedding(node: Node) -> Signal:
    table, tokens = node.weights(0), node.inputs[1]
    if table.ndim != 2 or node.attributes["axis"] not in (0, -2):
        raise node.refusal("is not a look-up of rows in a table")
    if not isinstance(tokens, Signal | Term) or not (start := _input_of(tokens, len(table))):
        raise node.refusal(
            "looks up rows that are computed or masked", "Give it the input as it is, with no mask_zero."
        )
    order = layout.sample_order(start, tokens.cells)
    if order is None or not layout.is_permutation(order, start.width):
        raise node.refusal("looks up only some of the inputs, and an embedding must take them all")
    step = start.then("layer", Embedding(tokens=len(table), units=table.shape[1], W=table))
    return Signal(step, step.cells_at(tokens.cells[..., None]))


def _input_of(tokens: Signal | Term, count: int) -> Step | None:
    """The input, if every token comes through unchanged. Keras casts them, and wraps negative ones round."""
    step = tokens.step if isinstance(tokens, Signal) else tokens.base if tokens.is_pointwise else None
    if step and len(step.path[0].shape) == FLAT:
        with suppress(terms.Opaque):
            every = np.arange(count, dtype=float)
            if np.array_equal(terms.PointTrial(step.path[0], every)[tokens], every):
                return step.path[0]
    return None

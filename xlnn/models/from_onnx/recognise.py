"""Recognises an activation or a layer norm that an exporter wrote as plain arithmetic.

Each exporter and opset spells these its own way. So a term is judged by the values it gives, not by its operators.
"""

from contextlib import suppress

import numpy as np

from xlnn.columns import Array
from xlnn.models.from_onnx import layout, terms, written_out
from xlnn.models.from_onnx.steps import Step
from xlnn.models.from_onnx.tensors import Node, Signal, Term, as_typed
from xlnn.nn.activations import NEGATIVE_SLOPE
from xlnn.nn.layers.layer_norm import LayerNorm
from xlnn.nn.shapes import IMAGE
from xlnn.reference.activations import ACTIVATIONS

CANDIDATES = ("relu", "leaky_relu", "sigmoid", "tanh", "softplus", "gelu", "gelu_tanh", "silu", "elu")
_FAR = np.geomspace(30, 1e12, 40)
POINTS = np.concatenate([[-1], np.linspace(-30, 30, 1801), _FAR, -_FAR])
# Above the rounding of constants such as √2 to float32, and far below the 5e-4 between the two kinds of GELU.
TOLERANCE = 3e-6
LONGEST = 40  # operators in an activation or a norm


def recognised(node: Node, term: Term) -> Signal | Term:
    with suppress(terms.Opaque):
        if term.base and term.is_pointwise and term.age < LONGEST:
            return _activation(term, term.base) or term
        if term.base and term.has_mean and term.age < LONGEST:
            return _layer_norm(node, term, term.base) or term
        return written_out.last_state(term) or term
    return term


def _activation(term: Term, base: Step) -> Signal | None:
    values = terms.PointTrial(base, POINTS)[term].astype(float)
    for name in CANDIDATES:
        slope = as_typed(-values[0]) if name == "leaky_relu" else NEGATIVE_SLOPE
        expected = ACTIVATIONS[name][0](POINTS, slope)
        if np.allclose(values, expected, TOLERANCE, TOLERANCE):
            return Signal(base.activated(name, slope), term.cells)
        if name.startswith("gelu") and np.allclose(values / 2, expected, TOLERANCE, TOLERANCE):  # its ½ comes last
            return Signal(base.activated(name).then("multiply", np.full(base.width, 2.0)), term.cells)
    return None


def _layer_norm(node: Node, term: Term, base: Step) -> Signal | None:
    parts = terms.parts(term)
    groups = next(part.groups for part in parts if part.groups is not None)
    if node.operator not in ("Div", "Mul", "Add", "Sub") or term.cells.size != groups.size:
        return None
    rows = layout.rows_of(base, groups)
    if not (rows and rows.has_every_channel) or len(rows.step.shape) == IMAGE:
        return None
    added = [value for part in parts if part.operator == "Add" for value in part.operands]
    for epsilon in (float(value.flat[0]) for value in added if isinstance(value, np.ndarray) and value.size == 1):
        if epsilon > 0 and (fitted := _gain_and_shift(term, base, rows.step.shape[-1], epsilon)):
            layer = LayerNorm(epsilon=as_typed(epsilon), gain=fitted[0], shift=fitted[1])
            return Signal(rows.step.then("layer", layer), term.cells)
    return None


def _gain_and_shift(term: Term, base: Step, width: int, epsilon: float) -> tuple[Array, Array] | None:
    """Those that make the term a layer norm of each run of `width` values. None if there are none."""
    random, cells = np.random.default_rng(0), term.cells.ravel()
    if np.ptp(np.bincount(cells % width, minlength=width)) or cells.max() >= base.source.samples * base.width:
        return None
    by_channel = np.argsort(cells % width, kind="stable")
    normed, found = [], []
    for size in (1, 3, 100, epsilon**0.5, epsilon**0.5 / 3):
        x = random.normal(size, size, (base.source.samples, base.width)).reshape(-1, width)
        plain = (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + epsilon)
        values = terms.Trial(base, x.reshape(-1, base.width))[term]
        normed.append(plain.ravel()[cells][by_channel].reshape(width, -1))
        found.append(values.ravel()[by_channel].reshape(width, -1))
    x, y = np.hstack(normed), np.hstack(found)
    gain = ((x - x.mean(axis=1, keepdims=True)) * y).mean(axis=1) / x.var(axis=1)
    shift = y.mean(axis=1) - gain * x.mean(axis=1)
    if not np.allclose(y, gain[:, None] * x + shift[:, None], 0, 1e-9 * abs(y).max()):
        return None
    return gain.round(12), shift.round(12) + 0.0  # so a plain norm has ones and zeros

"""Activations, each with its slope.

Every spelling stays finite however large Z is. MAX would collapse a range to one number, so an activation that
uses it has a second spelling for arrays.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from xlnn.expr.node import Expr, Primitive
from xlnn.expr.primitives import equal, exp, log, row_sums, spelled, square, where

NEGATIVE_SLOPE = 0.01  # of leaky_relu, as in PyTorch


class Sums(NamedTuple):
    """What an activation is applied to."""

    z: Expr
    z_max: Expr  # the largest entry of each row of z
    negative_slope: float
    slope_at_zero: float


@dataclass(frozen=True)
class Activation:
    title: str
    value: Callable[[Sums], Expr]
    slope: Callable[[Sums, Expr], Expr] | None = None  # from the value too; None if it mixes a row's units
    kinked: bool = False  # the slope jumps at 0
    switches_off: bool = False  # value and slope are 0 below 0
    gain: float = 1.0  # on the range of random starting weights


_relu = Primitive(lambda z: np.maximum(z, 0.0), "{0:^}*({0:+}>0)", "max({0}, 0)", cell="MAX({0},0)")
_tanh = Primitive(np.tanh, "TANH({0})", "tanh({0})")
_sigmoid = Primitive(
    lambda z: 1 / (1 + np.exp(-np.maximum(z, -700.0))),
    "(1+TANH({0:*}/2))/2",
    "sigmoid({0})",
    cell="1/(1+EXP(-MAX({0},-700)))",
)
softplus = Primitive(
    lambda z: np.logaddexp(z, 0.0),
    "{0:^}*({0:+}>0)+LN(1+EXP(-ABS({0})))",
    "ln(1 + exp({0}))",
    cell="MAX({0},0)+LN(1+EXP(-ABS({0})))",
)
_identity = Primitive(lambda z: z, "{0}", "{0}")
_one = Primitive(np.ones_like, "1", "1")
_at_least_zero = Primitive(lambda z: (z >= 0).astype(float), "({0:+}>=0)", "[{0} ≥ 0]", cell="IF({0:+}>=0,1,0)")
_above_zero = Primitive(lambda z: (z > 0).astype(float), "({0:+}>0)", "[{0} > 0]", cell="IF({0:+}>0,1,0)")


def _step(sums: Sums) -> Expr:
    if sums.slope_at_zero in (0, 1):
        return (_at_least_zero if sums.slope_at_zero else _above_zero)(sums.z)
    return _above_zero(sums.z) + sums.slope_at_zero * equal(sums.z, 0)


def _leaky(sums: Sums) -> Expr:
    value = where(sums.z > 0, sums.z, sums.negative_slope * sums.z)
    return spelled(value, f"{{1}} if {{1}} > 0, else {sums.negative_slope:g}·{{1}}", sums.z)


def _softmax(sums: Sums) -> Expr:
    powers = exp(sums.z - sums.z_max)
    return spelled(powers / row_sums(powers), "softmax({1})", sums.z)


def log_softmax(sums: Sums) -> Expr:
    return spelled(sums.z - sums.z_max - log(row_sums(exp(sums.z - sums.z_max))), "ln softmax({1})", sums.z)


ACTIVATIONS = {
    "relu": Activation("ReLU", lambda sums: _relu(sums.z), lambda sums, k: _step(sums), kinked=True, switches_off=True),
    "leaky_relu": Activation(
        "leaky ReLU", _leaky, lambda sums, k: sums.negative_slope + (1 - sums.negative_slope) * _step(sums), kinked=True
    ),
    "sigmoid": Activation("sigmoid", lambda sums: _sigmoid(sums.z), lambda sums, k: k * (1 - k)),
    "tanh": Activation("tanh", lambda sums: _tanh(sums.z), lambda sums, k: 1 - square(k), gain=5 / 3),
    "softplus": Activation("softplus", lambda sums: softplus(sums.z), lambda sums, k: _sigmoid(sums.z)),
    "linear": Activation("linear", lambda sums: _identity(sums.z), lambda sums, k: _one(sums.z)),
    "softmax": Activation("softmax", _softmax),
    "log_softmax": Activation("log softmax", log_softmax),  # converted models only
}

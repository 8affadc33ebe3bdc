"""Losses summed over the samples, each with its gradient at the output layer's weighted sums."""

from collections.abc import Callable
from dataclasses import dataclass

from xlnn.expr.node import Expr
from xlnn.expr.primitives import equal, half_squares, log, row_sums, spelled, total
from xlnn.nn.activations import log_softmax, softplus
from xlnn.nn.layers import Pass
from xlnn.nn.scope import Scope


@dataclass(frozen=True)
class Loss:
    value: Callable[[Pass, Expr], Expr]
    gradient: Callable[[Scope, Pass, Expr, bool], Expr]
    needs: tuple[str, ...] = ()  # the output activations that it works with, if not all


def _squared_error_gradient(name: Scope, last: Pass, y: Expr, one_hot: bool) -> Expr:
    error = last.k - y
    if last.k is last.z:
        return error
    if last.layer.activation.slope:
        return error * last.name_slope(name)
    return last.k * (error - row_sums(error * last.k, last.z))


def _cross_entropy(last: Pass, y: Expr) -> Expr:
    """Worked from Z, because an output that has rounded to 0 has no logarithm."""
    if last.layer.shape.activation == "softmax":
        return spelled(0 - total(y * log_softmax(last.at)), "−Σ {1} ∘ ln {2}", y, last.k, printed=_surprise)
    return spelled(
        total(softplus(last.z) - y * last.z),
        "−Σ [{1} ln {2} + (1 − {1}) ln(1 − {2})]",
        y,
        last.k,
        printed=lambda y, o: _surprise(y, o) + _surprise(1 - y, 1 - o),
    )


def _surprise(y: Expr, o: Expr) -> Expr:
    """−Σ Y ∘ ln O. Where Y is 0, no logarithm is needed."""
    return 0 - total(y * log(o + equal(y, 0)))


def _cross_entropy_gradient(name: Scope, last: Pass, y: Expr, one_hot: bool) -> Expr:
    if one_hot or last.layer.shape.activation == "sigmoid":
        return last.k - y
    return last.k * row_sums(y) - y  # O − Y is the gradient only while each row of Y sums to 1


LOSSES = {
    "squared_error": Loss(lambda last, y: half_squares(last.k - y), _squared_error_gradient),
    "cross_entropy": Loss(_cross_entropy, _cross_entropy_gradient, needs=("softmax", "sigmoid")),
}

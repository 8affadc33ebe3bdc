"""Losses summed over the samples, each with its gradient at the output layer's weighted sums."""

from collections.abc import Callable
from dataclasses import dataclass

from xlnn.expr.node import Expr
from xlnn.expr.primitives import equal, half_squares, log, row_sums, spelled, total
from xlnn.nn.activations import log_softmax, softplus
from xlnn.nn.record import LayerOutput


@dataclass(frozen=True)
class Loss:
    value: Callable[[LayerOutput, Expr], Expr]  # from the output and Y
    gradient: Callable[[LayerOutput, Expr, bool], Expr]  # also from whether each row of Y is known to sum to 1
    needs: tuple[str, ...] = ()  # the output activations that it works with, if not all


def _at_the_sums(last: LayerOutput, grad: Expr) -> Expr:
    """From ∂J/∂O to ∂J/∂Z, through the output's activation."""
    if last.k is last.z:
        return grad
    if last.stage.activation.slope:
        return grad * last.tape.slope(last)
    return last.k * (grad - row_sums(grad * last.k))


def _cross_entropy(last: LayerOutput, y: Expr) -> Expr:
    """Worked from Z, because an output that has rounded to 0 has no logarithm."""
    if last.stage.activation_name == "softmax":
        return spelled(0 - total(y * log_softmax(last.sums)), "−Σ {1} ∘ ln {2}", y, last.k, printed=_surprise)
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


def _cross_entropy_gradient(last: LayerOutput, y: Expr, one_hot: bool) -> Expr:
    if one_hot or last.stage.activation_name == "sigmoid":
        return last.k - y
    return last.k * row_sums(y) - y  # O − Y is the gradient only while each row of Y sums to 1


LOSSES = {
    "squared_error": Loss(lambda last, y: half_squares(last.k - y), lambda last, y, _: _at_the_sums(last, last.k - y)),
    "cross_entropy": Loss(_cross_entropy, _cross_entropy_gradient, needs=("softmax", "sigmoid")),
}

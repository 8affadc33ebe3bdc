"""A fitted dense network, whichever library trained it."""

from dataclasses import dataclass

from xlnn.columns import Array, Label


@dataclass(frozen=True)
class Dense:
    """activation(x·W + b), with W as inputs × units."""

    W: Array
    b: Array | None
    activation: str  # relu, leaky_relu, sigmoid, tanh, softplus, linear; last layer only: softmax, log_softmax
    negative_slope: float = 0.01


@dataclass(frozen=True)
class Model:
    """The layers see (x − centre) / scale, and the prediction is output × output_scale + output_centre.

    With `classes`, the prediction is the class of the largest output; a single output is the probability of classes[1].
    """

    layers: list[Dense]
    centre: Array
    scale: Array
    input_names: list[str] | None
    classes: list[Label] | None
    output_centre: Array
    output_scale: Array
    source: str

"""A function for each type of layer, under that name. It returns the output, and the rule for the way back.

Its `label` is the layer's number, as in W_2. Its `tag` is the same, or "out" in the last layer, as in Z_out.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Backward = Callable[[Array], Array]


class Observer(Protocol):
    def __call__(self, name: str, value: Array, /, *, has_kink: bool = False) -> Array:
        """Returns the value to go on with. `has_kink` says that it is about to be compared with 0."""


def _sigmoid(z: Array) -> Array:
    return np.exp(-np.logaddexp(0, -z))


def log_softmax(z: Array) -> Array:
    shifted = z - z.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


# value(z, negative slope), and slope(z, value, negative slope, the slope of ReLU at 0)
ACTIVATIONS: dict[str, tuple[Callable[..., Array], Callable[..., Array] | None]] = {
    "relu": (lambda z, a: np.maximum(z, 0), lambda z, k, a, at_0: np.heaviside(z, at_0)),
    "leaky_relu": (lambda z, a: np.where(z > 0, z, a * z), lambda z, k, a, at_0: a + (1 - a) * np.heaviside(z, at_0)),
    "sigmoid": (lambda z, a: _sigmoid(z), lambda z, k, a, at_0: k * (1 - k)),
    "tanh": (lambda z, a: np.tanh(z), lambda z, k, a, at_0: 1 - k**2),
    "softplus": (lambda z, a: np.logaddexp(0, z), lambda z, k, a, at_0: _sigmoid(z)),
    "linear": (lambda z, a: z, lambda z, k, a, at_0: np.ones_like(z)),
    "softmax": (lambda z, a: np.exp(log_softmax(z)), None),
    "log_softmax": (lambda z, a: log_softmax(z), None),
}


def suffix_of(parameter: str) -> str:
    """What follows the letter of its gradient or its state: G_1 goes with W_1, and G_b_1 with b_1."""
    return parameter.removeprefix("W_") if parameter.count("_") == 1 else parameter


@dataclass
class Walk:
    """One way through the layers, and what it gathers."""

    network: Any
    given: Mapping[str, Array]
    observe: Observer
    numbers: Iterator[int] = field(default_factory=lambda: count(1))
    holders: Iterator[int] = field(default_factory=lambda: count(1))
    weights: list[Array] = field(default_factory=list)  # those that decay
    gradients: dict[str, Array] = field(default_factory=dict)  # by their parameters' names
    sums: Array = field(init=False)  # of the output layer, before its activation
    output_slope: Callable[[], Array] = field(init=False)

    def through(self, layers: Sequence[Any], x: Array, to_the_end: bool = False) -> tuple[Array, Backward]:
        rules = []
        for position, layer in enumerate(layers, 1):
            label = f"r{next(self.holders)}" if layer.inner else str(next(self.numbers))
            tag = "out" if to_the_end and position == len(layers) else label
            x, rule = globals()[layer.type](layer, x, self, label, tag)
            rules.append(rule)

        def backward(grad: Array) -> Array:
            for rule in reversed(rules):
                grad = rule(grad)
            return grad

        return x, backward

    def output(self, k: Array, tag: str) -> tuple[Array, Backward]:
        """For a layer with no activation."""
        self.sums, self.output_slope = self.observe("Output" if tag == "out" else f"K_{tag}", k), lambda: np.ones(1)
        return self.sums, lambda grad: grad if tag == "out" else self.observe(f"G_K_{tag}", grad)

    def activate(self, layer: Any, z: Array, tag: str) -> tuple[Array, Backward]:
        """The last layer's rule is handed ∂J/∂Z, as the loss has been through its activation already."""
        if tag == "out" and layer.activation == "linear":
            return self.output(z, tag)
        value, derivative = ACTIVATIONS[layer.activation]
        leak = getattr(layer, "negative_slope", 0.01)
        z = self.observe(f"Z_{tag}", z, has_kink=True)
        if not derivative:
            self.observe("Z_max", z.max(axis=-1, keepdims=True))
        k = self.observe("Output" if tag == "out" else f"K_{tag}", value(z, leak))

        def slope() -> Array:
            assert derivative
            slopes = derivative(z, k, leak, self.network.relu_slope_at_zero)
            return self.observe(f"sigma_prime_{tag}", slopes)

        self.sums, self.output_slope = z, slope
        return k, lambda grad: grad if tag == "out" else self.observe(f"G_temp_{tag}", grad * slope())

    def gradient(self, name: str, value: Array) -> None:
        self.gradients[name] = self.observe(f"G_{suffix_of(name)}", value)


def _column_sums(matrix: Array) -> Array:
    return matrix.sum(axis=-2, keepdims=True)


def dense(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    w = walk.given[f"W_{label}"]
    walk.weights.append(w)
    k, to_sums = walk.activate(layer, x @ w + walk.given.get(f"b_{label}", 0), tag)

    def backward(grad: Array) -> Array:
        delta = to_sums(grad)
        walk.gradient(f"W_{label}", x.swapaxes(-1, -2) @ delta + walk.given.get("weight_decay", 0) * w)
        if layer.bias == "trained":
            walk.gradient(f"b_{label}", _column_sums(delta))
        return delta @ w.swapaxes(-1, -2)

    return k, backward


def layer_norm(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    gain, observe = walk.given[f"gain_{label}"], walk.observe
    mean = observe(f"mean_{label}", x.mean(axis=-1, keepdims=True))
    deviation = observe(f"deviation_{label}", np.sqrt(((x - mean) ** 2).mean(axis=-1, keepdims=True) + layer.epsilon))
    normed = observe(f"normed_{label}", (x - mean) / deviation)
    k, observed = walk.output(normed * gain + walk.given[f"shift_{label}"], tag)

    def backward(grad: Array) -> Array:
        grad = observed(grad)
        walk.gradient(f"gain_{label}", _column_sums(grad * normed))
        walk.gradient(f"shift_{label}", _column_sums(grad))
        by_normed = observe(f"G_normed_{label}", grad * gain)
        by_deviation = -(by_normed * normed).sum(axis=-1, keepdims=True) / deviation
        by_mean = -by_normed.sum(axis=-1, keepdims=True) / deviation
        return observe(f"G_in_{label}", by_normed / deviation + (by_mean + by_deviation * normed) / x.shape[-1])

    return k, backward


def residual(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    change, through_layers = walk.through(layer.layers, x)
    k, to_sum = walk.output(x + change, tag) if layer.activation == "linear" else walk.activate(layer, x + change, tag)

    def backward(grad: Array) -> Array:
        grad = to_sum(grad)
        return walk.observe(f"G_in_{label}", grad + through_layers(grad))

    return k, backward

"""The mathematics again, in textbook NumPy. It imports nothing of xlnn's, so it shares no mistakes with the sheets.

Each result passes through `see(name, value)`, which returns the value to go on with. A check hands back the
workbook's own number there, so that every block is judged from the operands that the engine really had.
Matrices may have a leading axis, to take many steps at once.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Named = Mapping[str, Array]
See = Callable[[str, Array], Array]


class Layer(Protocol):
    @property
    def activation(self) -> str: ...
    @property
    def bias(self) -> str: ...
    @property
    def negative_slope(self) -> float: ...


class Network(Protocol):
    @property
    def layers(self) -> Sequence[Layer]: ...
    @property
    def loss(self) -> str: ...
    @property
    def reduction(self) -> str: ...
    @property
    def optimizer(self) -> str: ...
    @property
    def relu_slope_at_zero(self) -> float: ...


def _sigmoid(z: Array) -> Array:
    return np.exp(-np.logaddexp(0, -z))


def _log_softmax(z: Array) -> Array:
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
    "softmax": (lambda z, a: np.exp(_log_softmax(z)), None),
    "log_softmax": (lambda z, a: _log_softmax(z), None),
}


def unseen(name: str, value: Array) -> Array:
    return value


def _sum(matrix: Array) -> Array:
    return matrix.sum(axis=(-2, -1), keepdims=True)


def forward(net: Network, given: Named, see: See = unseen) -> tuple[list[Array], list[Array]]:
    """Each layer's weighted sums, and each layer's input followed by the network's output."""
    sums, values = [], [given["X"]]
    for n, layer in enumerate(net.layers, 1):
        last = n == len(net.layers)
        z = values[-1] @ given[f"W_{n}"] + given.get(f"b_{n}", 0)
        if last and layer.activation == "linear":
            z = k = see("Output", z)
        else:
            z = see("Z_out" if last else f"Z_{n}", z)
            if layer.activation.endswith("softmax"):
                see("Z_max", z.max(axis=-1, keepdims=True))
            k = see("Output" if last else f"K_{n}", ACTIVATIONS[layer.activation][0](z, layer.negative_slope))
        sums.append(z)
        values.append(k)
    return sums, values


def data_loss(net: Network, z: Array, output: Array, y: Array) -> Array:
    """The loss without weight decay."""
    if net.loss == "squared_error":
        each = (output - y) ** 2 / 2
    elif net.layers[-1].activation == "softmax":
        each = -y * _log_softmax(z)
    else:
        each = y * np.logaddexp(0, -z) + (1 - y) * np.logaddexp(0, z)
    return _sum(each) / (y.shape[-2] if net.reduction == "mean" else 1)


def loss(net: Network, given: Named, see: See = unseen) -> tuple[list[Array], list[Array], Array]:
    sums, values = forward(net, given, see)
    penalty = sum(_sum(given[f"W_{n}"] ** 2) for n in range(1, len(net.layers) + 1)) / 2
    total = data_loss(net, sums[-1], values[-1], given["Y"]) + given.get("weight_decay", 0) * penalty
    return sums, values, see("J", total)


def step(net: Network, given: Named, see: See = unseen) -> dict[str, Array]:
    """One training step. Returns `given` as the next step finds it."""
    sums, values, _ = loss(net, given, see)
    y, output, depth = given["Y"], values[-1], len(net.layers)

    def slope(n: int) -> Array:
        layer = net.layers[n - 1]
        rule = ACTIVATIONS[layer.activation][1]
        assert rule
        value = rule(sums[n - 1], values[n], layer.negative_slope, net.relu_slope_at_zero)
        return see(f"sigma_prime_{'out' if n == depth else n}", value)

    softmax = net.layers[-1].activation == "softmax"
    if net.loss == "cross_entropy":
        delta = output * y.sum(axis=-1, keepdims=True) - y if softmax else output - y
    elif softmax:
        jacobian = output[..., :, None] * (np.eye(y.shape[-1]) - output[..., None, :])
        delta = (jacobian @ (output - y)[..., None])[..., 0]
    else:
        delta = (output - y) * slope(depth)
    delta = see("G_out", delta / (y.shape[-2] if net.reduction == "mean" else 1))

    gradients: dict[str, Array] = {}
    for n in range(depth, 0, -1):
        w = given[f"W_{n}"]
        gradients[f"W_{n}"] = see(f"G_{n}", values[n - 1].swapaxes(-1, -2) @ delta + given.get("weight_decay", 0) * w)
        if net.layers[n - 1].bias == "trained":
            gradients[f"b_{n}"] = see(f"G_b_{n}", delta.sum(axis=-2, keepdims=True))
        if n > 1:
            delta = see(f"G_temp_{n - 1}", (delta @ w.swapaxes(-1, -2)) * slope(n - 1))
    return {**given, **_update(net.optimizer, given, dict(reversed(gradients.items())), see)}


def _update(optimizer: str, given: Named, gradients: Named, see: See) -> dict[str, Array]:
    new: dict[str, Array] = {}

    def renew(name: str, value: Array) -> Array:
        new[name] = see(f"{name}_new", value)
        return new[name]

    if optimizer == "adam":
        m_scale = see("m_scale", 1 - given["beta_1"] ** given["step_number"])
        v_scale = see("v_scale", 1 - given["beta_2"] ** given["step_number"])
    for name, g in gradients.items():
        m, v = (f"{letter}_{name.replace('W_', '')}" for letter in "mv")
        if optimizer == "sgd":
            move = g
        elif optimizer == "momentum":
            move = renew(m, given["momentum"] * given[m] + g)
        elif optimizer == "adagrad":
            move = g / (np.sqrt(renew(v, given[v] + g**2)) + given["epsilon"])
        elif optimizer == "rmsprop":
            move = g / (np.sqrt(renew(v, given["alpha"] * given[v] + (1 - given["alpha"]) * g**2)) + given["epsilon"])
        else:
            m_hat = renew(m, given["beta_1"] * given[m] + (1 - given["beta_1"]) * g) / m_scale
            v_hat = renew(v, given["beta_2"] * given[v] + (1 - given["beta_2"]) * g**2) / v_scale
            move = m_hat / (np.sqrt(v_hat) + given["epsilon"])
        renew(name, given[name] - given["lr"] * move)
    return new


def record_step(net: Network, given: Named) -> dict[str, Array]:
    """Every named result of one step."""
    results: dict[str, Array] = {}
    step(net, given, results.setdefault)
    return results


def one_hot(labels: Array, categories: Sequence[object]) -> Array:
    """A column for each category; a row of NaN where the label is missing."""
    rows = [[np.nan if label is None else label == category for category in categories] for label in labels]
    return np.array(rows, dtype=float).reshape(len(labels), len(categories))


def fit_scaling(training_values: Array) -> tuple[float, float]:
    """The mean and the standard deviation of the values that are there. A constant column is left unscaled."""
    known = training_values[~np.isnan(training_values)]
    mean, deviation = (float(known.mean()), float(known.std())) if known.size else (0.0, 0.0)
    return mean, deviation if deviation > 1e-12 * abs(mean) else 1.0


def scaled(values: Array, fill: Array, centre: Array, scale: Array) -> Array:
    return (np.where(np.isnan(values), fill, values) - centre) / scale


def class_of(outputs: Array) -> Array:
    """Each row's class, from 1. A single output is the probability of the second of two."""
    return 1.0 + (outputs > 0.5) if outputs.shape[1] == 1 else 1.0 + outputs.argmax(axis=1, keepdims=True)


def r_squared(actual: Array, predicted: Array) -> float:
    return float(1 - ((actual - predicted) ** 2).sum() / ((actual - actual.mean(axis=0)) ** 2).sum())

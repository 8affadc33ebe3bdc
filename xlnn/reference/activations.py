"""Each activation's value and slope."""

from collections.abc import Callable
from math import erf, pi, sqrt
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

_erf = np.vectorize(erf, otypes=[float])


def sigmoid(z: Array) -> Array:
    return np.exp(-np.logaddexp(0, -z))


def log_softmax(z: Array) -> Array:
    shifted = z - z.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def _normal_share(z: Array) -> Array:
    return (1 + _erf(z / sqrt(2))) / 2


def _normal_density(z: Array) -> Array:
    return np.exp(-(z**2) / 2) / sqrt(2 * pi)


def _rough_share(z: Array) -> Array:
    return sigmoid(sqrt(8 / pi) * (z + 0.044715 * z**3))


def _rough_density(z: Array) -> Array:
    return _rough_share(z) * (1 - _rough_share(z)) * sqrt(8 / pi) * (1 + 0.134145 * z**2)


# value(z, negative slope), and slope(z, value, negative slope, the slope of ReLU at 0)
ACTIVATIONS: dict[str, tuple[Callable[..., Array], Callable[..., Array] | None]] = {
    "relu": (lambda z, a: np.maximum(z, 0), lambda z, k, a, at_0: np.heaviside(z, at_0)),
    "leaky_relu": (lambda z, a: np.where(z > 0, z, a * z), lambda z, k, a, at_0: a + (1 - a) * np.heaviside(z, at_0)),
    "sigmoid": (lambda z, a: sigmoid(z), lambda z, k, a, at_0: k * (1 - k)),
    "tanh": (lambda z, a: np.tanh(z), lambda z, k, a, at_0: 1 - k**2),
    "softplus": (lambda z, a: np.logaddexp(0, z), lambda z, k, a, at_0: sigmoid(z)),
    "gelu": (lambda z, a: z * _normal_share(z), lambda z, k, a, at_0: _normal_share(z) + z * _normal_density(z)),
    "gelu_tanh": (lambda z, a: z * _rough_share(z), lambda z, k, a, at_0: _rough_share(z) + z * _rough_density(z)),
    "silu": (lambda z, a: z * sigmoid(z), lambda z, k, a, at_0: sigmoid(z) + z * sigmoid(z) * sigmoid(-z)),
    "elu": (lambda z, a: np.where(z > 0, z, np.expm1(-np.abs(z))), lambda z, k, a, at_0: np.exp(np.minimum(z, 0))),
    "linear": (lambda z, a: z, lambda z, k, a, at_0: np.ones_like(z)),
    "softmax": (lambda z, a: np.exp(log_softmax(z)), None),
    "log_softmax": (lambda z, a: log_softmax(z), None),
}

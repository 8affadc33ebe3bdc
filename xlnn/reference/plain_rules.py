"""The layers that have no windows, no time and no attention."""

from math import prod
from typing import Any

import numpy as np

from xlnn.reference.activations import Array
from xlnn.reference.walk import Backward, Walk, column_sums, folded, rule, transposed, unfolded


@rule
def dense(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    w = walk.weight(f"W_{label}")
    walk.shape = (*walk.shape[:-1], w.shape[-1])
    k, to_sums = walk.activate(layer, x @ w + walk.given.get(f"b_{label}", 0), tag)

    def backward(grad: Array) -> Array:
        delta = to_sums(grad)
        walk.gradient(f"W_{label}", transposed(x) @ delta)
        if layer.bias == "trained":
            walk.gradient(f"b_{label}", column_sums(delta))
        return delta @ transposed(w)

    return k, backward


@rule
def layer_norm(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    gain, observe = walk.given[f"gain_{label}"], walk.observe
    mean = observe(f"mean_{label}", x.mean(axis=-1, keepdims=True))
    deviation = observe(f"deviation_{label}", np.sqrt(((x - mean) ** 2).mean(axis=-1, keepdims=True) + layer.epsilon))
    normed = observe(f"normed_{label}", (x - mean) / deviation)
    k, observed = walk.output(normed * gain + walk.given[f"shift_{label}"], tag)

    def backward(grad: Array) -> Array:
        grad = observed(grad)
        walk.gradient(f"gain_{label}", column_sums(grad * normed))
        walk.gradient(f"shift_{label}", column_sums(grad))
        by_normed = observe(f"G_normed_{label}", grad * gain)
        by_deviation = -(by_normed * normed).sum(axis=-1, keepdims=True) / deviation
        by_mean = -by_normed.sum(axis=-1, keepdims=True) / deviation
        return walk.to_input(label, by_normed / deviation + (by_mean + by_deviation * normed) / x.shape[-1])

    return k, backward


@rule
def batch_norm(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    gain, shift, mean, variance = (
        walk.given[f"{key}_{label}"] for key in ("gain", "shift", "running_mean", "running_var")
    )
    observe, pixels = walk.observe, x.shape[-1] // gain.shape[-1]
    count = x.shape[-2] * pixels

    def sums(values: Array) -> Array:
        return column_sums(values.reshape(*values.shape[:-1], -1, pixels).sum(axis=-1))

    def each(row: Array) -> Array:
        return row.repeat(pixels, axis=-1)

    if walk.training:
        old_mean, old_variance = mean, variance
        mean = observe(f"mean_{label}", sums(x) / count)
        variance = observe(f"variance_{label}", sums((x - each(mean)) ** 2) / count)
        unbiased = variance * count / (count - 1)
        walk.carried[f"running_mean_{label}"] = old_mean + layer.momentum * (mean - old_mean)
        walk.carried[f"running_var_{label}"] = old_variance + layer.momentum * (unbiased - old_variance)
    deviation = observe(f"deviation_{label}", np.sqrt(variance + layer.epsilon))
    normed = observe(f"normed_{label}", (x - each(mean)) / each(deviation))
    k, to_sums = walk.activate_if_any(layer, normed * each(gain) + each(shift), tag)

    def backward(grad: Array) -> Array:
        delta = to_sums(grad)
        walk.gradient(f"gain_{label}", sums(delta * normed))
        walk.gradient(f"shift_{label}", sums(delta))
        by_normed = observe(f"G_normed_{label}", delta * each(gain))
        by_mean = observe(f"by_mean_{label}", sums(by_normed) / count)
        by_variance = observe(f"by_variance_{label}", sums(by_normed * normed) / count)
        return walk.to_input(label, (by_normed - each(by_mean) - normed * each(by_variance)) / each(deviation))

    return k, backward


@rule
def dropout(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    factor: Array | float = 1.0
    if walk.training:
        factor = folded(unfolded(walk.given[f"mask_{label}"], walk.shape), len(walk.shape)) / (1 - layer.rate)
    k, observed = walk.output(x * factor, tag)
    return k, lambda grad: walk.to_input(label, observed(grad) * factor)


@rule
def flatten(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    shape, walk.shape = walk.shape, (prod(walk.shape),)
    k, observed = walk.output(unfolded(x, walk.shape), tag)
    return k, lambda grad: walk.to_input(label, folded(unfolded(observed(grad), shape), len(shape)))


@rule
def residual(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    change, through_layers = walk.through(layer.layers, x)
    k, to_sum = walk.activate_if_any(layer, x + change, tag)

    def backward(grad: Array) -> Array:
        grad = to_sum(grad)
        return walk.to_input(label, grad + through_layers(grad))

    return k, backward

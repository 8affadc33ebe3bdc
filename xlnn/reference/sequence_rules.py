"""Embeddings, positions and attention."""

from math import sqrt
from typing import Any

import numpy as np

from xlnn.reference.activations import Array, log_softmax
from xlnn.reference.walk import Backward, Walk, column_sums, folded, rule, transposed, unfolded


def one_hot_tokens(tokens: Array, count: int) -> Array:
    """A row for each position of each sample; of NaN where the token is."""
    column = unfolded(tokens, (1,))
    return np.where(np.isnan(column), np.nan, column == np.arange(count))


@rule
def embedding(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    w, chosen = walk.weight(f"W_{label}"), one_hot_tokens(x, layer.tokens)
    walk.shape = (*walk.shape, layer.units)
    k, observed = walk.output(chosen @ w, tag)

    def backward(grad: Array) -> Array:
        walk.gradient(f"W_{label}", transposed(chosen) @ observed(grad))
        return np.zeros_like(x)

    return k, backward


@rule
def position(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    w, shape = walk.given[f"W_{label}"] if layer.fixed else walk.weight(f"W_{label}"), walk.shape
    k, observed = walk.output(folded(unfolded(x, shape) + w[..., None, :, :], 2), tag)

    def backward(grad: Array) -> Array:
        grad = observed(grad)
        if not layer.fixed:
            walk.gradient(f"W_{label}", unfolded(grad, shape).sum(axis=-3))
        return grad

    return k, backward


@rule
def attention(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    length, width = walk.shape[0], layer.units // layer.heads
    w = {letter: walk.weight(f"W_{letter}_{label}") for letter in ("qkvo" if layer.project else "qkv")}

    def projected(letter: str, rows: Array) -> Array:
        return rows @ w[letter] + walk.given.get(f"b_{letter}_{label}", 0)

    def unprojected(letter: str, rows: Array, grad: Array) -> Array:
        walk.gradient(f"W_{letter}_{label}", transposed(rows) @ grad)
        if layer.bias == "trained":
            walk.gradient(f"b_{letter}_{label}", column_sums(grad))
        return grad @ transposed(w[letter])

    def heads_of(rows: Array) -> list[Array]:
        return np.split(unfolded(rows, (length, layer.units)), layer.heads, axis=-1)

    def joined(name: str, heads: Any) -> Array:
        return walk.observe(f"{name}_{label}", folded(np.concatenate(heads, axis=-1), 2))

    def one_head(number: int, q: Array, k: Array, v: Array) -> tuple[Array, Any]:
        def seen(name: str, batch: Array) -> Array:
            return unfolded(walk.observe(f"{name}_{label}_h{number}", folded(batch, 2)), batch.shape[-2:])

        q, k, v = seen("Q", q), seen("K", k), seen("V", v)
        scores = seen("scores", q @ transposed(k) / sqrt(width))
        if layer.causal:
            scores = np.where(walk.given[f"mask_{label}"] > 0, scores, -1e300)
        weights = seen("weights", np.exp(log_softmax(scores)))

        def backward(grad: Array) -> tuple[Array, Array, Array]:
            by_weights, by_v = seen("G_weights", grad @ transposed(v)), seen("G_V", transposed(weights) @ grad)
            jacobian = weights[..., :, None] * (np.eye(length) - weights[..., None, :])
            by_scores = seen("G_scores", (jacobian @ by_weights[..., None])[..., 0]) / sqrt(width)
            return seen("G_Q", by_scores @ k), seen("G_K", transposed(by_scores) @ q), by_v

        return seen("mix", weights @ v), backward

    inputs = zip(*(heads_of(projected(letter, x)) for letter in "qkv"), strict=True)
    mixes, ways_back = zip(*(one_head(number, *own) for number, own in enumerate(inputs, 1)), strict=True)
    mixed, walk.shape = joined("mixed", mixes), (length, layer.units)
    output, observed = walk.output(projected("o", mixed) if layer.project else mixed, tag)

    def backward(grad: Array) -> Array:
        grad = observed(grad)
        if layer.project:
            grad = walk.observe(f"G_mixed_{label}", unprojected("o", mixed, grad))
        by_letter = zip(*(back(own) for back, own in zip(ways_back, heads_of(grad), strict=True)), strict=True)
        ways = [unprojected(c, x, joined(f"G_{c.upper()}s", heads)) for c, heads in zip("qkv", by_letter, strict=True)]
        return walk.to_input(label, np.sum(ways, axis=0))

    return output, backward

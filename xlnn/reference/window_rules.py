"""Convolution and pooling, one place in the window at a time. A sequence counts as an image of one column."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from xlnn.reference.activations import Array
from xlnn.reference.walk import Backward, Shape, Walk, folded, rule, transposed, unfolded

SAME, TIED = 1e-14, 1e-12  # of the largest in a window: what counts as equal to it, and what an engine may take so


def _images(matrix: Array, shape: Shape) -> Array:
    """Samples × channels × rows × columns."""
    batch = unfolded(matrix, shape)
    if len(shape) == 2:
        batch = transposed(batch)
    return batch.reshape(*batch.shape, *(1,) * (3 - len(shape)))


def _matrix(images: Array, axes: int) -> Array:
    return folded(images if axes == 3 else transposed(images[..., 0]) if axes == 2 else images[..., 0, 0], axes)


def _shape(images: Array, axes: int) -> Shape:
    channels, rows, columns = images.shape[-3:]
    return {1: (channels,), 2: (rows, channels), 3: (channels, rows, columns)}[axes]


def _pair(values: Any, otherwise: Any = 1) -> Any:
    return [*values, otherwise][:2]


def _places(images: Array, size: Shape, stride: Shape) -> Iterator[tuple[Any, slice, slice]]:
    """For each place in a window, in reading order, the index of the cells that have that place in some window."""
    rows, columns = images.shape[-2:]
    for i, j in np.ndindex(*size):
        yield ..., slice(i, rows - size[0] + i + 1, stride[0]), slice(j, columns - size[1] + j + 1, stride[1])


@rule
def conv(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    axes, images, size = len(walk.shape), _images(x, walk.shape), _pair(layer.size)
    margins = [np.broadcast_to(margin, 2).tolist() for margin in _pair(layer.padding, 0)]
    padded = np.pad(images, [[0, 0]] * (images.ndim - 2) + margins)
    places, w = list(_places(padded, size, _pair(layer.stride))), walk.weight(f"W_{label}")
    # Which cell of W each kernel has. They lie side by side, each as the window that it meets.
    cells: Array = np.arange(w.shape[-2] * w.shape[-1])
    if axes == 3:
        cells = cells.reshape(-1, size[0], layer.filters, size[1]).transpose(1, 3, 2, 0)
    cells = cells.reshape(len(places), layer.filters, -1)
    taps = [w.reshape(*w.shape[:-2], -1)[..., at] for at in cells]

    z: Any = sum(np.einsum("...ncij,...fc->...nfij", padded[at], tap) for at, tap in zip(places, taps, strict=True))
    z = z + walk.given.get(f"b_{label}", np.zeros(1))[..., None, None]
    shape = walk.shape = _shape(z, axes)
    k, to_sums = walk.activate(layer, _matrix(z, axes), tag)

    def backward(grad: Array) -> Array:
        delta = _images(to_sums(grad), shape)
        steps = delta.shape[:-4]
        by_weights, by_padded = np.zeros((*steps, cells.size)), np.zeros(steps + padded.shape[-4:])
        for at, tap, own in zip(places, taps, cells, strict=True):
            by_weights[..., own] = np.einsum("...nfij,...ncij->...fc", delta, padded[at])
            by_padded[at] += np.einsum("...nfij,...fc->...ncij", delta, tap)
        walk.gradient(f"W_{label}", by_weights.reshape(steps + w.shape[-2:]))
        if layer.bias == "trained":
            walk.gradient(f"b_{label}", delta.sum(axis=(-4, -2, -1))[..., None, :])
        (top, _), (left, _), (rows, columns) = *margins, images.shape[-2:]
        return walk.to_input(label, _matrix(by_padded[..., top : top + rows, left : left + columns], axes))

    return k, backward


class _Pool:
    def __init__(self, layer: Any, x: Array, walk: Walk) -> None:
        """`values` has the output's matrix for each place, along a first axis."""
        self.axes, self.images = len(walk.shape), _images(x, walk.shape)
        size = self.images.shape[-2:] if layer.size == "all" else _pair(layer.size)
        self.places = list(_places(self.images, size, _pair(layer.stride or size)))
        self.shape = walk.shape = _shape(self.images[self.places[0]], 1 if layer.size == "all" else self.axes)
        self.values = np.array([_matrix(self.images[at], len(self.shape)) for at in self.places])

    def sent_back(self, shares: list[Array]) -> Array:
        """∂J/∂ the input, from what each place gets."""
        total = np.zeros(shares[0].shape[:-2] + self.images.shape[-4:])
        for at, share in zip(self.places, shares, strict=True):
            total[at] += _images(share, self.shape)
        return _matrix(total, self.axes)


@rule
def max_pool(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    pool = _Pool(layer, x, walk)
    best, places = pool.values.max(axis=0), range(1, len(pool.places) + 1)
    k, observed = walk.output(best, tag)

    def is_as_large(chosen: Array) -> Array:
        close = pool.values >= best - TIED * np.maximum(1, np.abs(best))
        return np.any([is_close & (chosen == place) for place, is_close in zip(places, close, strict=True)], axis=0)

    first = 1.0 + (pool.values >= best - SAME * np.abs(best)).argmax(axis=0)
    winner = walk.observe(f"winner_{label}", np.where(np.isnan(best), np.nan, first), accepts=is_as_large)

    def backward(grad: Array) -> Array:
        grad = observed(grad)
        return walk.to_input(label, pool.sent_back([grad * (winner == place) for place in places]))

    return k, backward


@rule
def average_pool(layer: Any, x: Array, walk: Walk, label: str, tag: str) -> tuple[Array, Backward]:
    pool = _Pool(layer, x, walk)
    k, observed = walk.output(pool.values.mean(axis=0), tag)
    count = len(pool.places)
    return k, lambda grad: walk.to_input(label, pool.sent_back([observed(grad) / count] * count))

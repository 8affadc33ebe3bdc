"""A gain and an offset for each channel: folded into a layer, or as a layer of their own."""

from typing import Any

import numpy as np
from msgspec import structs

from xlnn.columns import Array
from xlnn.nn.layers.batch_norm import BatchNorm
from xlnn.nn.shapes import IMAGE, SampleShape

EPSILON = 2.0**-16  # a power of two, so that the variance and it add up to exactly 1


def per_channel(values: Array, shape: SampleShape) -> Array | None:
    """One number for each channel, from one for each value of a sample. None if they differ within a channel."""
    rows = values.reshape(shape[0], -1).T if len(shape) == IMAGE else values.reshape(-1, shape[-1])
    return rows[0] if np.array_equal(rows, np.broadcast_to(rows[0], rows.shape), equal_nan=True) else None


def add_to_bias(b: Array | None, extra: Array) -> Array | None:
    if not extra.any():
        return b
    return extra if b is None else b + extra


def scaled(layer: Any, gain: Array, offset: Array) -> Any:
    """The layer that gives this one's output × gain + offset, or None if its parameters cannot do that."""
    if layer.output_activation != "linear":
        return None
    match layer.type:
        case "dense" | "conv":
            W = layer.W * gain if layer.type == "dense" else (layer.W.T * gain).T
            return structs.replace(layer, W=W, b=add_to_bias(None if layer.b is None else layer.b * gain, offset))
        case "layer_norm" | "batch_norm":
            return structs.replace(layer, gain=layer.gain * gain, shift=layer.shift * gain + offset)
        case "embedding":
            return structs.replace(layer, W=layer.W * gain + offset)
    return None


def scaling_layer(gain: Array, offset: Array) -> BatchNorm:
    mean, variance = np.zeros(len(gain)), np.full(len(gain), 1 - EPSILON)
    return BatchNorm(epsilon=EPSILON, gain=gain, shift=offset, running_mean=mean, running_var=variance)

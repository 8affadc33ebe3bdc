"""Gathers a model's operations, one after another, into input scaling, layers and output scaling."""

from dataclasses import dataclass, replace
from math import prod
from typing import Any, Self

import numpy as np
from msgspec import structs

from xlnn.columns import Array, Label
from xlnn.errors import XlnnError
from xlnn.models.fitted import Model
from xlnn.models.scaling import add_to_bias, per_channel, scaled, scaling_layer
from xlnn.nn.activations import NEGATIVE_SLOPE
from xlnn.nn.layers.dense import Dense
from xlnn.nn.layers.flatten import Flatten
from xlnn.nn.layers.pools import MaxPool
from xlnn.nn.layers.position import Position
from xlnn.nn.layers.residual import Residual
from xlnn.nn.recurrence import Recurrent
from xlnn.nn.shapes import FLAT, IMAGE, SEQUENCE, SampleShape
from xlnn.nn.stages import every_layer

MAX_WEIGHTS = 5_000_000
OVER_A_ROW = ("softmax", "log_softmax")
RISING = ("relu", "leaky_relu", "sigmoid", "tanh", "softplus", "elu")


def check_size(count: int) -> None:
    if count > MAX_WEIGHTS:
        raise XlnnError(f"it holds more than {MAX_WEIGHTS:,} numbers, too many for a workbook. Use a smaller network.")


@dataclass(frozen=True)
class Chain:
    """The function layers((x − centre) / scale) × gain + offset. The next layer absorbs the gain and offset if it can.

    Those four have a number for each value of a sample, in the order that a flatten layer gives.
    """

    centre: Array
    scale: Array
    layers: tuple[Any, ...]
    gain: Array
    offset: Array
    input_shape: SampleShape
    shape: SampleShape  # of its output
    is_branch: bool = False  # it lies within a residual, so it has no input scaling

    @classmethod
    def start(cls, *shape: int, is_branch: bool = False) -> Self:
        check_size(width := prod(shape))
        return cls(np.zeros(width), np.ones(width), (), np.ones(width), np.zeros(width), shape, shape, is_branch)

    @property
    def width(self) -> int:
        return len(self.gain)

    @property
    def activation(self) -> str | None:
        """The last layer's activation, unless its output has been scaled since."""
        return self.layers[-1].output_activation if self.layers and not self._has_pending_scaling else None

    @property
    def _has_pending_scaling(self) -> bool:
        return bool((self.gain != 1).any() or self.offset.any())

    @property
    def _is_scaling_inputs(self) -> bool:
        return not self.layers and not self._has_pending_scaling and not self.is_branch

    def add(self, values: Array) -> Self:
        if self._is_scaling_inputs:
            return replace(self, centre=self.centre - values * self.scale)
        return replace(self, offset=self.offset + values)

    def multiply(self, values: Array) -> Self:
        if self._is_scaling_inputs and values.all():  # a factor of 0 would need an infinite scale
            return replace(self, scale=self.scale / values)
        return replace(self, gain=self.gain * values, offset=self.offset * values)

    def divide(self, values: Array) -> Self:
        if self._is_scaling_inputs and values.all():
            return replace(self, scale=self.scale * values)
        return replace(self, gain=self.gain / values, offset=self.offset / values)

    def dense(self, W: Array, b: Array | None = None) -> Self:
        before = self.simplified()
        if len(W) != self.shape[-1] or not W.size:
            raise XlnnError(
                f"layer {self._count + 1} is {len(W)} × {W.shape[1]} but is given {self.shape[-1]} values. "
                "Fit or export the model again."
            )
        gain, offset = per_channel(before.gain, self.shape), per_channel(before.offset, self.shape)
        if gain is None or offset is None:
            return before._settled().dense(W, b)
        W, b = W.astype(float), None if b is None else b.astype(float)
        layer = Dense(units=W.shape[1], W=gain[:, None] * W, b=add_to_bias(b, offset @ W), activation="linear")
        return before._followed_by(layer)

    def then(self, layer: Any) -> Self:
        """With one more layer, which has no activation yet."""
        if isinstance(layer, Dense):
            return self.dense(layer.W, layer.b)
        if isinstance(layer, Flatten):
            before = self.simplified()
            return replace(before._followed_by(layer), gain=before.gain, offset=before.offset)
        before = self._settled()
        last = before.layers[-1] if before.layers else None
        if isinstance(layer, Recurrent) and isinstance(last, Dense) and last.activation == "linear":
            W_x = last.W @ layer.W_x
            if W_x.size <= last.W.size + layer.W_x.size:  # as where an exporter works out x·W_x ahead of the time steps
                merged = structs.replace(layer, W_x=W_x, b=layer.b if last.b is None else layer.b + last.b @ layer.W_x)
                return before._with_layers(*before.layers[:-1], merged, shape=layer.output_shape(self.shape))
        return before._followed_by(layer)

    def residual(self, branch: "Chain") -> Self:
        """`branch` starts from this chain's output, and is added to it."""
        if not (layers := branch._settled().layers):
            return self.multiply(np.full(self.width, 2.0))
        return self._settled()._followed_by(Residual(layers=list(layers)))

    def activate(self, activation: str, negative_slope: float = NEGATIVE_SLOPE) -> Self:
        chain = self.simplified()
        at = chain._place_for(activation, negative_slope)
        if at is None:  # such as the second of two activations in a row, which gets a layer of its own
            chain, at = chain._with_plain_layer(activation), -1
        layers = list(chain.layers)
        layers[at] = structs.replace(layers[at], activation=activation, negative_slope=negative_slope)
        return chain._with_layers(*layers, shape=chain.shape)

    def simplified(self) -> Self:
        """The same function, with the gain and offset folded into the last layer if that is linear."""
        if not (self._has_pending_scaling and self.layers):
            return self
        gain, offset = per_channel(self.gain, self.shape), per_channel(self.offset, self.shape)
        if gain is None or offset is None or (last := scaled(self.layers[-1], gain, offset)) is None:
            return self
        return self._with_layers(*self.layers[:-1], last, shape=self.shape)

    def to_model(self, source: str, input_names: list[str] | None, classes: list[Label] | None) -> Model:
        """The model, with the gain and offset as its output scaling."""
        numbered = [layer for layer in every_layer(self.layers) if not layer.inner]
        if all(isinstance(layer, Flatten) for layer in numbered):
            raise XlnnError("it has no dense layer, and none of another kind. Give a neural network.")
        if classes is not None and (len(set(classes)) < 2 or len(classes) != max(self.shape[-1], 2)):
            raise XlnnError(f"it has {len(set(classes))} class(es) for {self.width} output(s). Fit it on two or more.")
        numbers = {
            "the input scaling": [self.centre, self.scale, 1 / self.scale],
            **{f"layer {number}": _parameters(layer) for number, layer in enumerate(numbered, 1)},
            "the output scaling": [self.gain, self.offset],
        }
        for place, arrays in numbers.items():
            if not all(np.isfinite(values).all() for values in arrays):
                raise XlnnError(f"{place} holds NaN or infinite values. Check the data and train the model again.")
        inputs, outputs = (self.centre, self.scale, input_names), (classes, self.offset, self.gain)
        return Model(list(self.layers), *inputs, *outputs, source, self.input_shape, self.shape)

    @property
    def _count(self) -> int:
        return sum(not layer.inner for layer in every_layer(self.layers))

    def _settled(self) -> Self:
        """The same function with no gain or offset left over, for a next layer that cannot absorb them."""
        chain = self.simplified()
        if not chain._has_pending_scaling:
            return chain
        gain, offset = per_channel(chain.gain, self.shape), per_channel(chain.offset, self.shape)
        if gain is not None and offset is not None:
            return chain._followed_by(scaling_layer(gain, offset))
        if gain is not None and len(self.shape) == SEQUENCE:
            multiplied = replace(chain, offset=np.zeros(self.width))._settled()
            return multiplied._followed_by(Position(W=chain.offset.reshape(self.shape)))
        raise XlnnError(
            f"the values after layer {self._count} are scaled by numbers that differ from place to place. "
            "Scale each channel by one number, or flatten first."
        )

    def _place_for(self, activation: str, negative_slope: float) -> int | None:
        """The layer that can take the activation. One that never falls gives the same before a max pool as after."""
        if self._has_pending_scaling:
            return None
        if activation in OVER_A_ROW:
            return -1 if self.activation == "linear" and isinstance(self.layers[-1], Dense) else None
        passed = (Flatten, MaxPool) if activation in RISING and negative_slope >= 0 else (Flatten,)
        for at, layer in reversed(list(enumerate(self.layers))):
            if not isinstance(layer, passed):
                return at if getattr(layer, "activation", "") == "linear" else None
        return None

    def _with_plain_layer(self, activation: str) -> Self:
        """With a last layer that only applies the gain and offset."""
        is_norm = len(self.shape) > FLAT and self._has_pending_scaling and activation not in OVER_A_ROW
        if len(self.shape) != IMAGE and not is_norm:
            check_size(self.shape[-1] ** 2)
            return self.dense(np.eye(self.shape[-1]))
        chain = self._settled()
        if getattr(chain.layers[-1] if chain.layers else None, "activation", "") == "linear":
            return chain
        count = self.shape[0 if len(self.shape) == IMAGE else -1]
        return chain._followed_by(scaling_layer(np.ones(count), np.zeros(count)))

    def _followed_by(self, layer: Any) -> Self:
        layers = (*self.layers, layer)
        check_size(sum(getattr(each, "W", np.zeros(0)).size for each in every_layer(layers)))
        if self.layers and self.layers[-1].output_activation in OVER_A_ROW:
            raise XlnnError(
                f"layer {self._count} has a {self.layers[-1].activation}, which is supported only as the last "
                "step. Export the model without what follows it."
            )
        return self._with_layers(*layers, shape=layer.output_shape(self.shape))

    def _with_layers(self, *layers: Any, shape: SampleShape) -> Self:
        return replace(self, layers=layers, gain=np.ones(prod(shape)), offset=np.zeros(prod(shape)), shape=shape)


def _parameters(layer: Any) -> list[Array]:
    return [field for field in structs.astuple(layer) if isinstance(field, np.ndarray)]

"""Gathers a model's operations, one after another, into input scaling, dense layers and output scaling."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from msgspec import structs

from xlnn.columns import Array, Label
from xlnn.errors import XlnnError
from xlnn.models.fitted import Model
from xlnn.nn.activations import NEGATIVE_SLOPE
from xlnn.nn.layers.dense import Dense

MAX_WEIGHTS = 5_000_000


def check_size(count: int) -> None:
    if count > MAX_WEIGHTS:
        raise XlnnError(f"it holds more than {MAX_WEIGHTS:,} numbers, too many for a workbook. Use a smaller network.")


@dataclass(frozen=True)
class Chain:
    """The function layers((x − centre) / scale) × gain + offset. The next layer absorbs the gain and offset."""

    centre: Array
    scale: Array
    layers: tuple[Dense, ...]
    gain: Array
    offset: Array

    @classmethod
    def start(cls, width: int) -> Self:
        check_size(width)
        return cls(np.zeros(width), np.ones(width), (), np.ones(width), np.zeros(width))

    @property
    def width(self) -> int:
        return len(self.gain)

    @property
    def activation(self) -> str | None:
        """The last layer's activation, unless its output has been scaled since."""
        return self.layers[-1].activation if self.layers and not self._has_pending_scaling else None

    @property
    def _has_pending_scaling(self) -> bool:
        return bool((self.gain != 1).any() or self.offset.any())

    @property
    def _is_scaling_inputs(self) -> bool:
        return not self.layers and not self._has_pending_scaling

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
        self._check_next_layer(*W.shape)
        W, b = W.astype(float), None if b is None else b.astype(float)
        layer = Dense(W=before.gain[:, None] * W, b=_add_to_bias(b, before.offset @ W), activation="linear")
        return self._with_layers(*before.layers, layer)

    def activate(self, activation: str, negative_slope: float = NEGATIVE_SLOPE) -> Self:
        chain = self.simplified()
        if chain.activation != "linear":  # two activations in a row: the second gets a layer of its own
            self._check_next_layer(self.width, self.width)
            chain = chain.dense(np.eye(self.width))
        *earlier, last = chain.layers
        return self._with_layers(*earlier, structs.replace(last, activation=activation, negative_slope=negative_slope))

    def simplified(self) -> Self:
        """The same function, with the gain and offset folded into the last layer if that is linear."""
        if not (self._has_pending_scaling and self.layers and self.layers[-1].activation == "linear"):
            return self
        *earlier, last = self.layers
        b = None if last.b is None else last.b * self.gain
        return self._with_layers(*earlier, structs.replace(last, W=last.W * self.gain, b=_add_to_bias(b, self.offset)))

    def same_as(self, other: "Chain") -> bool:
        return self.simplified()._comparable() == other.simplified()._comparable()

    def to_model(self, source: str, input_names: list[str] | None, classes: list[Label] | None) -> Model:
        """The model, with the gain and offset as its output scaling."""
        if not self.layers:
            raise XlnnError("it has no dense layer. Give a neural network.")
        if classes is not None and (len(set(classes)) < 2 or len(classes) != max(self.width, 2)):
            raise XlnnError(f"it has {len(set(classes))} class(es) for {self.width} output(s). Fit it on two or more.")
        numbers: dict[str, list[Array | None]] = {
            "the input scaling": [self.centre, self.scale, 1 / self.scale],
            **{f"layer {number}": [layer.W, layer.b] for number, layer in enumerate(self.layers, 1)},
            "the output scaling": [self.gain, self.offset],
        }
        for place, arrays in numbers.items():
            if not all(np.isfinite(values).all() for values in arrays if values is not None):
                raise XlnnError(f"{place} holds NaN or infinite values. Check the data and train the model again.")
        return Model(list(self.layers), self.centre, self.scale, input_names, classes, self.offset, self.gain, source)

    def _check_next_layer(self, inputs: int, units: int) -> None:
        check_size(inputs * units + sum(layer.W.size for layer in self.layers))
        if inputs != self.width or not units:
            raise XlnnError(
                f"layer {len(self.layers) + 1} is {inputs} × {units} but is given {self.width} values. "
                "Fit or export the model again."
            )
        if self.layers and self.layers[-1].activation in ("softmax", "log_softmax"):
            raise XlnnError(
                f"layer {len(self.layers)} has a {self.layers[-1].activation}, which is supported only as the last "
                "step. Export the model without what follows it."
            )

    def _with_layers(self, *layers: Dense) -> Self:
        units = layers[-1].W.shape[1]
        return replace(self, layers=layers, gain=np.ones(units), offset=np.zeros(units))

    def _comparable(self) -> list[object]:
        """Arrays become bytes so that NaN equals itself. Otherwise a NaN would be reported as a second branch."""
        parts = [self.centre, self.scale, self.gain, self.offset]
        parts += [part for layer in self.layers for part in structs.astuple(layer)]
        return [part.tobytes() if isinstance(part, np.ndarray) else part for part in parts]


def _add_to_bias(b: Array | None, extra: Array) -> Array | None:
    if not extra.any():
        return b
    return extra if b is None else b + extra

"""A convolution over an image, or along a sequence, as PyTorch's Conv2d and Conv1d define it.

With ⋆ for sliding a kernel without flipping it, and δ = ∂J/∂Z with zeros between its cells if there is a stride:

Z = pad(x) ⋆ W + b      K = σ(Z)
G = pad(x) ⋆ δ, summed over the samples      G_b = each channel's sum of δ      ∂J/∂x = pad(δ) ⋆ flip(W)
"""

from math import prod, sqrt
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from xlnn.errors import XlnnError
from xlnn.expr.node import Block, Expr
from xlnn.nn.activations import ACTIVATIONS, NEGATIVE_SLOPE
from xlnn.nn.convolution import Convolution, kernel_fold
from xlnn.nn.layer import Backward, Bias, Defaults, Layer, Parameter, biases, uniform
from xlnn.nn.matrices import array
from xlnn.nn.shapes import IMAGE, SEQUENCE, SampleShape, channels, extent, times, with_channels
from xlnn.nn.stages import CHANNELS, Stage
from xlnn.nn.tape import Tape
from xlnn.nn.windows import Size, Sizes, channel_sums, in_short, pair, per_axis, places, require_fit

Margin = Annotated[int, Meta(ge=0, le=1000)]
USUAL_SIZE = 3


class Conv(Layer, frozen=True, tag="conv"):
    filters: Size | None = None
    size: Sizes | None = None
    stride: Sizes = 1
    # A list within the list has the margins before and after. As a tuple in a union, msgspec 0.23 would crash on it.
    padding: Margin | Literal["same", "valid"] | list[Margin | list[Margin]] = 0
    activation: str | None = None
    negative_slope: float = NEGATIVE_SLOPE
    bias: Bias | None = None
    W: Any = None
    b: Any = None

    notation: ClassVar[str] = "layers.conv_notation"

    @property
    def details(self) -> dict[str, str]:
        texts = {"layers.stride": in_short(self.stride), "layers.padding": in_short(self.padding)}
        return {key: text for (key, text), usual in zip(texts.items(), "10", strict=True) if text != usual}

    def completed(self, stage: Stage, defaults: Defaults) -> Self:
        stage.require(IMAGE, SEQUENCE)
        filters, size, axes = self.filters, self.size, len(extent(stage.inputs))
        if self.W is not None:
            given = array(self.W, f"W of {stage}").shape
            if len(given) != 2 + axes or given[1] != channels(stage.inputs):
                or_x = ", or X as [sample][channel][row][column]" * (axes == 1 and len(given) == 1 + IMAGE)
                wanted = f"filters × {channels(stage.inputs)} × {'rows × columns' if axes == 2 else 'positions'}"
                raise stage.misfit(f"but its W is {times(given)}", f"Nest W as {wanted}{or_x}.")
            filters, size = filters or given[0], size or list(given[2:])
        if not filters and self.b is not None:
            filters = array(self.b, f"b of {stage}").size
        if not filters and not defaults.widths:
            raise XlnnError(f"{str(stage).capitalize()} needs filters or W.")
        size, stride = per_axis(stage, "size", size or USUAL_SIZE), per_axis(stage, "stride", self.stride)
        if self.padding == "same" and max(stride) > 1:
            raise XlnnError(f'{str(stage).capitalize()} has a stride, so its padding cannot be "same". Give a number.')
        named: dict[str, Any] = {"same": [[(wide - 1) // 2, wide // 2] for wide in size], "valid": 0}
        padding = per_axis(stage, "padding", named[self.padding] if isinstance(self.padding, str) else self.padding)
        if any(np.shape(margin) not in ((), (2,)) for margin in padding):
            raise stage.misfit(
                f"but its padding is {self.padding}", "Give a number, or [before, after], for each axis."
            )
        usual = "linear" if stage.is_output else "relu"
        if defaults.probabilities:
            usual = "softmax" if axes == 1 and (filters or defaults.widths[0]) > 1 else "sigmoid"
        layer = replace(
            self,
            filters=filters or defaults.widths[0],
            size=size,
            stride=stride,
            padding=[margin if isinstance(margin, int) else list(margin) for margin in padding],
            activation=self.activation or usual,
            bias=self.bias or "trained",
        )
        require_fit(stage, layer._padded(stage.inputs), size, "Use a smaller size, or add padding.")
        return layer

    @property
    def _margins(self) -> list[tuple[int, int]]:
        assert isinstance(self.padding, list)
        return [(margin, margin) if isinstance(margin, int) else (margin[0], margin[1]) for margin in self.padding]

    def _padded(self, x: SampleShape) -> tuple[int, ...]:
        return tuple(size + sum(margin) for size, margin in zip(extent(x), self._margins, strict=True))

    def output_shape(self, x: SampleShape) -> SampleShape:
        return with_channels(self.filters or 0, places(self._padded(x), self.size, self.stride))

    def parameters(self, x: SampleShape) -> list[Parameter]:
        assert isinstance(self.size, list)
        filters, activation = self.filters or 0, ACTIVATIONS.get(str(self.activation), ACTIVATIONS["linear"])
        fold = kernel_fold((filters, channels(x), *self.size))
        reach = activation.gain * sqrt(6 / (prod(self.size) * (channels(x) + filters)))  # Glorot and Bengio (2010)
        kernels = Parameter(
            "W", fold.shape, "layers.kernels", uniform(reach, fold.shape), True, fold=fold, axes=("", "")
        )
        columns = CHANNELS if len(x) == IMAGE else None
        return [kernels, *biases("b", self.bias, filters, activation.kinked and self.W is None, columns)]

    def forward(self, x: Block, tape: Tape) -> tuple[Block, Backward]:
        w, b = tape.parameters["W"], tape.parameters.get("b")
        convolution = Convolution(tape, pair(self.stride), pair(self._margins, (0, 0)))
        out, through_activation = tape.activate(convolution.sums(b), "layers.convolved")
        tape.magnifies(x, w)
        tape.record.pictures[w] = tape.stage
        if convolution.may_be_quizzed:
            tape.mistake(out.z, "layers.mistake_flipped", convolution.sums(b, flipped=True))
            if b:
                tape.mistake(out.z, "quiz.mistake_bias", convolution.sums(None))

        def backward(grad: Expr) -> Expr:
            delta = through_activation(grad)
            dilated = convolution.dilated(delta)
            tape.gradient("W", convolution.kernel_gradient(dilated))
            if self.bias == "trained":
                tape.gradient("b", channel_sums(delta, tape.output_fold), tile="cell")
            return convolution.input_gradient(dilated)

        return out.k, backward

"""A dense layer: its parameters, its forward blocks and its backward blocks.

Z = input·W + b      K = σ(Z)
G_temp = (∂J/∂K) ∘ σ′(Z)      G = inputᵀ·G_temp      G_b = the column sums of G_temp
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from xlnn.expr.node import Block, Expr, operands
from xlnn.expr.primitives import column_sums, row_max
from xlnn.nn.activations import ACTIVATIONS, At
from xlnn.nn.network import Network
from xlnn.nn.scope import Scope

SAMPLES = "{}"


def unit_labels(network: Network, level: int) -> str:
    """The pattern of the units' labels, from the inputs (level 0) to the outputs."""
    depth = len(network.layers)
    if level in (0, depth):
        return "o_[{}]" if level else "x_[{}]"
    return "h_[{}]" if depth == 2 else f"h_[{level},{{}}]"


class Dense:
    def __init__(self, network: Network, number: int) -> None:
        self.number, self.shape = number, network.layers[number - 1]
        self.activation = ACTIVATIONS[self.shape.activation]
        self.is_output = number == len(network.layers)
        self.slope_at_zero = network.relu_slope_at_zero
        self.weight_axes = (unit_labels(network, number - 1), unit_labels(network, number))
        self.unit_axes = (SAMPLES, self.weight_axes[1])
        self.tag = "out" if self.is_output else str(number)
        # With one hidden layer the symbols are plain Z, K and G_temp.
        self.subscript = "" if len(network.layers) == 2 and not self.is_output else f"_[{self.tag}]"

    def parameters(self) -> Iterator[tuple[str, dict[str, Any]]]:
        """The name of each parameter, and how to label its block."""
        n = self.number
        yield f"W_{n}", {"symbol": f"W_[{n}]", "caption": "step.weights", "axes": self.weight_axes}
        if self.shape.bias != "none":
            caption = "step.bias" if self.shape.bias == "trained" else "step.fixed_bias"
            yield f"b_{n}", {"symbol": f"b_[{n}]", "caption": caption, "axes": ("", self.weight_axes[1])}

    def forward(self, name: Scope, x: Expr, given: Mapping[str, Block]) -> "Pass":
        w, b = given[f"W_{self.number}"], given.get(f"b_{self.number}")
        sums = x @ w + b if b else x @ w
        common: dict[str, Any] = {"role": "forward", "axes": self.unit_axes}
        if self.is_output and self.shape.activation == "linear":
            output = name("Output", sums, "O", caption="step.outputs", essential=True, **common)
            return Pass(self, x, w, b, self._at(output, output), output, output)
        z = name(f"Z_{self.tag}", sums, f"Z{self.subscript}", caption="step.sums", essential=True, **common)
        z_max: Expr = z
        if self.activation.slope is None:
            z_max = name("Z_max", row_max(z), "Z_[max]", role="forward", caption="step.row_max", essential=True)
            z_max.tile, z_max.axes = "cell", (SAMPLES, "")  # in every layout: MAX cannot fill an array
        at, off = self._at(z, z_max), self.activation.switches_off
        labels = ("Output", "O") if self.is_output else (f"K_{self.tag}", f"K{self.subscript}")
        caption = "step.outputs" if self.is_output else "step.units_off" if off else "step.activations"
        k = name(labels[0], self.activation.value(at), labels[1], caption=caption, tile="cell", switches=off, **common)
        return Pass(self, x, w, b, at, z, k)

    def _at(self, z: Expr, z_max: Expr) -> At:
        return At(z, z_max, self.shape.negative_slope, self.slope_at_zero)


@dataclass
class Pass:
    """One layer's share of a step. The backward blocks are filled in on the way back."""

    layer: Dense
    x: Expr
    w: Block
    b: Block | None
    at: At
    z: Block
    k: Block
    slope: Block | None = None
    delta: Block | None = None  # ∂J/∂Z

    def name_slope(self, name: Scope) -> Block:
        layer = self.layer
        assert layer.activation.slope
        self.slope = name(
            f"sigma_prime_{layer.tag}",
            layer.activation.slope(self.at, self.k),
            f"σ′({self.z.symbol})",
            role="backward",
            caption="step.mask" if layer.activation.switches_off else "step.slopes",
            axes=layer.unit_axes,
            tile="cell",
            switches=layer.activation.switches_off,
            whole=layer.activation.kinked,
        )
        if self.k in operands(self.slope.expr):  # the slope needs K, so a compact layout keeps K and not Z
            self.k.essential, self.z.essential = True, False
        return self.slope

    def backward(self, name: Scope, above: "Pass") -> None:
        """∂J/∂Z of a hidden layer, from the layer that it feeds."""
        assert above.delta
        layer = self.layer
        self.delta = name(
            f"G_temp_{layer.tag}",
            (above.delta @ above.w.T) * self.name_slope(name),
            f"G_[temp,{layer.tag}]" if layer.subscript else "G_[temp]",
            role="backward",
            caption=f"∂J/∂{self.z.symbol}",
            axes=layer.unit_axes,
            essential=True,
        )

    def gradients(self, name: Scope, weight_decay: Block | None) -> dict[Block, Block]:
        """The gradient of each parameter that is trained."""
        assert self.delta
        n, of_weights = self.layer.number, self.x.T @ self.delta
        if weight_decay:
            of_weights = of_weights + weight_decay * self.w
        rules = [(self.w, f"G_{n}", f"G_[{n}]", of_weights, "array")]
        if self.b and self.layer.shape.bias == "trained":
            rules.append((self.b, f"G_b_{n}", f"G_[b{n}]", column_sums(self.delta), "cell"))
        return {
            of: name(key, expr, symbol, role="backward", caption=f"∂J/∂{of.symbol}", axes=of.axes, tile=tile)
            for of, key, symbol, expr, tile in rules
        }


def layers_of(network: Network) -> list[Dense]:
    return [Dense(network, number) for number in range(1, len(network.layers) + 1)]


def forward(name: Scope, network: Network, x: Expr, given: Mapping[str, Block]) -> list[Pass]:
    passes: list[Pass] = []
    for layer in layers_of(network):
        passes.append(layer.forward(name, passes[-1].k if passes else x, given))
    return passes

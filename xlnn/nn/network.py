"""A network and how it is trained, as plain values."""

from dataclasses import dataclass, field
from itertools import pairwise

from xlnn.columns import Array


@dataclass(frozen=True)
class Layer:
    inputs: int
    units: int
    activation: str
    bias: str = "trained"  # or "fixed" or "none"
    negative_slope: float = 0.01  # of leaky_relu


@dataclass(frozen=True)
class Network:
    """Everything that shapes the formulas. The numbers that users can edit are in `start`, by their names."""

    layers: tuple[Layer, ...]
    loss: str = "squared_error"
    reduction: str = "sum"
    optimizer: str = "sgd"
    relu_slope_at_zero: float = 1.0
    start: dict[str, Array] = field(default_factory=dict)  # W_1, b_1, lr, weight_decay, the optimizer's m_1, …

    @property
    def widths(self) -> list[int]:
        return [self.layers[0].inputs, *(layer.units for layer in self.layers)]

    @property
    def shape(self) -> str:
        return "-".join(map(str, self.widths))

    @property
    def weight_count(self) -> int:
        return sum((inputs + 1) * units for inputs, units in pairwise(self.widths))

    @property
    def parameter_names(self) -> list[str]:
        return [
            f"{letter}_{number}"
            for number, layer in enumerate(self.layers, 1)
            for letter in ("W" if layer.bias == "none" else "Wb")
        ]

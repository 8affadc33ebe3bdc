"""A network and how it is trained, as plain values."""

from dataclasses import dataclass, field
from functools import cached_property
from math import prod

from xlnn.expr.node import Array, Shape
from xlnn.nn.layer import Layer, Parameter
from xlnn.nn.optimizers import OPTIMIZERS
from xlnn.nn.stages import Stage, every_stage


@dataclass(frozen=True)
class Network:
    """Everything that shapes the formulas. The numbers that users can edit are in `start`, by their names."""

    stages: tuple[Stage, ...]
    loss: str = "squared_error"
    reduction: str = "sum"
    optimizer: str = "sgd"
    relu_slope_at_zero: float = 1.0
    start: dict[str, Array] = field(default_factory=dict)  # W_1, b_1, lr, weight_decay, the optimizer's m_1, …

    @property
    def layers(self) -> list[Layer]:
        return [stage.layer for stage in self.stages]

    @cached_property
    def all_stages(self) -> list[Stage]:
        return list(every_stage(self.stages))

    @cached_property
    def widths(self) -> list[int]:
        """Of the inputs, and of each stage's outputs."""
        return [prod(self.stages[0].inputs), *(prod(stage.outputs) for stage in self.all_stages)]

    @property
    def shape(self) -> str:
        """Such as "4-8-3". A layer that keeps its columns, such as a norm, adds no number."""
        new = [prod(stage.outputs) for stage in self.all_stages if not (stage.keeps_columns or stage.inner)]
        return "-".join(map(str, [self.widths[0], *(new or self.widths[-1:])]))

    @cached_property
    def parameters(self) -> dict[str, Parameter]:
        return {parameter.name: parameter for stage in self.all_stages for parameter in stage.parameters}

    @cached_property
    def states(self) -> dict[str, tuple[str, Parameter]]:
        """The optimizer's matrices by name, each with its letter and its parameter."""
        letters, trained = OPTIMIZERS[self.optimizer].state, [p for p in self.parameters.values() if p.trained]
        return {parameter.name_of(letter): (letter, parameter) for letter in letters for parameter in trained}

    @property
    def matrix_shapes(self) -> dict[str, Shape]:
        """Of the parameters and the optimizer's state."""
        owners = self.parameters | {name: parameter for name, (_, parameter) in self.states.items()}
        return {name: parameter.shape for name, parameter in owners.items()}

    @property
    def updated_names(self) -> list[str]:
        return [*(name for name, parameter in self.parameters.items() if parameter.trained), *self.states]

"""One training step: forward, loss, backward, update."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from xlnn.expr.node import Block, Constant, Expr
from xlnn.expr.primitives import added, half_squares
from xlnn.nn.layers import SAMPLES, Pass, forward, layers_of, unit_labels
from xlnn.nn.losses import LOSSES
from xlnn.nn.network import Network
from xlnn.nn.optimizers import OPTIMIZERS, SETTINGS, state_name
from xlnn.nn.scope import Scope

Source = Callable[[str], Expr]  # where an input of the step comes from, by its name


@dataclass(frozen=True)
class Step:
    network: Network
    given: dict[str, Block]  # X, Y, the parameters, the settings and the optimizer's state
    computed: list[Block]  # in reading order
    passes: list[Pass]
    loss: Block
    gradients: dict[Block, Block]  # by parameter
    updates: dict[Block, Block]  # the next value of each parameter that is trained, and of each state

    def after(self, name: str) -> Block:
        """An input as the next step finds it."""
        return self.updates.get(self.given[name], self.given[name])

    @property
    def final(self) -> dict[str, Block]:
        return {name: self.after(name) for name in self.given}


def declare(name: Scope, key: str, expr: Expr, **labels: object) -> Block:
    return name(key, expr, role="given" if isinstance(expr, Constant) else "carried", **labels)  # type: ignore[arg-type]


def declare_parameters(name: Scope, network: Network, source: Source) -> dict[str, Block]:
    layers = layers_of(network)
    return {key: declare(name, key, source(key), **labels) for layer in layers for key, labels in layer.parameters()}


def training_step(name: Scope, network: Network, source: Source, one_hot: bool = False) -> Step:
    """With `one_hot`, the caller vouches that each row of Y sums to 1."""
    given = _declare_inputs(name, network, source)
    first_computed = len(name.blocks)
    passes, loss = loss_at(name, network, given)

    last, y = passes[-1], given["Y"]
    last.delta = name(
        "G_out",
        reduced(network, LOSSES[network.loss].gradient(name, last, y, one_hot), y.shape[0]),
        "G_[out]",
        role="backward",
        caption=f"∂J/∂{last.z.symbol}",
        axes=last.layer.unit_axes,
        essential=True,
    )
    gradients = last.gradients(name, given.get("weight_decay"))
    for below, above in zip(passes[-2::-1], passes[:0:-1], strict=True):
        below.backward(name, above)
        gradients |= below.gradients(name, given.get("weight_decay"))

    gradients = {block: gradients[block] for block in given.values() if block in gradients}
    updates = _update(name, network, given, gradients)
    return Step(network, given, name.blocks[first_computed:], passes, loss, gradients, updates)


def loss_at(name: Scope, network: Network, given: Mapping[str, Block]) -> tuple[list[Pass], Block]:
    """The forward pass and its loss J."""
    passes, y = forward(name, network, given["X"], given), given["Y"]
    loss = reduced(network, LOSSES[network.loss].value(passes[-1], y), y.shape[0])
    if "weight_decay" in given:
        loss = loss + given["weight_decay"] * added([half_squares(one.w) for one in passes])
    return passes, name("J", loss, "J", role="forward", caption="step.loss")


def reduced(network: Network, summed: Expr, samples: int) -> Expr:
    return summed / samples if network.reduction == "mean" and samples > 1 else summed


def _declare_inputs(name: Scope, network: Network, source: Source) -> dict[str, Block]:
    given = {
        "X": declare(
            name, "X", source("X"), symbol="X", caption="step.samples", axes=(SAMPLES, unit_labels(network, 0))
        ),
        "Y": declare(name, "Y", source("Y"), symbol="Y", caption="step.targets", axes=(SAMPLES, "y_[{}]")),
    }
    parameters = declare_parameters(name, network, source)
    given |= parameters
    optimizer = OPTIMIZERS[network.optimizer]
    for key, symbol in SETTINGS.items():
        if key in network.start or (key == "step_number" and optimizer.shared):
            given[key] = declare(name, key, source(key), symbol=symbol, caption=f"step.{key}", whole=True)
    if "step_number" in given and given["step_number"].constant:
        given["step_number"].role = "constant"  # it says which step this is, so it is not for editing
    for letter in optimizer.state:
        for parameter in parameters.values():
            if (key := state_name(letter, parameter.name)) in network.start:
                symbol = f"{letter}_[{key[2:].replace('_', '')}]"
                given[key] = declare(
                    name, key, source(key), symbol=symbol, caption=f"step.{letter}", axes=parameter.axes
                )
    return given


def _update(
    name: Scope, network: Network, given: dict[str, Block], gradients: dict[Block, Block]
) -> dict[Block, Block]:
    optimizer = OPTIMIZERS[network.optimizer]
    shared = {
        key: name(key, rule(given), symbol, role="update", caption="step.correction", essential=True)
        for key, (symbol, rule) in optimizer.shared.items()
    }
    updates: dict[Block, Block] = {}

    def renew(old: Block, expr: Expr, caption: str) -> Block:
        labels = {"role": "update", "caption": caption, "axes": old.axes, "essential": True}
        updates[old] = name(f"{old.name}_new", expr, f"{old.symbol}^[new]", **labels)
        return updates[old]

    for parameter, gradient in gradients.items():
        known = {**given, **shared, "g": gradient}
        for letter, rule in optimizer.state.items():
            old = given[state_name(letter, parameter.name)]
            known[letter] = renew(old, rule({**known, letter: old}), old.caption)
        direction = optimizer.direction(known)
        gradient.essential = "v" in optimizer.state  # squared as well as used, so worth cells of its own
        renew(parameter, parameter - given["lr"] * direction, f"step.new_{parameter.name[0]}")
    return updates

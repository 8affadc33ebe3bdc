"""One training step: forward, loss, backward, update."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from xlnn.expr.look import Look
from xlnn.expr.node import Block, Constant, Expr, in_order
from xlnn.expr.primitives import added, half_squares
from xlnn.nn.layer import Backward
from xlnn.nn.losses import LOSSES
from xlnn.nn.network import Network
from xlnn.nn.optimizers import OPTIMIZERS, SETTINGS
from xlnn.nn.scope import Scope
from xlnn.nn.stages import INPUTS, SAMPLES, TARGETS
from xlnn.nn.tape import PassRecord

Source = Callable[[str], Expr]  # where an input of the step comes from, by its name


@dataclass(frozen=True)
class Step:
    network: Network
    given: dict[str, Block]  # X, Y, the parameters, the settings and the optimizer's state
    computed: list[Block]  # in reading order
    record: PassRecord
    loss: Block
    gradients: dict[Block, Block]  # by parameter, from the first layer on
    updates: dict[Block, Block]  # the next value of each parameter that is trained, and of each state

    def after(self, name: str) -> Block:
        """An input as the next step finds it."""
        return self.updates.get(self.given[name], self.given[name])

    @property
    def final(self) -> dict[str, Block]:
        return {name: self.after(name) for name in self.given}


def training_step(scope: Scope, network: Network, source: Source, one_hot: bool = False) -> Step:
    """With `one_hot`, the caller vouches that each row of Y sums to 1."""
    given = _declare_inputs(scope, network, source)
    record, backward = forward(scope, network, given["X"], given)
    loss, last, y = _loss(record), record.last, given["Y"]

    record.role = "backward"
    error = _reduced(network, LOSSES[network.loss].gradient(last, y, one_hot), y)
    backward(last.tape.delta(last, "G_out", error, "G_[out]"))
    gradients = {block: record.gradients[block] for block in given.values() if block in record.gradients}
    updates = _update(record, gradients)

    # A first layer may show blocks that lead only to ∂J/∂X, which nothing needs.
    needed = set(in_order([loss, *updates.values()], set(given.values())))
    return Step(network, given, [block for block in scope.blocks if block in needed], record, loss, gradients, updates)


def forward(scope: Scope, network: Network, x: Block, given: Mapping[str, Block]) -> tuple[PassRecord, Backward]:
    record = PassRecord(scope, network, given)
    return record, record.run(network.stages, x)[1]


def loss_at(scope: Scope, network: Network, given: Mapping[str, Block]) -> tuple[PassRecord, Block]:
    """The forward pass and its loss J."""
    record, _ = forward(scope, network, given["X"], given)
    return record, _loss(record)


def _loss(record: PassRecord) -> Block:
    network, given = record.network, record.given
    loss = _reduced(network, LOSSES[network.loss].value(record.last, given["Y"]), given["Y"])
    weights = [given[name] for name, parameter in network.parameters.items() if parameter.is_weight]
    if "weight_decay" in given and weights:
        loss = loss + given["weight_decay"] * added([half_squares(block) for block in weights])
    return record.scope.add("J", loss, "J", Look("forward", "step.loss"))


def _reduced(network: Network, summed: Expr, y: Expr) -> Expr:
    return summed / y.shape[0] if network.reduction == "mean" and y.shape[0] > 1 else summed


def _declare(scope: Scope, name: str, source: Source, symbol: str, look: Look) -> Block:
    """Numbers are there to be edited. What comes from other cells is only carried."""
    expr = source(name)
    return scope.add(name, expr, symbol, look if isinstance(expr, Constant) else look._replace(role="carried"))


def declare_parameters(scope: Scope, network: Network, source: Source) -> dict[str, Block]:
    blocks = {}
    for stage in network.all_stages:
        for parameter in stage.parameters:
            look = Look("given", parameter.caption, (stage.input_labels * parameter.is_weight, stage.output_labels))
            blocks[parameter.name] = _declare(scope, parameter.name, source, f"{parameter.key}_[{stage.label}]", look)
    return blocks


def _declare_inputs(scope: Scope, network: Network, source: Source) -> dict[str, Block]:
    given = {
        "X": _declare(scope, "X", source, "X", Look("given", "step.samples", (SAMPLES, INPUTS))),
        "Y": _declare(scope, "Y", source, "Y", Look("given", "step.targets", (SAMPLES, TARGETS))),
        **declare_parameters(scope, network, source),
    }
    for name, symbol in SETTINGS.items():
        counts_steps = name == "step_number"  # it says which step this is, so it is not for editing
        if name in network.start or (counts_steps and OPTIMIZERS[network.optimizer].shared):
            look = Look("constant" if counts_steps else "given", f"step.{name}", unrounded=True)
            given[name] = _declare(scope, name, source, symbol, look)
    for name, (letter, parameter) in network.states.items():
        look = Look("given", f"step.{letter}", given[parameter.name].look.axes)
        given[name] = _declare(scope, name, source, parameter.symbol_of(letter), look)
    return given


def _update(record: PassRecord, gradients: dict[Block, Block]) -> dict[Block, Block]:
    scope, given, optimizer = record.scope, record.given, OPTIMIZERS[record.network.optimizer]
    shared = {
        name: scope.add(name, rule(given), symbol, Look("update", "step.correction"))
        for name, (symbol, rule) in optimizer.shared.items()
    }
    updates: dict[Block, Block] = {}

    def renew(old: Block, expr: Expr, caption: str) -> Block:
        updates[old] = scope.add(f"{old.name}_new", expr, f"{old.symbol}^[new]", Look("update", caption, old.look.axes))
        return updates[old]

    for name, parameter in record.network.parameters.items():
        if gradient := gradients.get(given[name]):
            known = {**given, **shared, "g": gradient}
            for letter, rule in optimizer.state.items():
                old = known[f"old_{letter}"] = given[parameter.name_of(letter)]
                known[letter] = renew(old, rule({**known, letter: old}), old.look.caption)
            renew(given[name], given[name] - given["lr"] * optimizer.direction(known), f"{parameter.caption}_new")
    record.kept.update(shared.values(), updates.values())
    if optimizer.divides_by_size:  # each gradient is then read three times
        record.kept.update(gradients.values())
    return updates

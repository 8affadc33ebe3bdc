"""All that a layer sees, and the record of a pass that the layers write through it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from xlnn.expr.look import Look, Tile
from xlnn.expr.node import Block, Expr, operands, replaced
from xlnn.expr.primitives import row_max
from xlnn.nn.activations import Sums
from xlnn.nn.layer import Backward
from xlnn.nn.network import Network
from xlnn.nn.scope import Scope
from xlnn.nn.stages import SAMPLES, Stage


class LayerOutput(NamedTuple):
    tape: "Tape"
    z: Block  # before the activation; the same block as k if there is none
    k: Block
    sums: Sums

    @property
    def stage(self) -> Stage:
        return self.tape.stage


class Neurons(NamedTuple):
    """A layer as units that each add up weighted inputs. The Chain rule sheet and the small diagram need this view."""

    x: Expr
    w: Block
    b: Block | None
    out: LayerOutput


@dataclass
class PassRecord:
    """What the layers have recorded. Sheets, checks and quizzes read this, and never ask what kind a layer is."""

    scope: Scope
    network: Network
    given: Mapping[str, Block]
    role: str = "forward"  # of the blocks that are being added
    stage_of: dict[Block, Stage] = field(default_factory=dict)
    kept: set[Block] = field(default_factory=set)  # worth cells of their own where space is short
    outputs: list[LayerOutput] = field(default_factory=list)
    slopes: dict[Block, Block] = field(default_factory=dict)  # σ′(Z), by Z
    deltas: dict[Block, Block] = field(default_factory=dict)  # ∂J/∂Z, by Z
    gradients: dict[Block, Block] = field(default_factory=dict)  # by parameter
    magnifiers: list[Expr] = field(default_factory=list)
    steep: list[Expr] = field(default_factory=list)  # those of the magnifiers that also bend the loss sharply
    mistakes: list[tuple[Block, str, Expr]] = field(default_factory=list)
    offered_neurons: list[Neurons] = field(default_factory=list)

    def run(self, stages: Sequence[Stage], x: Block) -> tuple[Block, Backward]:
        rules = []
        for stage in stages:
            x, rule = stage.layer.forward(x, Tape(self, stage, x))
            rules.append(rule)

        def backward(grad: Expr) -> Expr:
            for rule in reversed(rules):
                grad = rule(grad)
            return grad

        return x, backward

    @property
    def last(self) -> LayerOutput:
        return self.outputs[-1]

    @property
    def kinks(self) -> list[Block]:
        """The sums at whose zeros the loss has no single slope."""
        return [out.z for out in self.outputs if out.stage.activation.kinked]

    @property
    def neurons(self) -> list[Neurons]:
        """Empty unless every layer offers that view."""
        return self.offered_neurons if len(self.offered_neurons) == len(self.outputs) else []


class Tape:
    def __init__(self, record: PassRecord, stage: Stage, x: Block) -> None:
        self.record, self.stage, self.x = record, stage, x
        self.parameters = {parameter.key: record.given[parameter.name] for parameter in stage.parameters}
        self._tag = "out" if stage.is_output else stage.label
        self._subscript = "" if stage.is_only_hidden else f"_[{self._tag}]"

    def show(self, name: str, expr: Expr, symbol: str, keep: bool = False, **look: Any) -> Block:
        """In layer 2, show("mean", …, "μ") is the block mean_2 with the symbol μ₂. `look` has fields of a Look.

        With `keep` it has cells on the Training sheet too, which is worth it if several formulas read it.
        """
        label = self.stage.label
        subscripted = f"{symbol[:-1]},{label}]" if symbol.endswith("]") else f"{symbol}_[{label}]"
        return self.add(f"{name}_{label}", expr, subscripted, keep, **look)

    def add(self, name: str, expr: Expr, symbol: str, keep: bool = False, **look: Any) -> Block:
        """As `show`, with the name and the symbol just as given."""
        record, columns = self.record, self.stage.output_labels if expr.shape[1] == self.stage.outputs[-1] else ""
        block = record.scope.add(name, expr, symbol, Look(record.role, axes=(SAMPLES, columns))._replace(**look))
        record.stage_of[block] = self.stage
        if keep:
            record.kept.add(block)
        return block

    def within(self, x: Block) -> tuple[Block, Backward]:
        """Runs the layers that this one holds."""
        return self.record.run(self.stage.inner, x)

    def output(self, value: Expr, caption: str = "step.outputs") -> tuple[LayerOutput, Callable[[Expr], Block]]:
        """Ends a layer that has no activation. The rule that is returned gives ∂J/∂output a block."""
        stage = self.stage
        k = self._add_output(value, keep=stage.is_output, caption="step.outputs" if stage.is_output else caption)

        def named(grad: Expr) -> Block:
            if isinstance(grad, Block):
                self.record.kept.add(grad)
                return grad
            return self.show("G_K", grad, "G_[K]", keep=True, gradient_of=k.symbol)

        return self._finish(k, k, self._sums(k, k)), named

    def activate(self, value: Expr, caption: str = "step.sums") -> tuple[LayerOutput, Callable[[Expr], Block]]:
        """Ends a layer with Z and its activation K. The rule that is returned turns ∂J/∂K into ∂J/∂Z.

        The loss is differentiated together with the output's activation, so there the rule is handed ∂J/∂Z itself.
        """
        stage, activation = self.stage, self.stage.activation
        if stage.is_output and stage.activation_name == "linear":
            return self.output(value)
        z = z_max = self.add(f"Z_{self._tag}", value, f"Z{self._subscript}", keep=True, caption=caption)
        if activation.slope is None:
            look = {"caption": "step.row_max", "axes": (SAMPLES, ""), "guards_overflow": True}
            z_max = self.add("Z_max", row_max(z), "Z_[max]", keep=True, **look)
        sums, off = self._sums(z, z_max), activation.switches_off
        caption = "step.outputs" if stage.is_output else "step.units_off" if off else "step.activations"
        k = self._add_output(activation.value(sums), caption=caption, tile="cell", zero_is_off=off)
        out = self._finish(z, k, sums)
        self.mistake(out.k, "quiz.mistake_activation", z)
        if off and activation.slope:
            self.mistake(out.k, "quiz.mistake_mask_for_value", activation.slope(sums, out.k))
            self.mistake(out.k, "quiz.mistake_min", z - out.k.expr)

        def backward(grad: Expr) -> Block:
            if stage.is_output:
                return self.record.deltas[z]
            symbol = "G_[temp]" if stage.is_only_hidden else f"G_[temp,{self._tag}]"
            return self.delta(out, f"G_temp_{self._tag}", grad * self.slope(out), symbol)

        return out, backward

    def slope(self, out: LayerOutput) -> Block:
        activation, record = self.stage.activation, self.record
        assert activation.slope
        slope = record.slopes[out.z] = self.add(
            f"sigma_prime_{self._tag}",
            activation.slope(out.sums, out.k),
            f"σ′({out.z.symbol})",
            caption="step.mask" if activation.switches_off else "step.slopes",
            tile="cell",
            zero_is_off=activation.switches_off,
            unrounded=activation.kinked,
        )
        if out.k in operands(slope.expr):  # as in K(1 − K), so Training stores K in place of Z
            record.kept.discard(out.z)
            record.kept.add(out.k)
        return slope

    def delta(self, out: LayerOutput, name: str, expr: Expr, symbol: str) -> Block:
        delta = self.record.deltas[out.z] = self.add(name, expr, symbol, keep=True, gradient_of=out.z.symbol)
        if slope := self.record.slopes.get(out.z):
            forgotten = "quiz.mistake_mask" if slope.look.zero_is_off else "quiz.mistake_slope"
            self.mistake(delta, forgotten, replaced(delta.expr, slope, 1))
        return delta

    def gradient(self, key: str, expr: Expr, tile: Tile = "array") -> None:
        """∂J/∂ one of the layer's parameters. Weight decay is added here."""
        parameter, block = next(p for p in self.stage.parameters if p.key == key), self.parameters[key]
        if parameter.is_weight and (decay := self.record.given.get("weight_decay")):
            expr = expr + decay * block
        name, symbol = parameter.name_of("G"), parameter.symbol_of("G")
        look = {"gradient_of": block.symbol, "axes": block.look.axes, "tile": tile}
        self.record.gradients[block] = self.add(name, expr, symbol, False, **look)

    def magnifies(self, *factors: Expr, steeply: bool = False) -> None:
        """Numbers that multiply a small change. The larger they are, the less the Check sheet nudges the weights.

        With `steeply`, a very large one means that no nudge can measure the slope, and the sheet says so.
        """
        self.record.magnifiers += factors
        self.record.steep += factors if steeply else ()

    def mistake(self, block: Block, text: str, answer: Expr) -> None:
        """A usual wrong answer for a block, and the key of the hint that a quiz gives for it."""
        self.record.mistakes.append((block, text, answer))

    def offer_neurons(self, x: Expr, w: Block, b: Block | None, out: LayerOutput) -> None:
        self.record.offered_neurons.append(Neurons(x, w, b, out))

    def _add_output(self, expr: Expr, **look: Any) -> Block:
        name, symbol = ("Output", "O") if self.stage.is_output else (f"K_{self._tag}", f"K{self._subscript}")
        return self.add(name, expr, symbol, **look)

    def _sums(self, z: Block, z_max: Block) -> Sums:
        return Sums(z, z_max, self.stage.negative_slope, self.record.network.relu_slope_at_zero)

    def _finish(self, z: Block, k: Block, sums: Sums) -> LayerOutput:
        self.record.outputs.append(LayerOutput(self, z, k, sums))
        return self.record.last

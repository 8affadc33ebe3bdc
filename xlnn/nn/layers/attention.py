"""Self-attention with several heads (Vaswani and others, 2017). For each sample's x of T × n, and each head of d units:

Q = x·W_q      K = x·W_k      V = x·W_v      S = Q·Kᵀ / √d      A = softmax(S), by row      C = A·V
The heads' C, side by side, are multiplied by W_o. With `causal`, a position sees only itself and those before it.

G_A = G_C·Vᵀ      G_V = Aᵀ·G_C      G_S = A ∘ (G_A − row sum(G_A ∘ A))      G_Q = G_S·K / √d      G_K = G_Sᵀ·Q / √d
"""

from math import sqrt
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from msgspec import Meta
from msgspec.structs import replace

from xlnn import limits
from xlnn.errors import XlnnError
from xlnn.expr.node import Block, Expr, Stack
from xlnn.expr.pieces import picked, sample_products
from xlnn.expr.primitives import added, column_sums, exp, row_max, row_sums, spelled, where
from xlnn.nn.layer import Backward, Bias, Defaults, Layer, Parameter, biases, uniform
from xlnn.nn.matrices import matrix
from xlnn.nn.shapes import SEQUENCE, SampleShape
from xlnn.nn.stages import POSITIONS, SAMPLES, Stage
from xlnn.nn.tape import Tape

Count = Annotated[int, Meta(ge=1)]
HEAD_UNITS = "{}"
HIDDEN_SCORE = -1e300


class Attention(Layer, frozen=True, tag="attention"):
    heads: Count = 1
    units: Count | None = None  # of all the heads together
    causal: bool = False
    project: bool = True
    bias: Bias | None = None
    W_q: Any = None
    W_k: Any = None
    W_v: Any = None
    W_o: Any = None
    b_q: Any = None
    b_k: Any = None
    b_v: Any = None
    b_o: Any = None
    mask: Any = None  # of a causal layer

    keeps_samples_whole: ClassVar[bool] = True
    notation: ClassVar[str] = "layers.attention_notation"

    def completed(self, stage: Stage, defaults: Defaults) -> Self:
        stage.require(SEQUENCE)
        limits.require(stage.inputs[0], limits.POSITIONS, f"positions in {stage}", "Use shorter sequences.")
        limits.require(self.heads, limits.HEADS, f"heads in {stage}", "Use fewer.")
        weights = {key: given for key in ("W_q", "W_k", "W_v") if (given := getattr(self, key)) is not None}
        widths = [matrix(given, f"{key} of {stage}", stage.inputs[1] == 1).shape[1] for key, given in weights.items()]
        units = self.units or next(iter([*widths, *defaults.widths]), stage.inputs[1])
        if units % self.heads:
            raise stage.misfit(
                f"but its {units} units cannot be shared among {self.heads} heads", "Make units a multiple of heads."
            )
        for key, switch in (("W_o", "project"), ("b_o", "project"), ("mask", "causal")):
            if getattr(self, key) is not None and not getattr(self, switch):
                raise XlnnError(f"{str(stage).capitalize()} has {key}, but {switch} is false. Change one of them.")
        if self.mask is not None and not (matrix(self.mask, f"mask of {stage}") > 0).any(axis=1).all():
            raise XlnnError(f"mask of {stage} has a row with no 1, and each position must look somewhere.")
        has_bias = any(getattr(self, f"b_{letter}") is not None for letter in "qkvo")
        return replace(self, units=units, bias=self.bias or ("trained" if has_bias else "none"))

    def output_shape(self, x: SampleShape) -> SampleShape:
        return (x[0], self.units or 0)

    def parameters(self, x: SampleShape) -> list[Parameter]:
        (length, inputs), units, parameters = x, self.units or 0, []
        for letter in "qkvo"[: 3 + self.project]:
            shape, axes = (
                ((units, units), (HEAD_UNITS, None)) if letter == "o" else ((inputs, units), (None, HEAD_UNITS))
            )
            start = uniform(sqrt(6 / sum(shape)), shape)  # Glorot and Bengio (2010)
            parameters.append(Parameter(f"W_{letter}", shape, f"layers.weights_{letter}", start, True, axes=axes))
            parameters += biases(f"b_{letter}", self.bias, units, columns=axes[1])
        if self.causal:
            shown: dict[str, Any] = {"axes": (POSITIONS, POSITIONS), "shown_as": "M_[{}]", "is_setting": True}
            parameters.append(
                Parameter("mask", (length, length), "layers.mask", np.tri(length), trained=False, **shown)
            )
        return parameters

    def forward(self, x: Block, tape: Tape) -> tuple[Block, Backward]:
        p, mask = tape.parameters, tape.parameters.get("mask")
        if mask:
            tape.requires(mask, row_sums(1 * (mask > 0)) > 0, "layers.blind_row")
        if mask and tape.samples > 1:
            cells = np.tile(np.arange(mask.size).reshape(mask.shape), (tape.samples, 1))
            look = {"caption": "layers.mask", "axes": (SAMPLES, POSITIONS), "unrounded": True}
            mask = tape.helper("masks", picked(mask, cells), mask.symbol, tape.fold(mask.shape), **look)
        heads = [_Head(tape, number, self.heads, mask) for number in range(1, self.heads + 1)]
        mixed = self._side_by_side(tape, "mixed", [head.mix for head in heads], "C", caption="layers.all_heads")
        result = _projected(mixed, p["W_o"], p.get("b_o")) if self.project else spelled(mixed, "{1}", mixed)
        out, named = tape.output(result, "layers.attended")
        tape.magnifies(x, p["W_q"], p["W_k"])

        def backward(grad: Expr) -> Expr:
            g_mixed = named(grad)
            if self.project:
                self._gradients(tape, "o", mixed, g_mixed)
                g_mixed = tape.part("G_mixed", "", g_mixed @ p["W_o"].T, "G_[C]", True, gradient_of=mixed.symbol)
            by_head, to_input = [head.backward(g_mixed) for head in heads], []
            for letter, parts in zip("qkv", zip(*by_head, strict=True), strict=True):
                name = letter.upper()
                g_all = self._side_by_side(tape, f"G_{name}s", list(parts), f"G_[{name}]", caption="layers.all_heads")
                self._gradients(tape, letter, x, g_all)
                to_input.append(g_all @ p[f"W_{letter}"].T)
            g_in = tape.to_input(added(to_input))
            tape.mistake(g_in, "layers.mistake_three_ways", to_input[-1])
            return g_in

        return out.k, backward

    def _side_by_side(self, tape: Tape, name: str, parts: list[Block], symbol: str, **look: Any) -> Block:
        axes = (SAMPLES, HEAD_UNITS)
        return tape.part(name, "", Stack(parts, 1), symbol, True, axes=axes, **look) if parts[1:] else parts[0]

    def _gradients(self, tape: Tape, letter: str, x: Block, grad: Block) -> None:
        tape.gradient(f"W_{letter}", x.T @ grad)
        if self.bias == "trained":
            tape.gradient(f"b_{letter}", column_sums(grad))


def _projected(x: Expr, w: Expr, b: Expr | None) -> Expr:
    return x @ w + b if b else x @ w


class _Head:
    def __init__(self, tape: Tape, number: int, count: int, mask: Block | None) -> None:
        self.tape, self.number, self.count, p = tape, number, count, tape.parameters
        self.width = p["W_q"].shape[1] // count
        self.own = slice((number - 1) * self.width, number * self.width)
        self.q, self.k, self.v = (
            self._show(
                letter.upper(),
                _projected(tape.x, p[f"W_{letter}"][:, self.own], (b := p.get(f"b_{letter}")) and b[:, self.own]),
                letter.upper(),
                caption=f"layers.head_{letter}",
            )
            for letter in "qkv"
        )
        scores = self._show(
            "scores", self._product(self.q, self.k, "right", self.width), "S", True, caption="layers.scores"
        )
        seen = spelled(where(mask > 0, scores, HIDDEN_SCORE), "{1} where {2} = 1", scores, mask) if mask else scores
        top = self._show("top", row_max(seen), "S_[max]", caption="step.row_max", is_helper=True)
        powers = exp(seen - top)
        weights = spelled(powers / row_sums(powers), "softmax({1})", seen)
        self.scores = scores
        self.weights = self._show("weights", weights, "A", True, caption="layers.attention_weights", shaded=True)
        self.mix = self._show("mix", self._product(self.weights, self.v), "C", caption="layers.mix")
        tape.record.pictures[self.weights] = tape.stage
        tape.mistake(scores, "layers.mistake_no_root", self._product(self.q, self.k, "right"))
        tape.mistake(scores, "layers.mistake_swapped", self._product(self.k, self.q, "right", self.width))
        if mask:
            unmasked = exp(scores - top)
            tape.mistake(self.weights, "layers.mistake_unmasked", unmasked / row_sums(unmasked))
            tape.mistake(self.weights, "layers.mistake_masked_late", mask * unmasked / row_sums(unmasked))

    def _show(self, name: str, expr: Expr, symbol: str, by_position: bool = False, **look: Any) -> Block:
        look["axes"] = (SAMPLES, POSITIONS if by_position else "" if look.get("is_helper") else HEAD_UNITS)
        if self.count == 1:
            return self.tape.part(name, "_h1", expr, symbol, True, **look)
        look["line"] = ("layers.head", self.number)
        return self.tape.part(name, f"_h{self.number}", expr, f"{symbol}^[({self.number})]", True, **look)

    def _product(self, left: Expr, right: Expr, transposed: str = "", over_root: int = 0) -> Expr:
        return sample_products(self.tape.samples, left, right, transposed, over_root)

    def backward(self, g_mixed: Block) -> tuple[Block, Block, Block]:
        tape, weights, g_mix = self.tape, self.weights, g_mixed[:, self.own]
        g_weights = self._show(
            "G_weights", self._product(g_mix, self.v, "right"), "G_[A]", True, gradient_of=weights.symbol
        )
        g_v = self._show("G_V", self._product(weights, g_mix, "left"), "G_[V]", gradient_of=self.v.symbol)
        through_softmax = weights * (g_weights - row_sums(g_weights * weights))
        g_scores = self._show("G_scores", through_softmax, "G_[S]", True, gradient_of=self.scores.symbol)
        g_q = self._show("G_Q", self._product(g_scores, self.k, "", self.width), "G_[Q]", gradient_of=self.q.symbol)
        g_k = self._show("G_K", self._product(g_scores, self.q, "left", self.width), "G_[K]", gradient_of=self.k.symbol)
        tape.mistake(g_v, "quiz.mistake_transpose", self._product(weights, g_mix))
        tape.mistake(g_scores, "layers.mistake_softmax", g_weights * weights * (1 - weights))
        tape.mistake(g_q, "layers.mistake_no_root", self._product(g_scores, self.k))
        tape.mistake(g_k, "layers.mistake_no_root", self._product(g_scores, self.q, "left"))
        tape.mistake(g_k, "quiz.mistake_transpose", self._product(g_scores, self.q, "", self.width))
        return g_q, g_k, g_v

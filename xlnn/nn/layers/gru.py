"""The gated recurrent unit (Cho and others, 2014), as PyTorch's GRU defines it. See recurrence.py.

A = x·W_x + b and B = h(t−1)·W_h + b_h each have the sums of r, z and n side by side.

r = sigmoid(A_r + B_r)      z = sigmoid(A_z + B_z)      n = tanh(A_n + r ∘ B_n)      h = (1 − z) ∘ n + z ∘ h(t−1)
"""

from dataclasses import replace
from typing import Any, ClassVar

from xlnn.expr.node import Block, Expr, Stack
from xlnn.expr.primitives import square
from xlnn.nn.layer import Parameter
from xlnn.nn.recurrence import CellBackward, Deltas, Moment, Recurrent, State
from xlnn.nn.shapes import SampleShape


class Gru(Recurrent, frozen=True, tag="gru"):
    b_h: Any = None

    gates: ClassVar[str] = "rzn"

    def parameters(self, x: SampleShape) -> list[Parameter]:
        w_x, w_h, b, h_0 = super().parameters(x)
        return [w_x, w_h, b, replace(b, key="b_h"), h_0]

    def cell(self, now: Moment, x: Block, state: State) -> tuple[State, CellBackward]:
        p, tape, (before,) = now.parameters, now.tape, state
        of_input = now.show("sums", x @ p["W_x"] + p["b"], "A", False, caption="layers.input_sums")
        of_state = now.show("state_sums", before @ p["W_h"] + p["b_h"], "B", caption="layers.state_sums")
        (a_r, a_z, a_n), (b_r, b_z, b_n) = ([now.gate(sums, i) for i in range(3)] for sums in (of_input, of_state))
        r = now.show("gate_r", now.activated("sigmoid", a_r + b_r), "r", caption="layers.gate_r")
        z = now.show("gate_z", now.activated("sigmoid", a_z + b_z), "z", caption="layers.gate_z")
        n = now.show("gate_n", now.activated("tanh", a_n + r * b_n), "n", caption="layers.gate_g")
        hidden = now.show("hidden", (1 - z) * n + z * before, "h", caption="layers.hidden")
        tape.mistake(n, "layers.mistake_reset", now.activated("tanh", a_n + b_n))
        tape.mistake(hidden, "layers.mistake_update", z * n + (1 - z) * before)

        def backward(g_hidden: Block, _: tuple[Expr | None, ...]) -> Deltas:
            def at_sums(gate: str, grad: Expr, slope: Expr) -> Block:
                block = now.show(f"G_gate_{gate}", grad * slope, f"δ_[{gate}]", caption="layers.at_gate_sums")
                tape.mistake(block, "quiz.mistake_slope", grad)
                return block

            d_n = at_sums("n", g_hidden * (1 - z), 1 - square(n))
            d_z = at_sums("z", g_hidden * (before - n), z * (1 - z))
            d_r = at_sums("r", d_n * b_n, r * (1 - r))
            g_input = now.show("G_sums", Stack([d_r, d_z, d_n], 1), "G_[A]", gradient_of=of_input.symbol)
            g_state = now.show("G_state_sums", Stack([d_r, d_z, d_n * r], 1), "G_[B]", gradient_of=of_state.symbol)
            return Deltas(g_input, g_state, (g_hidden * z,))

        return (hidden,), backward

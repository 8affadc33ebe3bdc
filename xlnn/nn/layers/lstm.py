"""Long short-term memory (Hochreiter and Schmidhuber, 1997), as PyTorch's LSTM defines it. See recurrence.py.

A = x·W_x + h(t−1)·W_h + b has the sums of i, f, g and o side by side. g takes tanh, and the others a sigmoid.

c = f ∘ c(t−1) + i ∘ g      h = o ∘ tanh(c)      ∂J/∂c = ∂J/∂h ∘ o ∘ (1 − tanh(c)²) + ∂J/∂c(t+1) ∘ f(t+1)
"""

from typing import Any, ClassVar

from xlnn.expr.node import Block, Expr, Stack
from xlnn.expr.primitives import square
from xlnn.nn.recurrence import CellBackward, Deltas, Moment, Recurrent, State


class Lstm(Recurrent, frozen=True, tag="lstm"):
    c_0: Any = None

    gates: ClassVar[str] = "ifgo"
    state_letters: ClassVar[str] = "hc"

    def cell(self, now: Moment, x: Block, state: State) -> tuple[State, CellBackward]:
        p, tape, (hidden_before, cell_before) = now.parameters, now.tape, state
        sums = now.show(
            "sums", x @ p["W_x"] + hidden_before @ p["W_h"] + p["b"], "A", False, caption="layers.gate_sums"
        )
        i, f, g, o = (
            now.show(
                f"gate_{gate}",
                now.activated("tanh" if gate == "g" else "sigmoid", now.gate(sums, number)),
                gate,
                caption=f"layers.gate_{gate}",
            )
            for number, gate in enumerate(self.gates)
        )
        cell = now.show("cell", f * cell_before + i * g, "c", caption="layers.cell")
        squashed = now.activated("tanh", cell)
        hidden = now.show("hidden", o * squashed, "h", caption="layers.hidden")
        tape.mistake(sums, "layers.mistake_no_state", x @ p["W_x"] + p["b"])
        tape.mistake(g, "layers.mistake_candidate", now.activated("sigmoid", now.gate(sums, 2)))
        tape.mistake(cell, "layers.mistake_forget", cell_before + i * g)
        tape.mistake(hidden, "layers.mistake_unsquashed", o * cell)

        def backward(g_hidden: Block, later: tuple[Expr | None, ...]) -> Deltas:
            own = g_hidden * o * (1 - square(squashed))
            g_cell = now.show("G_cell", own + later[0] if later[0] else own, "G_[c]", gradient_of=cell.symbol)
            if later[0]:
                tape.mistake(g_cell, "layers.mistake_no_time", own)
            at_gates = {"i": g_cell * g, "f": g_cell * cell_before, "g": g_cell * i, "o": g_hidden * squashed}
            parts = []
            for (gate, grad), value in zip(at_gates.items(), (i, f, g, o), strict=True):
                at_sums = grad * (1 - square(value)) if gate == "g" else grad * value * (1 - value)
                parts.append(now.show(f"G_gate_{gate}", at_sums, f"δ_[{gate}]", False, caption="layers.at_gate_sums"))
                tape.mistake(parts[-1], "quiz.mistake_slope", grad)
            delta = now.show("G_sums", Stack(parts, 1), "G_[A]", gradient_of=sums.symbol)
            return Deltas(delta, delta, (None, g_cell * f))

        return (hidden, cell), backward

"""The plain recurrent cell (Elman, 1990), as PyTorch's RNN defines it, with one bias. See recurrence.py.

A = x·W_x + h(t−1)·W_h + b      h = σ(A)      δ = ∂J/∂h ∘ σ′(A)
"""

from xlnn.expr.node import Block, Expr
from xlnn.nn.activations import ACTIVATIONS, NEGATIVE_SLOPE
from xlnn.nn.recurrence import CellBackward, Deltas, Moment, Recurrent, State


class Rnn(Recurrent, frozen=True, tag="rnn"):
    activation: str = "tanh"
    negative_slope: float = NEGATIVE_SLOPE

    def cell(self, now: Moment, x: Block, state: State) -> tuple[State, CellBackward]:
        p, tape, activation = now.parameters, now.tape, ACTIVATIONS[self.activation]
        is_read_again = self.activation not in ("tanh", "sigmoid")  # those have their slope from h
        sums = now.show("sums", x @ p["W_x"] + state[0] @ p["W_h"] + p["b"], "A", is_read_again, caption="step.sums")
        hidden = now.show("hidden", now.activated(self.activation, sums), "h", caption="layers.hidden", tile="cell")
        tape.record.kinks += [sums] if activation.kinked else []
        tape.mistake(sums, "layers.mistake_no_state", x @ p["W_x"] + p["b"])
        tape.mistake(hidden, "quiz.mistake_activation", sums)

        def backward(g_hidden: Block, _: tuple[Expr | None, ...]) -> Deltas:
            assert activation.slope
            look = {"caption": "step.slopes", "tile": "cell", "unrounded": activation.kinked}
            slope = now.show("slope", activation.slope(tape.sums(sums), hidden), "σ′", False, **look)
            tape.record.slopes[sums] = slope
            delta = now.show("G_sums", g_hidden * slope, "G_[A]", gradient_of=sums.symbol)
            tape.mistake(delta, "quiz.mistake_slope", g_hidden)
            return Deltas(delta, delta, (None,))

        return (hidden,), backward

"""A finite-difference test of every gradient at once.

Along one fixed direction D, the slope (J(W + hD) − J(W − hD)) / 2h must equal Σ G ∘ D.
"""

from dataclasses import dataclass

import numpy as np

from xlnn.expr.node import Block, Expr, lift
from xlnn.expr.primitives import absolute, added, differs, largest_of, total
from xlnn.nn.scope import Scope
from xlnn.nn.step import Step, loss_at

NUDGE = 1e-5
RELATIVE_ERROR = 1e-6
ROUNDING = 1e-14  # of the numbers that J is made from
GOLDEN_RATIO = 0.6180339887498949


@dataclass(frozen=True)
class GradientCheck:
    directions: list[Block]
    nudged: list[list[Block]]  # the passes at W + hD and W − hD
    results: list[Block]
    agrees: Expr
    crosses_kink: Expr


def gradient_check(step: Step) -> GradientCheck:
    name = Scope("probe")
    directions, first = {}, 1
    for parameter in step.gradients:
        symbol = "D" + parameter.symbol[1:].replace("[", "[b" if parameter.name[0] == "b" else "[")
        entries = lift(_direction(first, parameter.size).reshape(parameter.shape))
        directions[parameter] = name(f"along_{parameter.name}", entries, symbol, role="constant", axes=parameter.axes)
        first += parameter.size

    # Large inputs and weights turn a small nudge into a large one, so h shrinks with them.
    sizes = [absolute(block) for one in step.passes for block in (one.x, one.w)]
    h = name("h", NUDGE / largest_of([1, *sizes]), "h", caption="check.nudge", whole=True)
    sides = []
    for sign, word in (("+", "plus"), ("−", "minus")):
        side = Scope(f"probe_{word}", mark=sign, overrides={"role": "working"})
        moved = {
            of.name: side(of.name, of + h * along if sign == "+" else of - h * along, of.symbol, axes=of.axes)
            for of, along in directions.items()
        }
        sides.append((side.blocks, *loss_at(side, step.network, step.given | moved)))
    (above, passes_above, loss_above), (below, passes_below, loss_below) = sides

    terms = [step.gradients[of] * along for of, along in directions.items()]
    measured = name("measured", (loss_above - loss_below) / (2 * h), "", caption="check.measured", role="forward")
    measured.repeatable = False  # dividing by h magnifies the digits that a save cuts off
    claimed = name("claimed", added([total(term) for term in terms]), "", caption="check.claimed", role="backward")
    last = passes_above[-1]
    assert step.passes[-1].delta
    noise = ROUNDING * (
        1 + absolute(loss_above) + total(absolute(last.z) * (absolute(step.passes[-1].delta) + _logits(step)))
    )
    allowed = RELATIVE_ERROR * added([total(absolute(term)) for term in terms]) + noise / h
    tolerance = name("tolerance", allowed, "", caption="check.tolerance", whole=True)
    flips = [
        total(1 * differs(1 * (up.z > 0), 1 * (down.z > 0)))
        for up, down in zip(passes_above, passes_below, strict=True)
        if up.layer.activation.kinked
    ]
    results = [h, measured, claimed, tolerance]
    return GradientCheck(
        list(directions.values()), [above, below], results, absolute(measured - claimed) <= tolerance, added(flips) > 0
    )


def _logits(step: Step) -> float:
    """Cross-entropy is a difference of numbers the size of Z, however small it comes out."""
    return float(step.network.loss == "cross_entropy")


def _direction(first: int, count: int) -> np.ndarray:
    """Entries of either sign and of size 0.5 to 1, so that no weight is left out and errors do not cancel."""
    spread = np.arange(first, first + count) ** 2 * GOLDEN_RATIO % 1
    return np.where(spread < 0.5, spread - 1, spread).round(2)

"""What a student is asked for, and the usual ways of getting it wrong. All of it comes from the step's own graph."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from xlnn.classroom.student import Student
from xlnn.columns import Array
from xlnn.expr.node import TRANSPOSE, Apply, Block, Expr, in_order, lift, operands, rewrite
from xlnn.expr.primitives import absolute, added, if_error, largest, where
from xlnn.nn.network import Network
from xlnn.nn.scope import Scope
from xlnn.nn.step import Step, training_step

EXACT = 1e-6
DECIMALS = 3


@dataclass(frozen=True)
class Problem:
    student: Student
    given: dict[str, Array]
    decimals: int | None  # None: the answers are short, and must be exact


def tolerance(decimals: int | None) -> float:
    """One in the last place from the rounded answer, which is itself up to a half from the true one."""
    return EXACT if decimals is None else 1.501 * 10.0**-decimals


def solve(scope: Scope, network: Network, given: Mapping[str, Array]) -> Step:
    return training_step(scope, network, lambda name: lift(given[name]), one_hot=True)


def starting_from(step: Step, given: Mapping[str, Array]) -> dict[Block, Array]:
    """What sets a step to another problem's numbers, so that one graph serves a whole class."""
    return {block: given[name] for name, block in step.given.items()}


def asked(step: Step) -> list[Block]:
    """Z_max is left out: only a computer needs it."""
    return [block for block in step.computed if block.name != "Z_max"]


def as_printed(block: Block) -> Expr:
    """The block's rule as the student reads it. With rounded numbers, that can differ from its formula."""

    def literal(node: Expr) -> Expr | None:
        return node.primitive.printed(*node.args[1:]) if isinstance(node, Apply) and node.primitive.printed else None

    rearranged = any(literal(node) for node in in_order([block.expr], operands(block.expr)))
    return rewrite(block.expr, literal) if rearranged else block.expr


def flag(condition: Expr) -> Expr:
    """1 or 0, and 0 for an error. A bare FALSE would not do: in Excel it is greater than any number."""
    return if_error(where(condition, 1, 0), 0)


def agrees(answer: Expr, expected: Expr | float, within: float) -> Expr:
    return flag(largest(absolute(answer - expected)) <= within)


def shows_no_work(step: Step, answer: Expr, within: float) -> Expr:
    """All zeros, or a copy of a given matrix. No problem has such an answer."""
    matrices = (step.given[name] for name in ("X", "Y", *step.network.parameter_names))
    givens = [given for given in matrices if given.shape == answer.shape]
    return added([agrees(answer, 0, within), *(agrees(answer, given, within) for given in givens)]) > 0


def usual_mistakes(step: Step, block: Block) -> Iterator[tuple[str, Expr]]:
    """The name of each usual mistake in a block, and the answer that it gives."""

    def with_(old: Expr, new: Expr) -> Expr:
        return rewrite(block.expr, lambda node: new if node is old else None)

    for one, above in zip(step.passes, [*step.passes[1:], None], strict=True):
        if block is one.delta and one.slope:
            yield "mask" if one.layer.activation.switches_off else "slope", with_(one.slope, lift(1))
        if block is one.delta:
            yield ("early", with_(above.w, step.updates[above.w])) if above else ("sign", 0 - block.expr)
        if block is one.z:
            yield from [("bias", with_(one.b, lift(0)))] if one.b else []
            yield from (("transposed", with_(m, m.T)) for m in (one.x, one.w) if m.shape[0] == m.shape[1] > 1)
        if block is one.k and one.k is not one.z:
            yield "activation", one.z
        if block is one.k and one.slope and one.layer.activation.switches_off:
            yield from [("mask_for_value", one.slope.expr), ("min", one.z - block.expr)]
    if block is step.loss and step.network.loss == "squared_error":
        yield "half", 2 * block.expr
    for parameter in step.gradients:
        if block is step.updates[parameter]:
            yield "added", with_(step.given["lr"], 0 - step.given["lr"])
    if block.role == "backward":
        yield "transpose", rewrite(block.expr, _untransposed)


def _untransposed(node: Expr) -> Expr | None:
    """Only a square matrix still fits without its transpose."""
    if isinstance(node, Apply) and node.primitive is TRANSPOSE and node.shape == node.args[0].shape:
        return node.args[0]
    return None

"""Tells a made-up matrix from an honest slip. It is both unrelated to the right one, and leaves little to do."""

from xlnn.classroom.exercise import agrees, flag
from xlnn.expr.node import Expr
from xlnn.expr.primitives import absolute, added, column_sums, row_sums, squares, total, where

LARGEST_BIAS = 2
NEGLIGIBLE = 0.02  # a number so small leaves no real sum to do


def is_related(answer: Expr, expected: Expr, wrong_cells: Expr, within: float) -> Expr:
    """More than 0 if it is as one slip would leave it."""
    slack = answer.size * within
    same_sum = agrees(absolute(total(answer)), absolute(total(expected)), slack)
    misplaced = same_sum * agrees(squares(answer), squares(expected), slack)
    if min(answer.shape) == 1:
        return misplaced + (2 * total(wrong_cells) <= answer.size)
    # One misread number spoils a row or a column, and a bias shifts each column as a whole.
    in_one_line = added([_count(sums(wrong_cells)) <= 1 for sums in (row_sums, column_sums)])
    shift = answer[0, :] - expected[0, :]
    shifted = agrees(answer - expected, shift, 2 * within) * agrees(shift, 0, LARGEST_BIAS + within)
    return misplaced + in_one_line + shifted + (3 * total(wrong_cells) <= answer.size)


def leaves_little_to_do(pairs: list[tuple[Expr, Expr]]) -> Expr:
    """More than 0 if it is mostly one number, or if it or a matrix made from it, cell by cell, is mostly zeros.

    The pairs are the student's matrix with the solution's: first the one in question, then those made from it.
    """
    answer, solution = pairs[0]
    (height, width), third = answer.shape, answer.size // 3
    # In a single row or column, one misread number changes every cell, and may well switch most of them off.
    signs = [_far_fewer(own, right, third if min(height, width) > 1 else 0) for own, right in pairs]
    if min(height, width) > 1:  # only a few samples are left
        signs += [_far_fewer(_by_row(own), _by_row(right), height // 3) for own, right in pairs]
    corners = [(0, 0), (height - 1, width - 1)] if answer.size > 3 else []
    return added(signs + [_far_fewer(answer - answer[cell], solution - solution[cell], third) for cell in corners])


def _far_fewer(own: Expr, solution: Expr, most: int) -> Expr:
    left, usual = _count(own), _count(solution)
    return flag((left <= most) * (2 * left <= usual) * (usual > 0))


def _by_row(cells: Expr) -> Expr:
    return row_sums(absolute(cells))


def _count(cells: Expr) -> Expr:
    return total(where(absolute(cells) > NEGLIGIBLE, 1, 0))

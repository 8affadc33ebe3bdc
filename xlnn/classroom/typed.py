"""The number that a student meant by what is in a cell, read alike by `grade` and by a practice sheet."""

from functools import reduce

import numpy as np

from xlnn.classroom.exercise import DECIMALS
from xlnn.data.read.cells import parse_quantity
from xlnn.expr.node import Expr, Primitive
from xlnn.expr.primitives import absolute, differs, equal, if_error, where

_REPLACEMENTS = {wide: str(digit) for digit, wide in enumerate("０１２３４５６７８９")}
_REPLACEMENTS |= dict.fromkeys("−–—‐－ー▲", "-") | dict.fromkeys(",，．。", ".") | dict.fromkeys(" \u00a0\u3000", "")
_TO_PLAIN = str.maketrans(_REPLACEMENTS)
_PLAIN = reduce(
    lambda text, change: f'SUBSTITUTE({text},"{change[0]}","{change[1]}")', _REPLACEMENTS.items(), "CLEAN({0})"
)


def _number(cell: object) -> float | str:
    """An answer is small, so a comma in it is a decimal mark. TRUE is the 1 that a formula such as Z>0 gives."""
    if isinstance(cell, bool):
        return float(cell)
    plain = cell.translate(_TO_PLAIN) if isinstance(cell, str) else cell
    quantity = parse_quantity(plain) or parse_quantity(cell)  # 1,234.5 has both marks
    if quantity is None or quantity.unit not in ("", "%"):
        return ""
    return quantity.value(".") / (100 if quantity.unit else 1)


# MID(1/2,2,1) is the spreadsheet program's own decimal mark: the middle of "0.5" or "0,5".
number_in = Primitive(
    np.frompyfunc(_number, 1, 1),
    None,
    cell=f'IF(OR(ISNUMBER({{0}}),ISLOGICAL({{0}})),{{0}}*1,IFERROR(VALUE(SUBSTITUTE({_PLAIN},".",MID(1/2,2,1))),""))',
    numeric=False,
)


def as_meant(number: Expr, expected: Expr, decimals: int | None) -> Expr:
    """A program with the other decimal mark turns 5,438 into 5438 as it is typed. This turns it back."""
    if decimals not in (None, DECIMALS):
        return number
    is_thousands = equal(number % 1, 0)
    if decimals is None:  # nobody types 2,000 for an exact 2
        is_thousands = is_thousands * differs(number % 10, 0)
    is_nearer = absolute(number / 1000 - expected) < absolute(number - expected)
    return where(if_error(is_thousands * (absolute(number) >= 1000) * is_nearer, 0), number / 1000, number)

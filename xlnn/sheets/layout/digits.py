"""How many digits a number shows."""

from collections.abc import Iterable
from math import floor, log10
from typing import NamedTuple

import numpy as np

from xlnn.columns import Array, Column
from xlnn.expr.node import Expr
from xlnn.expr.primitives import absolute
from xlnn.sheets.layout.sheet import Sheet
from xlnn.xlsx.model import Style


class Digits(NamedTuple):
    decimals: int
    column_width: float
    general: bool = False  # as many decimals as each number has, and as fit

    @property
    def number_format(self) -> str:
        return "0." + "0" * self.decimals


SHORT, USUAL, LONG = Digits(4, 8.3, general=True), Digits(4, 9.5), Digits(9, 13.5)


def digits_for(matrices: Iterable[Array]) -> Digits:
    """A network small enough to follow on a calculator shows as many decimals as one."""
    listed = list(matrices)
    if all(is_short(values) for values in listed):
        return SHORT
    return LONG if max(values.size for values in listed) <= 4 else USUAL


def is_short(values: Array) -> bool:
    with np.errstate(all="ignore"):
        return values.dtype != object and bool((np.abs(values - values.round(4)) < 1e-12).all())


def units_format(targets: list[Column]) -> str:
    """For values in the user's own units: about five digits of a typical one."""
    typical = (c.values if c.values.size else np.array(c.scaling[:2] if c.scaling else 1) for c in targets)
    sizes = [float(np.abs(values).max()) for values in typical]
    if max(sizes) >= 1e12 or 0 < min(sizes) < 1e-4:
        return "0.000E+0"
    return ("#,##0." + "0" * max(0, 4 - floor(log10(min(sizes) or 1)))).rstrip(".")


def keep_readable(sheet: Sheet, cells: Expr, digits: Digits = USUAL) -> None:
    """Keeps a small number from showing as 0, and a large one as ###, whatever the reader types.

    Give it one rectangle: programs disagree on how a rule over several ranges is anchored.
    """
    size, small = absolute(cells), "0.0E+0" if digits.column_width < 9 else "0.00E+0"
    sheet.highlight([cells], (size > 0) * (size < 10.0 ** (1 - digits.decimals)), Style(number_format=small))
    if not digits.general:
        sheet.highlight([cells], size >= 1e7, Style(number_format=small))
        sheet.highlight([cells], (size >= 1e4) * (size < 1e7), Style(number_format="0"))
        if digits.column_width < 12:
            sheet.highlight([cells], (size >= 100) * (size < 1e4), Style(number_format="0.00"))
        else:
            sheet.highlight([cells], (size >= 10) * (size < 1e4), Style(number_format="0.000000"))

"""Comparing a recalculated workbook's cells with what they should hold, and keeping the first fault of each block."""

import re
from functools import cache
from typing import Any

import numpy as np

from xlnn.columns import Array
from xlnn.expr.evaluate import Values, as_numbers, as_texts
from xlnn.expr.node import Block, Expr, operands
from xlnn.verify.report import Report, WrongCell
from xlnn.verify.survey import Survey, first
from xlnn.xlsx.engines import EQUALS_ZERO, ERRORS
from xlnn.xlsx.saved import Cells

TOLERANCE = 1e-9  # × max(1, |expected|)
OVERFLOW = 1e150  # its square is near the largest number there is
_SUMS = re.compile(r"Z_(\d+|out)$")


class Judge:
    def __init__(self, survey: Survey, cells: Cells, engine: str) -> None:
        self.survey, self.book, self.engine = survey, survey.book, engine
        self.read = cache(lambda key: survey.spot(key).read(cells))
        self._numbers = cache(lambda key: as_numbers(self.read(key)))
        self._faults: dict[str, WrongCell | None] = {}
        self._not_numbers: set[str] = set()  # blocks whose only fault is errors or text in place of numbers
        self._diverged = False

    def see(self, key: str, expected: Array) -> Array:
        """Judges a block, and returns the workbook's numbers for it; or, if it has no cells, the expected ones."""
        if expected.dtype != object:
            self._diverged |= bool((np.abs(expected) >= OVERFLOW).any())
        if key not in self.survey.blocks:
            return expected
        found = self.read(key)
        expected = np.broadcast_to(expected, found.shape)
        if expected.dtype == object:
            wrong = as_texts(found) != as_texts(expected)
        else:
            wrong = _differ(self._numbers(key), expected)
            if key.startswith(("typed_", "predict_")):  # on Predict, NaN stands for a row that should have no answer
                wrong |= np.isnan(expected) & (found != "")
        self._record(key, wrong, expected)
        numbers = self._numbers(key)
        # A weighted sum goes on as the engine compares it, so that it falls on the same side of a kink.
        return np.where(np.abs(numbers) < EQUALS_ZERO[self.engine], 0.0, numbers) if _SUMS.search(key) else numbers

    def judge_the_rest(self) -> None:
        """Copies, chart data and the teaching sheets' own sums are held against their definitions.

        A sentence need only be there, since programs spell numbers differently.
        """
        idle = "shown_X" in self.survey.blocks and "shown_X" not in self._faults  # the selector names no step
        for key, block in self.survey.blocks.items():
            if key in self._faults or block.constant or (idle and key.startswith(("shown_", "picture_"))):
                continue
            found, numbers = self.read(key), self._numbers(key)
            expected = np.full(found.shape, "a value", dtype=object)
            wrong = np.zeros(found.shape, bool)
            if self.book.places[block].is_single and not block.magnifies_rounding:
                expected = np.broadcast_to(self._from_operands(block), found.shape)
                wrong = _differ(numbers, as_numbers(expected))
            if np.isnan(numbers).any():
                wrong |= np.isin(found, ERRORS) & (found != expected)  # a user's own label may look like an error
            self._record(key, wrong, expected)

    def _from_operands(self, block: Block) -> Array:
        known: dict[Expr, Array] = {}
        pending = operands(block.expr)
        while pending:
            operand = pending.pop()
            if operand not in self.book.places:
                pending += operands(operand.expr)
            elif operand.key in self.survey.blocks:
                known[operand] = self._as_built(operand)
        return Values(known)[block.expr]

    def _as_built(self, operand: Block) -> Array:
        """The engine's values in the shape that formulas were written for, whatever has been inserted since."""
        block, numbers = self.survey.blocks[operand.key], self._numbers(operand.key)
        if block is operand:
            return self.read(operand.key) if np.isnan(numbers).any() else numbers
        strip = np.full(operand.shape, np.nan)
        rows: Array = self.book.places[block].top - self.book.places[operand].top + np.arange(block.shape[0])
        strip[rows] = numbers
        if block.scope == "run" and (opener := "start_" + block.name.removesuffix("_new")) in self.survey.blocks:
            strip[: block.shape[0]] = self._numbers(opener)
        return strip

    def _record(self, key: str, wrong: Array, expected: Array) -> None:
        lost = self.survey.lost_formulas(key)
        fault = None
        if (faulty := wrong | lost).any():
            at = first(faulty)
            was_lost = bool(np.broadcast_to(lost, faulty.shape)[at])
            fault = WrongCell(
                key, self.survey.spot(key).address(at), _plain(self.read(key)[at]), _plain(expected[at]), was_lost
            )
            if not lost.any() and np.isnan(self._numbers(key)[wrong]).all():
                self._not_numbers.add(key)
        self._faults[key] = self._faults.get(key) or fault

    def report(self) -> Report:
        excused = self._not_numbers if self._diverged else set()
        wrong = [fault for key, fault in self._faults.items() if fault and key not in excused]
        return Report(
            self.engine, len(self._faults), sum(self.read(key).size for key in self._faults), wrong, self._diverged
        )


def _differ(found: Array, expected: Array) -> Array:
    """Nothing is expected of a cell whose operands are errors."""
    with np.errstate(all="ignore"):
        return np.isfinite(expected) & ~(np.abs(found - expected) <= TOLERANCE * np.maximum(1, np.abs(expected)))


def _plain(value: Any) -> float | str:
    if isinstance(value, float | int | np.number):
        return float(value) if np.isfinite(value) else ""
    return "" if value is None else str(value)

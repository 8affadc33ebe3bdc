"""Comparing a recalculated workbook's cells with what they should hold, and keeping the first fault of each block."""

from functools import cache
from typing import Any

import numpy as np

from xlnn.columns import Array
from xlnn.expr.evaluate import Values, as_numbers, as_texts
from xlnn.expr.node import Apply, Block, Deferred, Expr, in_order, operands
from xlnn.expr.primitives import if_error
from xlnn.saved.block_finder import BlockFinder, first
from xlnn.verify.report import Report, WrongCell
from xlnn.xlsx.engines import EQUALS_ZERO, ERRORS
from xlnn.xlsx.saved_values import CellReader

TOLERANCE = 1e-9  # × max(1, |expected|)
LAST_DIGIT = 1e-14  # of a number that a program has saved with 15 digits
OVERFLOW = 1e150  # its square is near the largest number there is


class CellChecker:
    def __init__(self, finder: BlockFinder, cells: CellReader, engine: str) -> None:
        """`engine` is empty for saved values, which any program may have worked out."""
        self.finder, self.book, self.engine = finder, finder.book, engine
        self.read = cache(lambda key: finder.location(key).read(cells))
        self._numbers = cache(lambda key: as_numbers(self.read(key)))
        self._faults: dict[str, WrongCell | None] = {}
        self._not_numbers: set[str] = set()  # blocks whose only fault is errors or text in place of numbers
        self._diverged = False
        self._passed_over: set[Expr] = set()

    def found(self, key: str) -> Array | None:
        """A block's numbers, if the workbook has it."""
        return self._numbers(key) if key in self.finder.blocks else None

    def compare(
        self, key: str, expected: Array, slack: Array | float = 0, has_kink: bool = False, nan_is_blank: bool = False
    ) -> Array:
        """Judges a block, and returns the workbook's numbers for it; or, if it has no cells, the expected ones.

        `slack` is allowed beyond the tolerance, where the last digits of an operand count for more.
        With `nan_is_blank`, NaN stands for a cell that should be empty, as in a row of Predict with no answer.
        """
        if expected.dtype != object:
            self._diverged |= bool((np.abs(expected) >= OVERFLOW).any())
        if key not in self.finder.blocks:
            return expected
        found = self.read(key)
        expected = np.broadcast_to(expected, found.shape)
        if expected.dtype == object:
            wrong = as_texts(found) != as_texts(expected)
        else:
            wrong = _differ(self._numbers(key), expected, slack)
            if nan_is_blank:
                wrong |= np.isnan(expected) & (found != "")
        self._record(key, wrong, expected)
        numbers = self._numbers(key)
        # A weighted sum goes on as the engine compares it, so that it falls on the same side of a kink.
        return np.where(np.abs(numbers) < EQUALS_ZERO.get(self.engine, 0), 0.0, numbers) if has_kink else numbers

    def pass_over_readers(self, key: str) -> None:
        """Nothing is expected of the blocks that follow from this one, up to an IFERROR that stops its errors."""
        self._passed_over.add(self.finder.blocks[key])
        for node in in_order(self.finder.blocks.values()):
            stops_errors = isinstance(node, Apply) and node.primitive is if_error
            if not stops_errors and not self._passed_over.isdisjoint(node.args):
                self._passed_over.add(node)

    def check_the_rest(self) -> None:
        """Copies, chart data and the teaching sheets' own sums are held against their definitions.

        A sentence need only be there, since programs spell numbers differently.
        """
        for key, block in self.finder.blocks.items():
            if key in self._faults or block.constant or block in self._passed_over:
                continue
            found, numbers = self.read(key), self._numbers(key)
            expected = np.full(found.shape, "a value", dtype=object)
            wrong = np.zeros(found.shape, bool)
            if (
                self.book.places[block].is_single
                and block not in self.book.unrepeatable
                and (known := self._operands(block)) is not None
            ):
                expected = np.broadcast_to(Values(known)[block.expr], found.shape)
                wrong = _differ(numbers, as_numbers(expected))
                if wrong.any() and any(np.isin(self.read(operand.key), ERRORS).any() for operand in known):
                    wrong[:] = False  # nothing is expected of a cell whose operands are errors
                elif wrong.any():
                    wrong = _differ(numbers, as_numbers(expected), _rounding(block, known, as_numbers(expected)))
            if np.isnan(numbers).any():
                wrong |= np.isin(found, ERRORS) & (found != expected)  # a user's own label may look like an error
            self._record(key, wrong, expected)

    def _operands(self, block: Block) -> dict[Block, Array] | None:
        """The engine's values for all that a block reads, or None if the workbook lacks some of that."""
        known: dict[Block, Array] = {}
        pending, seen = operands(block.expr), set()
        while pending:
            if (operand := pending.pop()) in seen:
                continue
            seen.add(operand)
            place = self.book.places.get(operand)
            if place and operand.key in self.finder.blocks:
                known[operand] = self._as_built(operand)
            elif place and (place.style is not None or isinstance(operand.expr, Deferred)):
                return None
            else:
                pending += operands(operand.expr)
        return known

    def _as_built(self, operand: Block) -> Array:
        """The engine's values in the shape that formulas were written for, whatever has been inserted since."""
        block, numbers = self.finder.blocks[operand.key], self._numbers(operand.key)
        if block is operand:
            return self.read(operand.key) if np.isnan(numbers).any() else numbers
        strip = np.full(operand.shape, np.nan)
        rows: Array = self.book.places[block].top - self.book.places[operand].top + np.arange(block.shape[0])
        strip[rows] = numbers
        if (start := self.book.places[block].start) and start.key in self.finder.blocks:
            strip[: block.shape[0]] = self._numbers(start.key)
        return strip

    def _record(self, key: str, wrong: Array, expected: Array) -> None:
        lost = self.finder.lost_formulas(key)
        fault = None
        if (faulty := wrong | lost).any():
            cell = first(faulty)
            was_lost = bool(np.broadcast_to(lost, faulty.shape)[cell])
            fault = WrongCell(
                key,
                self.finder.location(key).address(cell),
                _plain(self.read(key)[cell]),
                _plain(expected[cell]),
                was_lost,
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


def _rounding(block: Block, known: dict[Block, Array], expected: Array) -> Array:
    """How far a block moves with its operands' last digits, and with those that an engine may compare as 0."""
    random = np.random.default_rng(0)

    def shaken(values: Array) -> Array:
        exact = (values == values.round()) & (np.abs(values) < 1 / LAST_DIGIT)  # such as counts and positions
        return np.where(exact, values, values * (1 + LAST_DIGIT * random.choice([-1, 1], values.shape)))

    def flushed(values: Array) -> Array:
        return np.where(np.abs(values) < max(EQUALS_ZERO.values()), 0.0, values)

    moves = []
    for change in (shaken, shaken, shaken, flushed):
        changed = {operand: cells if cells.dtype == object else change(cells) for operand, cells in known.items()}
        moves.append(np.abs(as_numbers(Values(changed)[block.expr]) - expected))
    return 4 * np.fmax.reduce(moves)


def _differ(found: Array, expected: Array, slack: Array | float = 0) -> Array:
    """Nothing is expected of a cell whose operands are errors."""
    with np.errstate(all="ignore"):
        allowed = TOLERANCE * np.maximum(1, np.abs(expected)) + np.nan_to_num(slack)
        return np.isfinite(expected) & ~(np.abs(found - expected) <= allowed)


def _plain(value: Any) -> float | str:
    if isinstance(value, float | int | np.number):
        return float(value) if np.isfinite(value) else ""
    return "" if value is None else str(value)

"""Marking one returned file. Errors carry forward, so that one slip costs once."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from xlnn.classroom.exercise import EXACT, Problem, agree, asked, solve, usual_mistakes
from xlnn.classroom.key import Key
from xlnn.columns import Array
from xlnn.data import parse_number
from xlnn.errors import XlnnError
from xlnn.expr.evaluate import Values
from xlnn.expr.node import Block, Expr
from xlnn.language import Words
from xlnn.nn.scope import Scope
from xlnn.verify.stored import Spot, Stored
from xlnn.xlsx.engines import default_engine, recalculated
from xlnn.xlsx.saved import Cells


@dataclass
class Row:
    """The result for one file, or for a student who returned none."""

    student: str = ""
    file: str = ""
    marks: dict[str, int] = field(default_factory=dict)  # by block; empty if the file could not be marked
    first_mistake: str = ""
    notes: list[str] = field(default_factory=list)
    problem: str = ""  # its id in the key

    @property
    def score(self) -> int | None:
        return sum(self.marks.values()) if self.marks else None


class Examiner:
    def __init__(self, key: Key, words: Words) -> None:
        self.key, self.words = key, words
        self.step = solve(Scope(), key.network, next(iter(key.problems.values())).given)
        self.blocks = asked(self.step)

    def mark_file(self, path: Path, shown: str) -> Row:
        row, words = Row(file=shown), self.words
        if path.name.startswith(("~$", ".~lock.")):
            row.notes.append(words("grades.lock_file"))
        elif path.suffix.lower() not in (".xlsx", ".xlsm"):
            row.notes.append(words("grades.not_xlsx"))
        else:
            try:
                self._mark_workbook(Stored(path), row)
            except XlnnError as error:
                row.notes.append(words("grades.unreadable", cause=str(error).replace(str(path), shown)))
        return row

    def _mark_workbook(self, stored: Stored, row: Row) -> None:
        identity = str(stored.description.get("problem"))
        if stored.kind != "quiz" or identity not in self.key.problems:
            row.notes.append(self.words("grades.other_quiz", student=stored.description.get("student", "?")))
            return
        problem = self.key.problems[identity]
        row.student, row.problem = problem.student, identity
        spots: dict[str, Spot] = {}
        for block in [*self.step.given.values(), *self.blocks]:
            try:
                spots[block.name] = _answer_cells(stored, block)
            except XlnnError:
                row.notes.append(self.words("grades.block_lost", block=block.name))
        if any((stored.has_formula(spot) & (spot.read(stored.cells) == "")).any() for spot in spots.values()):
            with recalculated(stored.path, default_engine()) as cells:  # the formulas were saved with no results
                found = _numbers(spots, cells)
        else:
            found = _numbers(spots, stored.cells)
        changed = [
            name for name, given in problem.given.items() if name in found and not agree(found[name], given, EXACT)
        ]
        if changed:
            row.notes.append(self.words("grades.givens_changed", blocks=", ".join(changed)))
        self._mark(problem, found, row)

    def _mark(self, problem: Problem, found: dict[str, Array], row: Row) -> None:
        # The student's own matrices so far. One that is not filled in is taken as it follows from the rest.
        own: dict[Expr, Array] = {block: problem.given[name] for name, block in self.step.given.items()}
        solution, within = Values(own), problem.tolerance
        for block in self.blocks:
            answer, values = found.get(block.name, np.full(block.shape, np.nan)), Values(own)
            right = any(agree(answer, expected, within) for expected in (solution[block], values[block]))
            row.marks[block.name] = int(right and not problem.shows_no_work(answer))
            if not row.marks[block.name] and not row.first_mistake:
                reason = self._reason(block, answer, values, problem)
                row.first_mistake = f"{block.name}: {self.words(reason)}"
            own[block] = answer if np.isfinite(answer).all() else values[block]

    def _reason(self, block: Block, answer: Array, values: Values, problem: Problem) -> str:
        if not np.isfinite(answer).all():
            return "quiz.unfinished" if np.isfinite(answer).any() else "grades.blank"
        if problem.shows_no_work(answer):
            return "grades.no_work"
        for name, wrong in usual_mistakes(self.step, block):
            if agree(answer, values[wrong], problem.tolerance):
                return f"quiz.mistake_{name}"
        return "grades.wrong"


def _answer_cells(stored: Stored, block: Block) -> Spot:
    """The cells under the block's labels. Its name follows a cut and paste, perhaps onto another block's cells."""
    frame, named = stored.names.get(f"{block.name}_frame"), stored.names.get(block.name)
    if frame and frame.height > block.shape[0] and frame.width > block.shape[1]:
        whole, (height, width) = Spot.of(frame), block.shape
        own = whole._replace(rows=whole.rows[-height:], columns=whole.columns[-width:])
        # An answer that was only dragged aside leaves its own cells empty, and is then read where it is.
        if not named or (named.corner != frame.corner and (own.read(stored.cells) != "").any()):
            return own
    return stored.find(block.name, block.shape)


def _numbers(spots: dict[str, Spot], cells: Cells) -> dict[str, Array]:
    """NaN where a cell has no number in any spelling."""
    return {
        name: np.array([[parse_number(cell) for cell in row] for row in spot.read(cells)], dtype=float)
        for name, spot in spots.items()
    }

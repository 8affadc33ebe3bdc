"""Finds answers that belong to another student's problem."""

import numpy as np

from xlnn.classroom.exercise import DECIMALS, starting_from, tolerance
from xlnn.classroom.marking import Examiner, Row
from xlnn.expr.evaluate import Values

# With small whole numbers, one slip can turn a block into another student's. Zeros are not counted.
TELLING_BLOCKS, TELLING_CELLS = 2, 6


class Solutions:
    """Every problem's answers, with the problem as a first axis."""

    def __init__(self, examiner: Examiner) -> None:
        problems = examiner.key.problems
        self.problems = list(problems)
        solved = [Values(starting_from(examiner.step, problem.given)) for problem in problems.values()]
        # A mask has too few patterns to tell anything.
        self.blocks = {
            block.name: np.array([values[block] for values in solved])
            for block in examiner.blocks
            if not block.look.unrounded
        }

    def other_problem(self, row: Row) -> tuple[str, list[str]] | None:
        """The problem that the row's wrong answers fit, and those blocks. What only follows from them adds nothing."""
        fitting, cells = {}, np.zeros(len(self.problems))
        for name in (name for name in row.wrong_answers if name in self.blocks):
            solutions = self.blocks[name]
            # Loosely, since whoever did the work may have rounded at every stage.
            within = 2 * tolerance(DECIMALS) * (1 + np.abs(solutions))
            fits = (np.abs(solutions - row.wrong_answers[name]) <= within).all(axis=(1, 2))
            numbers = (np.abs(solutions) > 10 * within).sum(axis=(1, 2))
            fitting[name] = fits & ~fits[self.problems.index(row.problem)] & (numbers > 0)
            cells += fitting[name] * numbers
        blocks = np.sum(list(fitting.values()), axis=0)
        if not (evidence := cells * (blocks >= TELLING_BLOCKS) * (cells >= TELLING_CELLS)).any():
            return None
        other = int(evidence.argmax())
        return self.problems[other], [name for name, fits in fitting.items() if fits[other]]

"""Finds answers that belong to another student's problem."""

import numpy as np

from xlnn.classroom.exercise import DECIMALS, tolerance
from xlnn.classroom.marking import Examiner, Row
from xlnn.expr.evaluate import Values

TELLING_CELLS = 6  # other than zeros. Fewer can agree by a slip


class Solutions:
    """Every problem's answers, with the problem as a first axis."""

    def __init__(self, examiner: Examiner) -> None:
        problems, given = examiner.key.problems, examiner.step.given
        self.problems = list(problems)
        each = [Values({block: one.given[name] for name, block in given.items()}) for one in problems.values()]
        # A mask has too few patterns to tell anything.
        self.blocks = {
            block.name: np.array([one[block] for one in each]) for block in examiner.blocks if not block.whole
        }

    def other_problem(self, row: Row) -> tuple[str, list[str]] | None:
        """The problem that the row's answers fit where they do not fit its own, and those blocks."""
        own = self.problems.index(row.problem)
        fitting, cells = {}, np.zeros(len(self.problems))
        for name, solutions in self.blocks.items():
            # Loosely, since whoever did the work may have rounded at every stage.
            within = 3 * tolerance(DECIMALS) * (1 + np.abs(solutions))
            fits = (np.abs(solutions - row.answers[name]) <= within).all(axis=(1, 2))
            fitting[name] = fits & ~fits[own]
            if solutions[own].size >= 4:
                cells += fitting[name] * (np.abs(solutions) > 0.1).sum(axis=(1, 2))
        counts = np.sum(list(fitting.values()), axis=0)
        telling = (cells >= TELLING_CELLS) | (3 * counts > 2 * len(fitting))
        if not telling.any():
            return None
        other = int(np.argmax(telling * counts))
        return self.problems[other], [name for name, fits in fitting.items() if fits[other]]

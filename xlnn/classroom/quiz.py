"""`xlnn quiz`: a different problem for each student, and the key."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from xlnn import limits
from xlnn.classroom.exercise import asked
from xlnn.classroom.key import key_book
from xlnn.classroom.problems import Drawer
from xlnn.classroom.roster import distinct, file_name, read_roster
from xlnn.classroom.worksheet import student_book
from xlnn.errors import XlnnError
from xlnn.files import Output, PathLike, as_path, drafts_in, explaining, output_path, system_name
from xlnn.language import Words
from xlnn.progress import progress
from xlnn.project import Project
from xlnn.sheets.book import Book
from xlnn.spec.describe import describe
from xlnn.spec.options import Options, apply, parse_options, starting_spec
from xlnn.spec.resolve import require_sensible, resolve
from xlnn.spec.schema import DataSpec, TrainingSpec
from xlnn.xlsx.seal import is_sealed
from xlnn.xlsx.write import write_workbook

EXAM_SEED = 1_000_003  # not the practice sheets', which hold their solutions
SAMPLES = 3  # when the template has a table, and not a few rows of its own
EARLIER_QUIZ = "already exists from an earlier quiz. Choose another name, or replace it with --force."
STUDENTS_WORK = "has been saved since it was handed out, and may hold a student's work. Move it, or use another folder."


@dataclass(frozen=True)
class Quiz:
    key: Path
    files: list[Path]


def quiz(
    folder: PathLike,
    *,
    count: int | None = None,
    roster: PathLike | Sequence[str] | None = None,
    exam: bool = False,
    force: bool = False,
    **options: Any,
) -> Quiz:
    """Writes the students' files into `folder`/students, and the key as `folder`/key.xlsx."""
    given = parse_options(options)
    project = _shape(given)
    seed = given.seed if given.seed is not None else EXAM_SEED if exam else 0
    words, root = Words(project.language), as_path(folder, "The folder")
    students = _students(count, roster, words)
    inputs = [*given.input_files, *([as_path(roster, "The roster")] if isinstance(roster, str | Path) else [])]
    names = [file_name(number, len(students), student) for number, student in enumerate(students, 1)]
    result = Quiz(root / "key.xlsx", [root / "students" / system_name(name) for name in names])
    _require_free(result, inputs, force)

    drawer = Drawer(project.network, project.schedule.batch_size, seed)
    cells = sum(block.size for block in asked(drawer.step))
    limits.require(cells, limits.QUIZ_CELLS, "cells for each student to fill", "Use a smaller network or --batch-size.")
    problems = [drawer.problem(number, student) for number, student in enumerate(students)]
    title = given.title or words("quiz.title")
    with explaining(root), progress(len(students), "file") as bar:
        root.mkdir(parents=True, exist_ok=True)
        # Nothing of an earlier quiz is touched until the new one is whole.
        with drafts_in(root) as drafts:
            for problem, path in zip(problems, result.files, strict=True):
                _write(student_book(problem, project.network, title, words, exam), drafts / path.name)
                bar(1)
            _write(key_book(problems, names, project, title), drafts / result.key.name)
            earlier = _require_free(result, inputs, force)  # again, as files may have been saved meanwhile
            (root / "students").mkdir(exist_ok=True)
            for path in earlier:
                if is_sealed(path, "quiz"):  # never handed back, and no longer in the key
                    path.unlink()
            for path in [*result.files, result.key]:
                (drafts / path.name).replace(path)
    return result


def _require_free(new: Quiz, inputs: list[Path], force: bool) -> list[Path]:
    """Force replaces an earlier quiz, but never a student's work. Returns the students' files that are there."""
    with explaining(new.key.parent):
        earlier = sorted(new.key.parent.glob("students/*.xlsx"))
        for path in [new.key, *earlier]:
            Output(path, lambda _: force, EARLIER_QUIZ).require_free()
        for path in filter(Path.exists, [new.key, *new.files]):
            output_path(path, (".xlsx",), inputs)
        for path in new.files:
            Output(path, lambda old: is_sealed(old, "quiz"), STUDENTS_WORK).require_free()
    return earlier


def _shape(options: Options) -> Project:
    """The network to set problems on, as a one-step project with empty data."""
    for key in ("from_", "steps", "epochs", "layout", "live_cells"):
        if getattr(options, key) is not None:
            raise XlnnError(f"A quiz is one step on one page, so it has no option {key.rstrip('_')!r}.")
    written = starting_spec(options)
    if options.template and written.data.file is not None:  # its settings are for a long run, and not for paper
        written.training = TrainingSpec(
            loss=written.training.loss, reduction="sum", optimizer="sgd", lr=0.1, weight_decay=0
        )
    apply(options, written)
    project = resolve(written, "steps")
    require_sensible(project)
    samples = options.batch_size or (project.schedule.batch_size if project.data.inline else SAMPLES)
    limits.require(samples, limits.QUIZ_CELLS, "samples", "Use a smaller --batch-size.")
    spec, widths = describe(project, with_cells=False), project.network.widths
    spec.data = DataSpec(X=np.zeros((samples, widths[0])), Y=np.zeros((samples, widths[-1])))
    spec.training.steps, spec.training.batch_size, spec.training.steps_done = 1, None, 0
    return resolve(spec)


def _students(count: int | None, roster: PathLike | Sequence[str] | None, words: Words) -> list[str]:
    if (count is None) == (roster is None):
        raise XlnnError("Give either --count N or --roster FILE.")
    if roster is not None:
        listed = isinstance(roster, list | tuple)
        names = [str(name) for name in roster] if listed else read_roster(as_path(roster, "The roster"))  # type: ignore[union-attr]
        count = len(names)
    if not isinstance(count, int) or count < 1:
        raise XlnnError(f"A quiz needs at least one student, not {count!r}.")
    limits.require(count, limits.STUDENTS, "students", "Split the class, and give each part a --seed of its own.")
    return [words("quiz.student", number=n) for n in range(1, count + 1)] if roster is None else distinct(names)


def _write(book: Book, path: Path) -> None:
    with path.open("wb") as file:
        write_workbook(book.render(), file, seal="quiz")

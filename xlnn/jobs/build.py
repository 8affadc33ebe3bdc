"""`xlnn build`: from options to a workbook on disk."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from xlnn.data.notes import worded
from xlnn.errors import XlnnError
from xlnn.expr.evaluate import as_numbers
from xlnn.files import Output, PathLike, as_path, output_path
from xlnn.language import Words
from xlnn.project import Project
from xlnn.project.describe import describe
from xlnn.project.options import Options, apply, parse_options, starting_spec
from xlnn.project.resolve import require_sensible, resolve
from xlnn.project.schema import Spec
from xlnn.resources import TEMPLATES
from xlnn.sheets.books.compose import compose
from xlnn.sheets.layout.book import Book
from xlnn.training.run import EXPLODED, advance, diverged, live_steps, require_finite
from xlnn.xlsx.seal import is_sealed
from xlnn.xlsx.write import write_workbook

EXISTS = (
    "already exists, and may hold edits or data that a new build would lose. "
    "Choose another name, or replace it with --force."
)
SCORES = [f"{score}_{use}" for score in ("accuracy", "rsq") for use in ("train", "test")]


@dataclass(frozen=True)
class Built:
    """What was written."""

    path: Path
    shape: str  # such as "4-3-4-3"
    steps: int = 0  # in all
    live_steps: int = 0
    losses: tuple[float, float] | None = None  # at the start and at the end
    scores: dict[str, float] = field(default_factory=dict)  # by their names in the workbook
    notes: list[str] = field(default_factory=list)  # on the table, and on which steps are live


def build(path: PathLike, *, force: bool = False, **options: Any) -> Built:
    """Writes a workbook. The options are those of the command, such as `template="iris"` or `hidden=[8, 8]`."""
    given = parse_options(options)
    out = Output(output_path(path, (".xlsx",), given.input_files), lambda old: force or is_sealed(old, "build"), EXISTS)
    out.require_free()
    spec = apply(given, starting_spec(given) if given.from_ is None else _continued(given))
    files = [as_path(spec.data.file, "The data")] if isinstance(spec.data.file, str | Path) else []
    output_path(path, (".xlsx",), files)  # a network file names its own data

    project = resolve(spec)
    require_sensible(project)
    if project.kind == "training" and (early := project.schedule.steps - live_steps(project, spec.training.live_cells)):
        project = advance(project, early)
    shipped = bool(files) and files[0].parent == TEMPLATES / "data"
    return save(project, out, replaceable=given.from_ is None and (project.data.inline or shipped))


def save(project: Project, out: Output, replaceable: bool = False) -> Built:
    book = compose(project)
    if project.kind != "prediction":
        _require_convergence(project, book)
    workbook = book.render()
    with out.writing() as file:
        write_workbook(workbook, file, seal="build" if replaceable else "keep")
    return _outcome(project, book, out.path)


def _continued(options: Options) -> Spec:
    """The network file of a workbook as it stands after its last step."""
    from xlnn.verify.trained import read_trained

    trained = read_trained(path := as_path(options.from_, "--from"))
    if not trained.saved.rows:
        raise XlnnError(f"{path} only predicts: it has no data to train on. Use a workbook from `xlnn build`.")
    spec = trained.saved.with_typed_rows(describe(trained.project()))
    spec.training.steps = trained.saved.spec.training.steps
    return spec


def _require_convergence(project: Project, book: Book) -> None:
    """No workbook is written with numbers that have overflowed, or are on their way to it."""
    repeated = [place.repeats() for block, place in book.places.items() if place.repeats and block.scope == "run"]
    if repeated:
        require_finite(project, repeated, project.schedule.steps_done + 1)
    for block, place in book.places.items():
        if place.style is not None and place.is_single and not block.constant:
            values = book.values[block]
            if values.dtype != object and not np.isfinite(values).all():
                raise diverged(project, f"the numbers in {block.key} overflow")
    first, *_, last = book.values[book.named()["loss_history"]].ravel()
    if project.kind == "training" and last > EXPLODED * max(first, 1):
        raise diverged(project, f"the loss grows from {first:.3g} to {last:.3g}")


def _outcome(project: Project, book: Book, out: Path) -> Built:
    if project.kind == "prediction":
        return Built(out, project.network.shape)
    words, schedule = Words(), project.schedule
    notes = worded(project.data.notes)
    if project.kind == "training":
        from xlnn.sheets.pages.summary import liveness

        notes.append(liveness(project, words))
        notes += [words("summary.edits_partly")] if schedule.steps_done else []
    placed = book.named()
    if "training_outcome" in placed and not (status := book.values[placed["training_outcome"]].item()).startswith("✓"):
        notes.append(status[1:].strip())
    scores = {name: as_numbers(book.values[placed[name]]).item() for name in SCORES if name in placed}
    first, *_, last = book.values[placed["loss_history"]].ravel().tolist()
    finite = {name: score for name, score in scores.items() if np.isfinite(score)}
    return Built(out, project.network.shape, schedule.last_step, schedule.steps, (first, last), finite, notes)

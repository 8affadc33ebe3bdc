"""Where a saved workbook's training ends: the sheet's own numbers, once they are seen to follow from its inputs."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from xlnn.columns import with_scaling
from xlnn.errors import XlnnError
from xlnn.project import Project
from xlnn.saved.block_finder import BlockFinder
from xlnn.saved.saved_project import SavedProject
from xlnn.saved.saved_workbook import SavedWorkbook
from xlnn.training.curve import checkpoints
from xlnn.training.run import advance, moved_on, require_finite
from xlnn.verify.against_reference import ReferenceCheck
from xlnn.verify.checker import CellChecker
from xlnn.xlsx.engines import default_engine, recalculated
from xlnn.xlsx.saved_values import CellReader
from xlnn.xlsx.seal import is_sealed


class Trained:
    """Refuses a workbook in which a formula on the way to the final weights has been changed."""

    def __init__(self, stored: SavedWorkbook, cells: CellReader, engine: str = "", untouched: bool = False) -> None:
        self.saved = saved = SavedProject(stored, cells)
        self._run = None
        if untouched or not saved.rows or saved.rows.damage:  # unedited, only predicts, or has lost rows
            return
        self._project = saved.as_trained()
        checker = CellChecker(BlockFinder(stored, self._project), cells, engine)
        self._run = ReferenceCheck(self._project, checker, saved.rows.marked_for_training()).training()
        for cell in checker.report().wrong:
            place = f"{stored.path}: {cell.address} in {cell.block}"
            if cell.lost_formula:
                raise XlnnError(f"{place} has lost its formula. Undo that edit first.")
            raise XlnnError(
                f"{place} does not follow from the inputs: {cell.difference}. "
                "If a formula was changed, undo that. Otherwise recalculate the workbook, and save it again."
            )

    def project(self) -> Project:
        """The project after its last step, with the scaling fixed."""
        if self._run is None:  # for an untouched workbook, the build's own run again is quicker than reading it
            project = self.saved.as_trained()
            return advance(project, project.schedule.steps) if self.saved.rows else project
        project, run, steps = self._project, self._run, self._project.schedule.steps
        require_finite(project, [values[1:] for values in run.states.values()], project.schedule.steps_done + 1)
        if run.scalings:
            inputs = with_scaling(project.data.inputs, **run.scalings["input"])
            targets = with_scaling(project.data.targets, **run.scalings["target"])
            project = replace(project, data=replace(project.data, inputs=inputs, targets=targets))
        return moved_on(
            project, steps, [run.state(project, done) for done in checkpoints(project.network, steps)], run.x, run.y
        )


def read_trained(path: Path) -> Trained:
    """A script does not work out the results of its edits, so a workbook that one has saved is recalculated."""
    stored = SavedWorkbook(path)
    stored.require_network()
    if stored.kind == "prediction" or is_sealed(path, "build", "keep"):
        return Trained(stored, stored.cells, untouched=True)
    has_results = not (stored.find("J").read(stored.cells) == "").any()
    if has_results and not stored.package.asks_to_recalculate:
        return Trained(stored, stored.cells)
    with recalculated(path, default_engine()) as cells:
        trained = Trained(stored, cells, default_engine())
    if has_results:
        with suppress(XlnnError):  # engines may part ways, so the saved results stand if they still follow
            return Trained(stored, stored.cells)
    return trained

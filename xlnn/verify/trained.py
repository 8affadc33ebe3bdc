"""Where a saved workbook's training ends: the sheet's own numbers, once they are seen to follow from its inputs."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from xlnn.columns import with_scaling
from xlnn.errors import XlnnError
from xlnn.project import Project
from xlnn.training import checkpoints, moved_on, require_finite
from xlnn.verify.audit import Audit
from xlnn.verify.inputs import SavedProject
from xlnn.verify.judge import Judge
from xlnn.verify.stored import Stored
from xlnn.verify.survey import Survey
from xlnn.xlsx.engines import default_engine, recalculated
from xlnn.xlsx.saved import Cells
from xlnn.xlsx.seal import is_sealed


class Trained:
    """Refuses a workbook in which a formula on the way to the final weights has been changed."""

    def __init__(self, stored: Stored, cells: Cells, engine: str = "") -> None:
        self.saved = saved = SavedProject(stored, cells)
        self._run = None
        if not saved.rows or not saved.rows.lines.is_whole:  # the sheet has no training to go by
            return
        if stored.description["format"] == 1 and saved.rows.lines.is_sorted and saved.rows.lines.inputs.name != "X":
            raise XlnnError(
                f"{stored.path} is from an earlier xlnn, and trains on the wrong rows once its table at "
                f"{saved.rows.lines.table} is sorted. Open it, sort the Data sheet by Row, and save it."
            )
        self._project = saved.as_trained()
        judge = Judge(Survey(stored, self._project), cells, engine)
        with np.errstate(all="ignore"):
            self._run = Audit(self._project, judge, saved.rows.marked_for_training()).training()
        for cell in judge.report().wrong:
            place = f"{stored.path}: {cell.address} in {cell.block}"
            if cell.lost_formula:
                raise XlnnError(f"{place} has lost its formula. Undo that edit first.")
            raise XlnnError(
                f"{place} does not follow from the inputs: {cell.difference}. "
                "If a formula was changed, undo that. Otherwise recalculate the workbook, and save it again."
            )

    def project(self) -> Project:
        """The project after its last step, with the scaling fixed."""
        if self._run is None:
            return self.saved.as_trained()  # a model as it stands, or the error that rows are missing
        project, run, steps = self._project, self._run, self._project.schedule.steps
        require_finite(project, [values[1:] for values in run.history.values()], project.schedule.steps_done + 1)
        if run.scalings:
            inputs = with_scaling(project.data.inputs, **run.scalings["input"])
            targets = with_scaling(project.data.targets, **run.scalings["target"])
            project = replace(project, data=replace(project.data, inputs=inputs, targets=targets))
        return moved_on(project, steps, [run.state(project, at) for at in checkpoints(steps)], run.x, run.y)


def read_trained(path: Path) -> Trained:
    """A script does not work out the results of its edits, so a workbook that one has saved is recalculated."""
    stored = Stored(path)
    stored.require_network()
    has_results = not (stored.find("W_1_final").read(stored.cells) == "").any()
    from_a_script = stored.package.asks_to_recalculate and not is_sealed(path, "build", "keep")
    if stored.kind == "prediction" or (has_results and not from_a_script):
        return Trained(stored, stored.cells)
    with recalculated(path, default_engine()) as cells:
        trained = Trained(stored, cells, default_engine())
    if has_results:
        with suppress(XlnnError):  # engines may part ways, so the saved results stand if they still follow
            return Trained(stored, stored.cells)
    return trained

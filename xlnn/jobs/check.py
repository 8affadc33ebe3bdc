"""`xlnn check`: recalculate a workbook in a real engine, and judge every computed cell."""

from xlnn.files import PathLike, as_path
from xlnn.saved.block_finder import BlockFinder
from xlnn.saved.saved_project import SavedProject
from xlnn.saved.saved_workbook import SavedWorkbook
from xlnn.verify.against_reference import ReferenceCheck
from xlnn.verify.checker import CellChecker
from xlnn.verify.report import Report
from xlnn.verify.unfollowed import unfollowed_edits
from xlnn.xlsx.engines import default_engine, recalculated


def check(path: PathLike, engine: str | None = None) -> Report:
    """Recalculates the workbook from its current inputs and compares it with NumPy."""
    stored, engine = SavedWorkbook(as_path(path, "The workbook")), engine or default_engine()
    stored.require_network()
    with recalculated(stored.path, engine) as cells:
        saved = SavedProject(stored, cells)
        if saved.rows and (unfollowed := unfollowed_edits(saved.rows)):  # every result is then in doubt
            return Report(engine, 0, 0, unfollowed)
        project = saved.as_trained()
        checker = CellChecker(BlockFinder(stored, project), cells, engine)
        ReferenceCheck(project, checker, project.data.train).run()
        checker.check_the_rest()
    return checker.report()

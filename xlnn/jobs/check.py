"""`xlnn check`: recalculate a workbook in a real engine, and judge every computed cell."""

from xlnn.files import PathLike, as_path
from xlnn.verify.audit import Audit
from xlnn.verify.inputs import SavedProject
from xlnn.verify.judge import Judge
from xlnn.verify.report import Report
from xlnn.verify.stored import Stored
from xlnn.verify.survey import Survey
from xlnn.xlsx.engines import default_engine, recalculated


def check(path: PathLike, engine: str | None = None) -> Report:
    """Recalculates the workbook from its current inputs and compares it with NumPy."""
    stored, engine = Stored(as_path(path, "The workbook")), engine or default_engine()
    stored.require_network()
    with recalculated(stored.path, engine) as cells:
        saved = SavedProject(stored, cells)
        if saved.rows and (unfollowed := saved.rows.unfollowed()):  # every result is then in doubt
            return Report(engine, 0, 0, unfollowed)
        project = saved.as_trained()
        judge = Judge(Survey(stored, project), cells, engine)
        Audit(project, judge, project.data.train).run()
        judge.judge_the_rest()
    return judge.report()

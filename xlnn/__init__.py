"""Neural networks as live formulas in .xlsx workbooks."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from xlnn.errors import XlnnError

if TYPE_CHECKING:
    from xlnn.classroom.grade import grade
    from xlnn.classroom.quiz import quiz
    from xlnn.jobs.build import build
    from xlnn.jobs.check import check
    from xlnn.jobs.convert import convert
    from xlnn.jobs.export import export

__all__ = ["XlnnError", "build", "check", "convert", "export", "grade", "quiz"]
__version__ = "0.2.0"


def __getattr__(name: str) -> Any:
    """Each job is imported when it is first used, so that none pays for another's libraries."""
    if name not in __all__:
        raise AttributeError(f"module 'xlnn' has no attribute {name!r}")
    # Every job needs it. Imported from deep in a chain of imports, it can take 25 ms longer, as CPython 3.11 then
    # maps and frees a piece of its frame stack thousands of times.
    import_module("openpyxl")
    return getattr(import_module(f"xlnn.{'classroom' if name in ('grade', 'quiz') else 'jobs'}.{name}"), name)


def __dir__() -> list[str]:
    return __all__

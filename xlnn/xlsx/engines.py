"""Recalculating a workbook in a real spreadsheet engine."""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from itertools import repeat
from pathlib import Path

from xlnn.errors import XlnnError, suggest
from xlnn.stopping import tidying_up
from xlnn.xlsx.plain import write_plain_copy
from xlnn.xlsx.saved_values import CellReader, stored_cells

ENGINES = ("ironcalc", "libreoffice")
EQUALS_ZERO = {"ironcalc": sys.float_info.epsilon, "libreoffice": 0.0}  # smaller numbers compare as equal to 0
ERRORS = ("#NUM!", "#VALUE!", "#DIV/0!", "#REF!", "#NAME?", "#N/A", "#NULL!", "#ERROR!", "#CIRC!", "#N/IMPL!")
LIBREOFFICE_SECONDS = 1800
# Left to itself, LibreOffice trusts the values that are cached in the file.
_ALWAYS_RECALCULATE = """<?xml version="1.0" encoding="UTF-8"?>
<oor:items xmlns:oor="http://openoffice.org/2001/registry">
<item oor:path="/org.openoffice.Office.Calc/Formula/Load">
<prop oor:name="OOXMLRecalcMode" oor:op="fuse"><value>0</value></prop></item>
<item oor:path="/org.openoffice.Office.Calc/Content/Update">
<prop oor:name="Link" oor:op="fuse"><value>1</value></prop></item>
</oor:items>"""


def default_engine() -> str:
    return "ironcalc" if find_spec("ironcalc") else "libreoffice"


@contextmanager
def recalculated(path: Path, engine: str) -> Iterator[CellReader]:
    if engine not in ENGINES:
        raise XlnnError(f"Unknown engine {engine!r}. {suggest(str(engine), ENGINES)}")
    # The copies hold the user's data, so they are removed however the job ends.
    with tidying_up(), tempfile.TemporaryDirectory(prefix="xlnn-") as name:
        if engine == "ironcalc":
            yield _ironcalc(path, Path(name))
        else:
            yield stored_cells(libreoffice_convert(path, Path(name), "xlsx"))


def _ironcalc(path: Path, folder: Path) -> CellReader:
    if not find_spec("ironcalc"):
        raise XlnnError("IronCalc is not installed for this Python. Use --engine libreoffice.")
    import ironcalc

    write_plain_copy(path, copy := folder / "copy.xlsx")
    try:
        model = ironcalc.load_from_xlsx(str(copy))
        numbers = {sheet["name"]: number for number, sheet in enumerate(model.get_worksheets_properties())}
        model.evaluate()
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in IronCalc's Rust code is not an Exception
        cause = str(error).partition("\n")[0]
        raise XlnnError(f"IronCalc cannot load {path} ({cause}). Try --engine libreoffice.") from error

    def cells(sheet: str, rows: list[int], columns: list[int]) -> list[object]:
        cell_rows = [row for row in rows for _ in columns]
        values = map(model.get_cell_value, repeat(numbers[sheet]), cell_rows, columns * len(rows))
        return ["" if value is None else value for value in values]

    return cells


def find_libreoffice() -> str | None:
    usual = ["/Applications/LibreOffice.app/Contents/MacOS", os.path.expandvars(r"%ProgramFiles%\LibreOffice\program")]
    on_path = shutil.which("soffice") or shutil.which("libreoffice")
    return on_path or shutil.which("soffice", path=os.pathsep.join(usual))


def libreoffice_command(folder: Path) -> list[str]:
    """Starts LibreOffice with a profile of its own in `folder`, apart from any that the user has open."""
    program = find_libreoffice()
    if program is None:
        raise XlnnError("LibreOffice was not found. Install it, or put its soffice program on the PATH.")
    settings = folder.resolve() / "profile" / "user" / "registrymodifications.xcu"
    settings.parent.mkdir(parents=True, exist_ok=True)
    settings.write_text(_ALWAYS_RECALCULATE, encoding="utf-8")
    return [program, f"-env:UserInstallation={settings.parents[1].as_uri()}", "--norestore"]


def libreoffice_convert(path: Path, folder: Path, suffix: str) -> Path:
    """Has LibreOffice recalculate a copy of the workbook and save it under `folder`."""
    copy = shutil.copyfile(path, folder / "copy.xlsx")
    result = folder.resolve() / "converted" / f"copy.{suffix}"
    command = [*libreoffice_command(folder), "--headless", "--convert-to", suffix, "--outdir", str(result.parent)]
    try:
        subprocess.run([*command, str(copy.resolve())], capture_output=True, timeout=LIBREOFFICE_SECONDS, check=False)
    except subprocess.TimeoutExpired as error:
        raise XlnnError(f"LibreOffice did not finish {path} in {LIBREOFFICE_SECONDS // 60} minutes.") from error
    if not result.exists():
        raise XlnnError(f"LibreOffice could not open {path}. The file may be damaged.")
    return result

"""Sorting, cutting and inserting as a spreadsheet program really does them, through a macro in LibreOffice."""

import subprocess
from xml.sax.saxutils import escape

from xlnn.xlsx.engines import libreoffice_command

HELPERS = """
Function At(label, row, column, tall, wide)
  corner = book.NamedRanges.getByName(label).ReferredCells.RangeAddress
  x = corner.StartColumn + column : y = corner.StartRow + row
  At = book.Sheets.getByIndex(corner.Sheet).getCellRangeByPosition(x, y, x + wide - 1, y + tall - 1)
End Function
Sub Cut(cells, target)
  cells.Spreadsheet.moveRange(target.getCellByPosition(0, 0).CellAddress, cells.RangeAddress)
End Sub
Sub Enter(cells, number)
  cells.getCellByPosition(0, 0).Value = number
End Sub
Sub Shift(cells, direction)
  If direction = "down" Then cells.Spreadsheet.insertCells(cells.RangeAddress, 1)
  If direction = "up" Then cells.Spreadsheet.removeRange(cells.RangeAddress, 1)
  If direction = "new column" Then cells.Spreadsheet.insertCells(cells.RangeAddress, 4)
  If direction = "no column" Then cells.Spreadsheet.removeRange(cells.RangeAddress, 4)
End Sub
Function Setting(label, value)
  Dim one As New com.sun.star.beans.PropertyValue
  one.Name = label : one.Value = value : Setting = one
End Function
Sub SortBy(cells, column)
  Dim keys(0) As New com.sun.star.table.TableSortField
  keys(0).Field = column
  cells.sort(Array(Setting("SortFields", keys()), Setting("ContainsHeader", False)))
End Sub
"""
LIBRARIES = """<library:libraries xmlns:library="http://openoffice.org/2000/library">
<library:library library:name="Careless" library:link="false"/></library:libraries>"""
LIBRARY = """<library:library xmlns:library="http://openoffice.org/2000/library" library:name="Careless">
<library:element library:name="Edits"/></library:library>"""
MODULE = """<script:module xmlns:script="http://openoffice.org/2000/script" script:name="Edits"
script:language="StarBasic">{}</script:module>"""


def after_each(folder, edits):
    """`edits` has a workbook and lines of Basic under each name. Returns the saved copies by those names."""
    saved, lines = {name: folder / f"{name}.xlsx" for name in edits}, []
    for name, (path, code) in edits.items():
        lines += [
            f'book = StarDesktop.loadComponentFromURL("{path.as_uri()}", "_blank", 0, Array(Setting("Hidden", True)))',
            code,
            f'book.storeToURL("{saved[name].as_uri()}", Array(Setting("FilterName", "Calc MS Excel 2007 XML")))',
            "book.close(True)",
        ]
    command = [*libreoffice_command(folder), "--headless"]
    subprocess.run([*command, "--terminate_after_init"], check=True, capture_output=True, timeout=120)
    (library := folder / "profile" / "user" / "basic" / "Careless").mkdir(parents=True)
    (library.parent / "script.xlc").write_text(LIBRARIES)
    (library / "script.xlb").write_text(LIBRARY)
    code = "\n".join(
        ["Dim book", HELPERS, "Sub Main", "On Error GoTo Done", *lines, "Done:", "StarDesktop.terminate()", "End Sub"]
    )
    (library / "Edits.xba").write_text(MODULE.format(escape(code)), encoding="utf-8")
    subprocess.run([*command, "macro:///Careless.Edits.Main"], check=True, capture_output=True, timeout=120)
    return saved

"""A saved workbook cut down to its cells and names.

IronCalc fails on much that other programs save, such as Strict files and Gnumeric's styles, and prints a line for
each style that it does not know. None of that affects a result, so IronCalc gets a copy without it.
"""

import re
import zipfile
from pathlib import Path
from xml.etree import ElementTree
from xml.sax.saxutils import escape, quoteattr

from openpyxl.utils.datetime import from_ISO8601, to_excel

from xlnn.xlsx.values import open_package, reading, sheet_parts

_MAIN = 'xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"'
_LINKS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
_STYLES = (
    f"<styleSheet {_MAIN}><fonts><font/></fonts><fills><fill><patternFill/></fill></fills><borders><border/></borders>"
    '<cellStyleXfs><xf/></cellStyleXfs><cellXfs><xf xfId="0"/></cellXfs>'
    '<cellStyles><cellStyle name="Normal" xfId="0"/></cellStyles></styleSheet>'
)
_ROOT = re.compile(rb"<((?:\w+:)?worksheet)\b[^>]*>")
_SHEET_DATA = re.compile(rb"<((?:\w+:)?sheetData)>")
_PHONETIC_GUIDE = re.compile(rb"<((?:\w+:)?rPh)\b.*?</\1>", re.DOTALL)  # Japanese Excel saves how text is pronounced
_TYPED_BLANK = re.compile(rb'<c [^>]* t="n" ?(?:/>|></c>)')  # as openpyxl saves an empty cell; IronCalc reads 0
_SHARED_RESULT = re.compile(rb' t="s"(?=[^>/]*>\s*<f)')  # Gnumeric keeps a formula's text among the shared strings
_DATE = re.compile(rb' t="d"([^>]*><v>)([^<]+)')  # in a Strict file


def write_plain_copy(path: Path, out: Path) -> None:
    with open_package(path) as package, reading(path), zipfile.ZipFile(out, "w") as copy:
        parts = sheet_parts(package)
        sheets = links = ""
        for number, (title, part) in enumerate(parts.items(), 1):
            sheets += f'<sheet name={quoteattr(title)} sheetId="{number}" r:id="s{number}"/>'
            links += f'<Relationship Id="s{number}" Type="{_LINKS}/worksheet" Target="worksheets/{number}.xml"/>'
            copy.writestr(f"xl/worksheets/{number}.xml", _cells_only(package.read(part)))
        contents = f"<sheets>{sheets}</sheets><definedNames>{_names(package)}</definedNames>"
        copy.writestr("xl/workbook.xml", f'<workbook {_MAIN} xmlns:r="{_LINKS}">{contents}</workbook>')
        copy.writestr("xl/_rels/workbook.xml.rels", f"<Relationships>{links}</Relationships>")
        copy.writestr("xl/styles.xml", _STYLES)
        for name in package.namelist():
            if name.lower() == "xl/sharedstrings.xml":
                copy.writestr("xl/sharedStrings.xml", _PHONETIC_GUIDE.sub(b"", package.read(name)))


def _names(package: zipfile.ZipFile) -> str:
    entries = ElementTree.fromstring(package.read("xl/workbook.xml")).iterfind("{*}definedNames/{*}definedName")
    names = []
    for entry in entries:
        if not entry.attrib["name"].startswith("_xlnm."):  # print areas and filters
            kept = (f"{key}={quoteattr(text)}" for key, text in entry.items() if key in ("name", "localSheetId"))
            names.append(f"<definedName {' '.join(kept)}>{escape(entry.text or '')}</definedName>")
    return "".join(names)


def _cells_only(xml: bytes) -> bytes:
    root, sheet_data = _ROOT.search(xml), _SHEET_DATA.search(xml)
    if not root or not sheet_data:  # an empty sheet, or one that holds only a chart
        return f"<worksheet {_MAIN}><sheetData/></worksheet>".encode()
    cells = xml[sheet_data.start() : xml.rindex(b"</%b>" % sheet_data[1])]
    if b"rPh" in cells:
        cells = _PHONETIC_GUIDE.sub(b"", cells)
    if b' t="n"' in cells:
        cells = _TYPED_BLANK.sub(b"", cells)
    cells = _SHARED_RESULT.sub(b' t="str"', cells)
    if b' t="d"' in cells:
        cells = _DATE.sub(_day_number, cells)
    return b"%b%b</%b></%b>" % (root[0], cells, sheet_data[1], root[1])


def _day_number(date: re.Match[bytes]) -> bytes:
    return b"%b%r" % (date[1], to_excel(from_ISO8601(date[2].decode())))  # type: ignore[no-untyped-call]

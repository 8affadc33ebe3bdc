"""The workbook's table of shared strings."""

import re
from functools import cache

from xlnn.xlsx.model import Rich, Style

LONGEST_TEXT = 32_767
PART = "xl/sharedStrings.xml"
# What the package's other parts must say about it: their closing tags, and what goes before them.
MENTIONS = {
    "[Content_Types].xml": (
        b"</Types>",
        b'<Override PartName="/xl/sharedStrings.xml" '
        b'ContentType="application/vnd.openxmlformats-officedocument.spreadsheetml.sharedStrings+xml"/>',
    ),
    "xl/_rels/workbook.xml.rels": (
        b"</Relationships>",
        b'<Relationship Id="rIdStrings" Target="sharedStrings.xml" '
        b'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/sharedStrings"/>',
    ),
}

_SCRIPT = re.compile(r"([_^])\[([^\]]*)\]")
_NEEDS_CODE = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4}_)")


class Strings:
    def __init__(self, font: str) -> None:
        self._font = font
        self._numbers: dict[str | tuple[str, Style], int] = {}

    def number(self, text: str, style: Style) -> int:
        """A run of rich text does not take its cell's font, so it is stored with its style."""
        key = (text, style) if isinstance(text, Rich) and "[" in text else text
        return self._numbers.setdefault(key, len(self._numbers))

    def xml(self) -> bytes:
        items = (_text(key) if isinstance(key, str) else _runs(*key, self._font) for key in self._numbers)
        table = "".join(f"<si>{item}</si>" for item in items)
        return f'<sst xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main">{table}</sst>'.encode()


def escape(text: str) -> str:
    text = text[:LONGEST_TEXT].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    return _NEEDS_CODE.sub(lambda match: f"_x{ord(match[0]):04X}_", text)


def _text(text: str) -> str:
    return f'<t xml:space="preserve">{escape(text)}</t>'


@cache
def _runs(text: str, style: Style, font: str) -> str:
    plain, *marked = _SCRIPT.split(text)
    runs = [("", plain)]
    for sign, script, after in zip(marked[::3], marked[1::3], marked[2::3], strict=True):
        runs += [(f'<vertAlign val="{"sub" if sign == "_" else "super"}script"/>', script), ("", after)]
    look = f'<sz val="{style.size:g}"/><color rgb="FF{style.colour or "000000"}"/><rFont val="{font}"/>'
    return "".join(f"<r><rPr>{'<b/>' * style.bold}{script}{look}</rPr>{_text(run)}</r>" for script, run in runs if run)

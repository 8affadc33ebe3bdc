"""Reads one cell as text, as a date or as a number, however a person typed it."""

import math
import re
import unicodedata
from typing import NamedTuple

from xlnn.xlsx.days import duration_in

_INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f\u200b\ufeff\ud800-\udfff\ufffe\uffff]")
_SIGNS = str.maketrans("−–‐’", "---'")
_DATE_OR_TIME = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d\d(\d\d)?|\d{4}-[01]\d|\d{4}年\d\d?月(\d\d?日)?"
    r"|\d\d?[- ][A-Z][a-z]{2,8}[- ]\d{2,4}|[A-Z][a-z]{2,8}\.? \d\d?, \d{4}|\d\d?:\d\d(:\d\d(\.\d+)?)?)"
    r"([T ]\d\d?:\d\d.*| ?[AP]M)?"
)
_QUANTITY = re.compile(
    r"(?P<sign>[-+]?) ?(?P<currency>(?:[A-Z]{0,2}\$|[€£¥₹₩]|USD|EUR|GBP|CHF|JPY|CNY|TWD)?) *"
    r"(?P<digits>[-+]?[.,]?\d[\d.,' ]*(?:[eE][-+]?\d+)?)"
    r" ?(?P<unit>[%$€£¥]|°?[^\W\d_]{1,8}[23]?(?:/[^\W\d_]{1,4}[23]?)?|°|)"
)
# How accountants write a negative number: (470), $(470), 470- or, in Japan, ▲470.
ACCOUNTING_NEGATIVE = re.compile(r"([^\w(+-]*|[A-Z$]{2,3} ?)\(([^()+-]+)\)( ?\W?)|([^+-]*[\d%€] ?)-|[▲△]([^+-]+)")
_ZERO_AMOUNT = re.compile(r"[$€£¥₹₩] *-|- +[$€£¥]")  # Excel's accounting format shows 0 as "$ -"
_DIGITS_BY_DECIMAL_MARK = {
    decimal: re.compile(
        rf"[-+]?(\d*|[1-9]\d{{0,2}}([{group}' ])\d{{3}}(\2\d{{3}})*|[1-9]\d?(,\d\d)+,\d{{3}})"
        rf"([{decimal}]\d*)?([eE][-+]?\d+)?"
    )
    for decimal, group in (".,", ",.")
}


class Quantity(NamedTuple):
    """A number read with each decimal mark: "1,234" is 1234 with a point and 1.234 with a comma. None if invalid."""

    with_point: float | None
    with_comma: float | None
    unit: str = ""

    @property
    def ambiguous(self) -> bool:
        return self.with_point is not None and self.with_comma is not None and self.with_point != self.with_comma

    def value(self, decimal: str) -> float:
        """The value with this decimal mark, or with the other mark if only that gives a number."""
        readings = (self.with_comma, self.with_point) if decimal == "," else (self.with_point, self.with_comma)
        return next(reading for reading in readings if reading is not None)


def text_of(cell: object) -> str:
    """The cell as a spreadsheet shows it, without stray spaces or invisible characters."""
    if cell is None:
        return ""
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    text = str(cell)
    if not (text.isascii() and text.isprintable()):
        text = unicodedata.normalize("NFC", _INVISIBLE.sub("", text))
    return text.strip()


def is_date(text: str) -> bool:
    """Whether the text is a date, a time of day or a duration."""
    return _DATE_OR_TIME.fullmatch(text) is not None or not math.isnan(duration_in(text))


def parse_quantity(cell: object) -> Quantity | None:
    """A finite number, perhaps with thousands separators and a currency, a percent sign or a unit."""
    if isinstance(cell, float):
        return Quantity(cell, cell) if math.isfinite(cell) else None
    text = text_of(cell)
    if not text.isascii():
        if re.search(r"\d[⁰¹²³⁴-⁹¼-¾]", text):  # normalising would make 10² into 102
            return None
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    if len(text) > 64 or not (match := _QUANTITY.fullmatch(text) or _QUANTITY.fullmatch(_without_accounting(text))):
        return None
    digits = match["sign"] + match["digits"].rstrip()
    with_point, with_comma = _parse_digits(digits, "."), _parse_digits(digits, ",")
    if with_point is None and with_comma is None:
        return None
    return Quantity(with_point, with_comma, match["currency"] + match["unit"])


def _without_accounting(text: str) -> str:
    if _ZERO_AMOUNT.fullmatch(text):
        return text.replace("-", "0").replace(" ", "")
    negative = ACCOUNTING_NEGATIVE.fullmatch(text)
    return "-" + "".join(part.strip() for part in negative.groups("")) if negative else ""


def _parse_digits(digits: str, decimal: str) -> float | None:
    if not _DIGITS_BY_DECIMAL_MARK[decimal].fullmatch(digits) or (decimal == "," and digits.count(",") > 1):
        return None
    group = "," if decimal == "." else "."
    value = float(digits.replace(group, "").replace(" ", "").replace("'", "").replace(",", "."))
    return value if math.isfinite(value) else None

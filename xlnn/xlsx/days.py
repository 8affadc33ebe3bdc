"""Dates, times and durations as a spreadsheet counts them: in days."""

import math
import re
from contextlib import suppress
from datetime import datetime, timedelta

_EPOCH = datetime(1899, 12, 30)
_SECONDS_IN_A_DAY = 86_400
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d{1,9}) days?,? \+?)?(?P<minus>-)?(?P<hours>\d{1,9}):(?P<minutes>[0-5]\d(?:\.\d+)?)"
    r"(?::(?P<seconds>[0-5]\d(?:\.\d+)?))?(?: ?(?P<half>[AP])M)?"
)
_ISO_DURATION = re.compile(r"(-)?P(?:(\d{1,9})D)?T(?=\d)(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9}(?:\.\d+)?)S)?")


def days_in(text: str) -> float:
    """A date that starts with its year, or a duration, in days. Otherwise NaN, since 01/02/2024 is ambiguous."""
    if ":" in text or "T" in text or "-" in text or "/" in text:  # fromisoformat would accept 20240102
        with suppress(ValueError):
            return (datetime.fromisoformat(text.replace("/", "-")).replace(tzinfo=None) - _EPOCH) / timedelta(days=1)
    return duration_in(text)


def duration_in(text: str) -> float:
    """The days in 8:30, 2:15 PM, 24:46:00, "1 day, 0:46:00" or an ods file's PT24H46M00S. NaN for other text."""
    if match := _ISO_DURATION.fullmatch(text):
        days, hours, minutes, seconds = (float(part or 0) for part in match.groups()[1:])
        return (-1 if match[1] else 1) * (days + (3600 * hours + 60 * minutes + seconds) / _SECONDS_IN_A_DAY)
    if not (match := _CLOCK.fullmatch(text)):
        return math.nan
    days, hours, minutes, seconds = (float(match[part] or 0) for part in ("days", "hours", "minutes", "seconds"))
    if match["half"]:
        hours = hours % 12 + 12 * (match["half"] == "P")
    return days + (-1 if match["minus"] else 1) * (3600 * hours + 60 * minutes + seconds) / _SECONDS_IN_A_DAY

"""Recognises a roster's headings, and rows that are not students, by the words in templates/languages/roster.toml."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from typing import Any

from xlnn.classroom.student import plain_words
from xlnn.resources import TEMPLATES

# Canvas gives its test student a hash for a login, and Blackboard adds to the teacher's name.
_TRIAL_ACCOUNT = re.compile(r"[0-9a-f]{40}|.*_previewuser\b.*", re.IGNORECASE)
_REMARK = re.compile(
    r"^[#※]|^[-:]+$|:( |$)|：|\d ?(名|人|students?)\W*$"
    r"|^(class|group|section|period|team) |\d.*[組班]$|(roster|名簿|名單)$",  # the heading of a list or of a part
    re.IGNORECASE,
)


@cache
def _vocabulary() -> dict[str, Any]:
    return tomllib.loads((TEMPLATES / "languages" / "roster.toml").read_text(encoding="utf-8"))


def _plain(text: str) -> str:
    return "".join(plain_words(text))


def _any_of(words: Iterable[str]) -> str:
    return f"(?:{'|'.join(map(_plain, words))})"


@cache
def _headings() -> list[tuple[str, re.Pattern[str]]]:
    """Each kind with a pattern for each of its lines, the preferred one first."""
    student, kinds = _any_of([*_vocabulary()["student"], "legal"]), _vocabulary()["headings"]
    patterns = []
    for kind, lines in kinds.items():
        related = [*lines, *kinds["name"]] if kind == "full_name" else lines
        second = f"(?:{student}?{_any_of(word for line in related for word in line)})?"
        patterns += [(kind, re.compile(f"(?:{student}s?)?{_any_of(line)}s?{second}")) for line in lines]
    # 学生名 is the student's name, though 名 alone is a given name.
    return [("full_name", re.compile(f"{student}(?:名|s?names?)")), *patterns, ("student", re.compile(student))]


def heading_kind(heading: str) -> tuple[str, int]:
    """What the column holds, or "", and its rank among those of its kind: the lowest is preferred."""
    plain = _plain(heading[:100])
    return next(((kind, rank) for rank, (kind, words) in enumerate(_headings()) if words.fullmatch(plain)), ("", 0))


@cache
def _pattern(name: str) -> re.Pattern[str]:
    return re.compile(_any_of(_vocabulary()["student"] if name == "student" else _vocabulary()["rows"][name]))


def is_student(role: str) -> bool:
    return any(_pattern("student").fullmatch(_plain(part)) for part in role.split(","))


def is_staff(role: str) -> bool:
    return bool(_pattern("staff").search(_plain(role)) or "ta" in plain_words(role)) and not is_student(role)


def is_about_others(group: str) -> bool:
    return bool(_pattern("others").search(_plain(group)))


def is_trial_account(name: str, identifiers: Iterable[str]) -> bool:
    return bool(_pattern("trial").fullmatch(_plain(name))) or any(map(_TRIAL_ACCOUNT.fullmatch, (name, *identifiers)))


def is_label(text: str, in_full: bool = False) -> bool:
    """Such as "Points Possible", "Total 30" or, unless `in_full`, "30 students", "Teacher: Ms Lee" and "Group A"."""
    words = "".join(word for word in plain_words(text) if not word.isdecimal())
    return bool(_pattern("labels").fullmatch(words) or (not in_full and _REMARK.search(text)))

"""Text in formulas: sentences that follow the cells, and labels as people type them."""

from collections.abc import Callable, Iterable
from string import Formatter

import numpy as np

from xlnn.expr.evaluate import as_text, as_texts
from xlnn.expr.node import Array, Expr, Operand, Primitive, lift
from xlnn.expr.primitives import joined, same_word, where


def _each(function: Callable[..., object], kind: type = object) -> Callable[..., Array]:
    return lambda *cells: np.frompyfunc(function, len(cells), 1)(*map(as_texts, cells)).astype(kind)


def value_as_text(text: str) -> str:
    """The same text for all that a spreadsheet takes for one value: 20 for 020, and 1 for True."""
    text = " ".join(text.split())
    try:
        return as_text(float({"TRUE": "1", "FALSE": "0"}.get(text.upper(), text))) or text  # "Nan" is a word
    except ValueError:
        return text


_first_character = Primitive(_each(lambda text: text[:1]), None, cell="LEFT({0},1)", numeric=False)
lower_case = Primitive(_each(str.lower), "LOWER({0})", numeric=False)
trimmed = Primitive(_each(lambda text: " ".join(text.split())), 'TRIM({0:+}&"")', numeric=False)
# TRIM knows neither the no-break space nor the wide one. An error value counts as an empty cell.
tidied = Primitive(
    trimmed.compute,
    None,
    cell='IFERROR(TRIM(CLEAN(SUBSTITUTE(SUBSTITUTE({0:+}&"","\u00a0"," "),"\u3000"," "))),"")',
    numeric=False,
)
# Joining TRUE to nothing spells it in the program's own language.
value_of = Primitive(
    _each(value_as_text),
    None,
    cell='IF(OR({0}="TRUE",{0}=TRUE&""),"1",IF(OR({0}="FALSE",{0}=FALSE&""),"0",IFERROR(VALUE({0})&"",{0})))',
    numeric=False,
)
is_text = Primitive(
    lambda cells: np.frompyfunc(isinstance, 2, 1)(cells, np.array(str)).astype(float),
    None,
    cell="ISTEXT({0})",
    numeric=False,
    logical=True,
)
# Whether a word is in a list such as "|a|b|". FIND, unlike MATCH, has no wildcards.
is_listed = Primitive(
    _each(lambda word, words: f"|{word}|" in words, float),
    None,
    cell='ISNUMBER(FIND("|"&{0:+}&"|",{1}))',
    numeric=False,
    logical=True,
)
length = Primitive(_each(len, float), None, cell="LEN({0})", numeric=False)
_CHARACTER = Primitive(
    _each(lambda text, at: text[int(at) - 1 : int(at)] if at.isdecimal() else np.nan),
    None,
    cell="MID({0},{1},1)",
    numeric=False,
)
_FIND = Primitive(
    _each(lambda letter, text: text.find(letter) + 1 or np.nan, float), None, cell="FIND({0},{1})", numeric=False
)


def sentence(pattern: str, /, **fields: Operand) -> Expr:
    """The pattern with each {field} filled. Use text and whole numbers: engines print fractions differently."""
    parts: list[Operand] = []
    for literal, name, _, _ in Formatter().parse(pattern):
        for part in (literal, fields[name] if name else ""):
            if isinstance(part, Expr):
                parts.append(part)
            elif parts and isinstance(parts[-1], str):
                parts[-1] += str(part)
            elif part != "":
                parts.append(str(part))
    return lift(parts[0]) if len(parts) == 1 else joined(parts)


def first_case(cases: Iterable[tuple[Expr, Operand]], otherwise: Operand) -> Expr:
    """The result of the first case whose condition holds."""
    result = lift(otherwise)
    for condition, value in reversed(list(cases)):
        result = where(condition, value, result)
    return result


def starts_with(text: Expr, sign: str) -> Expr:
    return same_word(_first_character(text), sign)


def character(text: Operand, position: Operand) -> Expr:
    """Counted from 1."""
    return _CHARACTER(text, position)


def place_in(alphabet: Operand, letter: Expr) -> Expr:
    """Counted from 1, in the same letter case; an error if it is not there."""
    return _FIND(letter, alphabet)

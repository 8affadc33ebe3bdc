"""The ways in which people write that a value is missing. Tables and the Predict sheet read them alike."""

MISSING = frozenset(
    {"", "?", "NA", "na", "N/A", "n/a", "N.A.", "n.a.", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "NaT", "\\N"}
    | {"#N/A", "#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
)
# These extra words mean "missing" only among numbers. Among labels, "none" or "-" can be a real category.
MISSING_AMONG_NUMBERS = frozenset(
    {word.casefold() for word in MISSING} | {"none", "missing", "unknown", "-", "--", "–", "—", ".", "..", "..."}
)

"""Turns the bytes of a table, a roster or a network file into text."""

import codecs
from typing import NamedTuple

from xlnn.errors import XlnnError

# The encodings that spreadsheets and editors save. Adding rarer ones would make the guess worse for these.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "cp932", "cp949", "cp950", "gb18030"),
)
_USUAL_NAMES = {"ascii": "UTF-8", "utf-8-sig": "UTF-8", "cp932": "Shift-JIS", "big5hkscs": "Big5", "cp950": "Big5"}


class DecodedText(NamedTuple):
    content: str
    encoding: str  # its usual name, such as Shift-JIS for cp932


def decode(data: bytes, source: object, encoding: str | None = None) -> DecodedText:
    """The text in the given encoding, or else in the one that fits best."""
    if encoding is None:
        import chardet

        # Without max_bytes, a long file is judged by its start alone.
        found = chardet.detect(data, max_bytes=len(data) or 1, include_encodings=_CANDIDATES, compat_names=False)
        if (encoding := found["encoding"]) is None:
            raise XlnnError(f"{source} is not text. If it is, name its encoding with --encoding, or save it as UTF-8.")
    try:
        codec = codecs.lookup(encoding).name
        name = _USUAL_NAMES.get(codec, codec.replace("cp125", "Windows-125") if "cp125" in codec else codec.upper())
        return DecodedText(data.decode(codec).removeprefix("\ufeff"), name)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise XlnnError(f"{source}, line {line}: this is not {name} text. Name its encoding with --encoding.") from None
    except (LookupError, ValueError):
        raise XlnnError(
            f"Unknown encoding {encoding!r}. Give a name such as utf-8, windows-1252, cp932 (Shift-JIS) or big5."
        ) from None

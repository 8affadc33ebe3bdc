"""Tells whether a file is still as xlnn wrote it, or someone has saved it since.

The seal is a digest of every other part's checksum. A program that saves the file rewrites those parts.
"""

import hashlib
import re
import zipfile
from pathlib import Path

from xlnn.errors import XlnnError
from xlnn.xlsx.values import open_package

SEAL_PART = "docProps/core.xml"


def with_seal(properties: bytes, package: zipfile.ZipFile, mark: str) -> bytes:
    element = b'<dc:identifier xmlns:dc="http://purl.org/dc/elements/1.1/">%b</dc:identifier>'
    body, closing = properties.rsplit(b"</", 1)
    return body + element % _digest(package, properties + mark.encode()) + b"</" + closing


def is_sealed(path: Path, *marks: str) -> bool:
    """Whether the file was sealed with one of the marks, and nothing has changed it."""
    try:
        with open_package(path) as package:
            properties = package.read(SEAL_PART)
            unsealed = re.sub(rb"<dc:identifier.*</dc:identifier>", b"", properties)
            return any(properties == with_seal(unsealed, package, mark) for mark in marks)
    except (XlnnError, KeyError, ValueError, OSError, zipfile.BadZipFile):
        return False


def _digest(package: zipfile.ZipFile, properties: bytes) -> bytes:
    parts = [(part.filename, part.CRC, part.file_size) for part in package.infolist() if part.filename != SEAL_PART]
    return hashlib.sha256(repr(parts).encode() + properties).hexdigest().encode()

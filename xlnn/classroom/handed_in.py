"""The files that a class handed in: under a folder or in a zip, and in the zips that those hold."""

import errno
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from xlnn import limits
from xlnn.decoding import decode
from xlnn.errors import XlnnError
from xlnn.files import explaining, readable
from xlnn.language import Words
from xlnn.stopping import tidying_up

WORKBOOKS = (".xlsx", ".xlsm", ".ods")
SYSTEM_FILES = ("thumbs.db", "desktop.ini")
_HIDDEN = re.compile(r"\.(?!~lock\.| )|__MACOSX$")  # Moodle writes ". Name" for a student who has only one
_UTF8_NAMES, _ENCRYPTED = 0x800, 0x1  # among a zip member's flags


class HandedInFile(NamedTuple):
    label: str  # its path as the teacher sees it, such as "late.zip/Ann/quiz.xlsx"
    path: Path | None = None  # the workbook to mark
    note: str = ""  # why there is no workbook to mark


@contextmanager
def handed_in(source: Path, excluded: set[Path], words: Words) -> Iterator[list[HandedInFile]]:
    # The unpacked copies hold students' work, so they are removed however the job ends.
    with tidying_up(), tempfile.TemporaryDirectory(prefix="xlnn-") as folder, explaining(Path(folder)):
        collector = _FileCollector(Path(folder), words)
        if source.is_dir():
            for path in sorted(source.rglob("*")):
                label = readable(path.relative_to(source).as_posix())
                if _is_handed_in(label) and path.is_file() and path.resolve() not in excluded:
                    collector.add(label, path, depth=0)
        elif source.suffix.lower() != ".zip":
            collector.add(readable(source.name), source, depth=0)
        elif refusal := collector.unpack("", source, depth=0):
            raise XlnnError(f"{source}: {refusal}")
        yield collector.files


class _FileCollector:
    def __init__(self, folder: Path, words: Words) -> None:
        self.folder, self.words = folder, words
        self.files: list[HandedInFile] = []
        self.unpacked_files = self.unpacked_bytes = 0

    def add(self, label: str, path: Path, depth: int) -> None:
        if refusal := self._refusal_by_name(label):
            self.files.append(HandedInFile(label, note=refusal))
        elif label.lower().endswith(".zip") and not _is_workbook(path):
            if refusal := self.unpack(f"{label}/", path, depth):
                self.files.append(HandedInFile(label, note=refusal))
        elif sum(part.file_size for part in _zip_parts(path)) > limits.RETURNED_FILE_BYTES:
            refusal = self.words("grades.too_large", size=limits.RETURNED_FILE_BYTES // 10**6)
            self.files.append(HandedInFile(label, note=refusal))
        else:
            self.files.append(HandedInFile(label, path))

    def _refusal_by_name(self, label: str) -> str:
        name = PurePosixPath(label.lower())
        if name.name.startswith(("~$", ".~lock.")):
            return self.words("grades.lock_file")
        if name.suffix in (".7z", ".rar", ".tar", ".gz", ".tgz", ".lzh"):
            return self.words("grades.other_archive")
        return "" if name.suffix in (*WORKBOOKS, ".zip") else self.words("grades.not_xlsx")

    def unpack(self, prefix: str, path: Path, depth: int) -> str:
        """Adds a zip's files. Returns why it cannot, or ""."""
        try:
            archive = zipfile.ZipFile(path)
        except (zipfile.BadZipFile, OSError, ValueError, NotImplementedError):
            return self.words("grades.damaged_zip")
        with archive:
            members = [(prefix + name, member) for name, member in _members(archive) if _is_handed_in(name)]
            size = sum(member.file_size for label, member in members if not self._refusal_by_name(label))
            if (
                depth >= limits.ZIPS_DEEP
                or self.unpacked_files + len(members) > limits.ZIPPED_FILES
                or self.unpacked_bytes + size > limits.ZIPPED_BYTES
            ):
                return self.words(
                    "grades.zip_too_large",
                    files=f"{limits.ZIPPED_FILES:,}",
                    size=f"{limits.ZIPPED_BYTES // 10**6:,}",
                    depth=limits.ZIPS_DEEP,
                )
            if any(member.flag_bits & _ENCRYPTED for _, member in members):
                return self.words("grades.locked_zip")
            first, self.unpacked_files = self.unpacked_files, self.unpacked_files + len(members)
            self.unpacked_bytes += size
            for number, (label, member) in enumerate(members, first):
                copy = self.folder / f"{number}.copy"  # not the member's name: ../ would leave the folder
                if self._refusal_by_name(label) or _try_extract(archive, member, copy):
                    self.add(label, copy, depth + 1)
                else:
                    self.files.append(HandedInFile(label, note=self.words("grades.damaged_zip")))
        return "" if members else self.words("grades.empty_zip")


def _members(archive: zipfile.ZipFile) -> list[tuple[str, zipfile.ZipInfo]]:
    """The files with their names, in order. Most zip programs do not say which encoding the names are in."""
    names = {member: member.orig_filename for member in archive.infolist()}
    unmarked = [member for member in names if not member.flag_bits & _UTF8_NAMES]
    with suppress(XlnnError, ValueError):
        text = decode("\n".join(names[member] for member in unmarked).encode("cp437"), "")
        names |= dict(zip(unmarked, text.content.split("\n"), strict=True))
    files = [(name.replace("\\", "/"), member) for member, name in names.items() if not name.endswith(("/", "\\"))]
    return sorted(files, key=lambda file: file[0])


def _try_extract(archive: zipfile.ZipFile, member: zipfile.ZipInfo, copy: Path) -> bool:
    with copy.open("wb") as file:
        try:
            shutil.copyfileobj(archive.open(member), file)
        except Exception as error:  # each method of compression has errors of its own
            if isinstance(error, OSError) and error.errno == errno.ENOSPC:
                raise
            return False
    return True


def _zip_parts(path: Path) -> list[zipfile.ZipInfo]:
    """Empty if the file is not a readable zip. Marking reports that later."""
    with suppress(zipfile.BadZipFile, OSError, ValueError, NotImplementedError), zipfile.ZipFile(path) as package:
        return package.infolist()
    return []


def _is_workbook(path: Path) -> bool:
    """Some browsers download an .xlsx file as the zip that it is."""
    return any(part.filename in ("xl/workbook.xml", "content.xml") for part in _zip_parts(path))


def _is_handed_in(label: str) -> bool:
    """False for what an operating system or a zip program leaves in a folder, such as Thumbs.db or __MACOSX."""
    parts = [part for part in label.split("/") if part not in (".", "..")] or [""]
    hidden = any(map(_HIDDEN.match, parts))
    return not hidden and parts[-1].lower() not in SYSTEM_FILES

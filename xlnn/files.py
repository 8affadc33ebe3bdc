"""Writing users' files without losing any."""

import errno
import os
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from xlnn.errors import XlnnError
from xlnn.stopping import tidying_up

PathLike = str | os.PathLike[str]


def as_path(path: object, what: str) -> Path:
    """The path, once the system is known to accept it. The file need not exist."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise XlnnError(f"{what} must be a path, not {type(path).__name__}.")
    try:
        found = Path(os.path.expanduser(system_name(os.fspath(path))))
        found.exists()
    except (OSError, UnicodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "this system cannot spell it"
        raise XlnnError(f"{what} cannot be {path}: {cause}. Choose another path.") from error
    return found


def system_name(text: str) -> str:
    """A file's name in the form that the system accepts. Under an ASCII locale, other letters are encoded as UTF-8."""
    is_ascii = sys.getfilesystemencoding() == "ascii"
    return os.fsdecode(text.encode(errors="surrogateescape")) if is_ascii else text


def readable(name: str) -> str:
    """A file's name or an argument as text. Bytes that the locale could not read are taken as UTF-8."""
    return name.encode(errors="surrogateescape").decode(errors="replace")


@dataclass(frozen=True)
class Output:
    """A file to be written, and the rule for whether it may replace an existing one."""

    path: Path
    may_replace: Callable[[Path], bool]
    refusal: str = "already exists. Choose another name, or replace it with --force."

    def require_free(self) -> None:
        if self.path.exists():
            _refuse_if_open(self.path)
            if not self.may_replace(self.path):
                raise XlnnError(f"{self.path} {self.refusal}")

    @contextmanager
    def writing(self) -> Iterator[IO[bytes]]:
        """Writes to a draft and then moves it into place, so that a failure leaves any existing file as it was."""
        folder = Path(os.path.realpath(self.path)).parent
        with explaining(self.path), drafts_in(folder) as drafts:
            draft = drafts / "draft"
            with draft.open("wb") as file:
                if self.path.exists():
                    draft.chmod(self.path.stat().st_mode)  # a private file stays private
                yield file
                file.flush()
                os.fsync(file.fileno())
            self._move_into_place(draft)

    def _move_into_place(self, draft: Path) -> None:
        """Checks again that the path is free, since a file may have been saved there after the job began."""
        target = Path(os.path.realpath(self.path))
        try:
            target.touch(exist_ok=False)
        except FileExistsError:
            self.require_free()
            draft.replace(target)
            return
        try:
            draft.replace(target)
        finally:
            if draft.exists():
                target.unlink()


def output_path(path: PathLike, suffixes: tuple[str, ...], inputs: Iterable[Path] = ()) -> Path:
    """The path, once it is known to be a sensible place to write."""
    out = as_path(path, "The output")
    if out.suffix.lower() not in suffixes:
        raise XlnnError(f"The output {out} must end in {' or '.join(suffixes)}.")
    with explaining(out):
        if not out.parent.is_dir():
            raise XlnnError(f"Cannot write {out}: the folder {out.parent} does not exist. Create it first.")
        if out.is_dir():
            raise XlnnError(f"Cannot write {out}: it is a folder. Choose another name.")
        if out.exists() and any(source.exists() and out.samefile(source) for source in inputs):
            raise XlnnError(f"{out} is an input of this command, so it cannot be the output. Choose another name.")
    return out


def new_output(path: PathLike, suffixes: tuple[str, ...], inputs: Iterable[Path], force: bool) -> Output:
    """An output that replaces a file only by force."""
    output = Output(output_path(path, suffixes, inputs), lambda _: force)
    output.require_free()
    return output


@contextmanager
def drafts_in(parent: Path) -> Iterator[Path]:
    """A folder for unfinished files, which is removed however the job ends.

    It does not use tempfile: on Windows, a file that is moved out of a temporary folder stays private to its owner.
    """
    folder = parent / f".xlnn-{os.urandom(6).hex()}"
    with tidying_up():
        try:
            folder.mkdir()
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@contextmanager
def explaining(path: Path) -> Iterator[None]:
    """Turns an OSError from writing to the path into a message for the user."""
    try:
        yield
    except OSError as error:
        fix = {errno.EACCES: " If it is open in Excel, close it there.", errno.ENOSPC: " Free some space."}
        raise XlnnError(f"Cannot write {path}: {error.strerror or error}.{fix.get(error.errno or 0, '')}") from error


def _refuse_if_open(path: Path) -> None:
    for program, lock in (("Excel", f"~${path.name}"), ("LibreOffice", f".~lock.{path.name}#")):
        if os.path.exists(path.with_name(lock)):  # Path.exists would raise if the name is too long
            raise XlnnError(f"{path} is open in {program}. Close it there first, or delete {lock} if it is not open.")

"""`xlnn grade`: the marks of a whole class."""

import csv
import io
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from xlnn.classroom.copying import Solutions
from xlnn.classroom.handed_in import handed_in
from xlnn.classroom.key import read_key
from xlnn.classroom.marking import Examiner, Row
from xlnn.classroom.senders import Senders
from xlnn.data.notes import listing
from xlnn.errors import XlnnError
from xlnn.files import PathLike, as_path, new_output
from xlnn.language import Words
from xlnn.progress import progress
from xlnn.project.options import parse_options
from xlnn.saved.saved_workbook import SavedWorkbook
from xlnn.sheets.layout import theme
from xlnn.sheets.layout.book import Book
from xlnn.sheets.layout.sheet import Sheet
from xlnn.xlsx.write import write_workbook

Table = list[list[str | float | None]]

FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "＝", "＋", "－", "＠")
HARDEST_NAMED = 3


@dataclass(frozen=True)
class Grades:
    path: Path
    rows: list[Row]
    max_score: int
    shares: dict[str, float]  # of the class that earned each block's mark, hardest first
    notes: list[str]


def grade(folder: PathLike, *, key: PathLike, out: PathLike, lang: str | None = None, force: bool = False) -> Grades:
    """Marks every file under `folder`, which may be a zip, and writes the grades as .xlsx or .csv."""
    root, key_path = as_path(folder, "The folder"), as_path(key, "The key")
    if not root.exists():
        raise XlnnError(f"{root} does not exist. Give the folder or the .zip that holds the returned files.")
    path = as_path(out, "The output")
    output = new_output(path, (".xlsx", ".csv"), [root, key_path, *filter(_is_from_xlnn, [path])], force)
    answers = read_key(key_path)
    words = Words(parse_options({"lang": lang}).lang or answers.language)
    examiner, rows = Examiner(answers, words), []
    with handed_in(root, {key_path.resolve(), path.resolve()}, words) as files, progress(len(files), "file") as bar:
        for one in files:
            rows.append(examiner.mark_file(one.path, one.shown) if one.path else Row(file=one.shown, notes=[one.note]))
            bar(1)

    by_problem: defaultdict[str, list[Row]] = defaultdict(list)
    for row in rows:
        by_problem[row.problem].append(row)
    ordered, best = [], []
    for identity, problem in answers.problems.items():
        returned = by_problem[identity]
        for row in returned if len(returned) > 1 else ():
            row.notes.append(words("grades.duplicate", files=", ".join(r.file for r in returned if r is not row)))
        if not returned:
            returned.append(Row(problem.student.name, notes=[words("grades.missing")], id=problem.student.id))
        ordered += returned
        best += sorted((row for row in returned if row.marks), key=lambda row: row.score or 0)[-1:]
    ordered += by_problem[""]
    _report_others_work(examiner, [row for row in rows if row.problem], by_problem)

    names = [block.name for block in examiner.blocks]
    earned = {name: sum(row.marks[name] for row in best) / len(best) for name in names if best}
    shares = dict(sorted(earned.items(), key=lambda share: share[1]))
    grades = Grades(path, ordered, len(names), shares, _notes(ordered, best, shares, len(answers.problems)))
    with output.writing() as file:
        (_write_csv if path.suffix.lower() == ".csv" else _write_workbook)(file, _table(grades, names), grades, words)
    return grades


def _report_others_work(examiner: Examiner, rows: list[Row], by_problem: dict[str, list[Row]]) -> None:
    """Notes under both names. The marks stay as they are: only the teacher can tell a mix-up from copying."""
    students, words = {key: problem.student for key, problem in examiner.key.problems.items()}, examiner.words

    def report(row: Row, others: list[str], kind: str, blocks: str = "") -> None:
        fields = {"file": row.file, "student": row.student, "blocks": blocks}
        row.notes.append(words(f"grades.{kind}", **fields, other=" / ".join(students[one].name for one in others)))
        for other in others:
            for theirs in by_problem[other]:
                theirs.notes.append(words(f"grades.{kind}_other", **fields))

    senders = dict(Senders(students).wrong_ones({row.file: row.problem for row in rows}))
    solutions = Solutions(examiner)
    for row in rows:
        if row.file in senders:
            report(row, senders[row.file], "sender")
        if row.marks and (found := solutions.other_problem(row)):
            report(row, [found[0]], "fits", ", ".join(found[1]))


def _is_from_xlnn(path: Path) -> bool:
    """A student's file or a key, which grades must never replace."""
    try:
        return SavedWorkbook(path).kind in ("quiz", "key")
    except XlnnError:
        return False


def _notes(rows: list[Row], best: list[Row], shares: dict[str, float], students: int) -> list[str]:
    mean = f" The mean score is {sum(row.score or 0 for row in best) / len(best):.1f} of {len(shares)}." if best else ""
    notes = [f"Marked {len(best)} of {students} students.{mean}"]
    if hardest := [f"{name} ({share:.0%} right)" for name, share in shares.items() if share < 1]:
        notes.append(f"Hardest: {', '.join(hardest[:HARDEST_NAMED])}.")
    if missing := [row.student for row in rows if not row.file]:
        notes.append(f"Missing: {'; '.join(missing)}.")
    files_by_note: defaultdict[str, list[str]] = defaultdict(list)  # a site adds a receipt to every submission
    for row in rows:
        if row.file and row.notes:
            files_by_note[" ".join(row.notes)].append(row.file)
    return notes + [f"{listing(files, most=6)}: {note}" for note, files in files_by_note.items()]


def _table(grades: Grades, names: list[str]) -> Table:
    """The headings are the same in every language, since programs read them."""
    table: Table = [["student", "score", "max_score", *names, "first_mistake", "note", "file", "id"]]
    for row in grades.rows:
        marks = [row.marks.get(name) for name in names]
        table.append(
            [row.student, row.score, grades.max_score, *marks, row.first_mistake, " ".join(row.notes), row.file, row.id]
        )
    return table if any(row.id for row in grades.rows) else [cells[:-1] for cells in table]


def _write_csv(file: IO[bytes], table: Table, grades: Grades, words: Words) -> None:
    """An apostrophe keeps a spreadsheet from running a name as a formula, and the BOM tells it the encoding."""
    text = io.StringIO()
    csv.writer(text).writerows(
        [f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell for cell in row]
        for row in table
    )
    file.write(text.getvalue().encode("utf-8-sig", errors="replace"))


def _write_workbook(file: IO[bytes], table: Table, grades: Grades, words: Words) -> None:
    book = Book(words("grades.sheet"), words)
    _show_table(book.sheet(words("grades.sheet")), table)
    hardest: Table = [[words("grades.block"), words("grades.share")]]
    hardest += [[name, share] for name, share in grades.shares.items()]
    _show_table(book.sheet(words("grades.hardest_sheet")), hardest, "0%")
    workbook = book.render()
    write_workbook(workbook._replace(sheets=workbook.sheets[: len(book.sheets)]), file)


def _show_table(sheet: Sheet, table: Table, number_format: str = "") -> None:
    sheet.page.frozen = (2, 2)
    for row, cells in enumerate(table, 1):
        for column, cell in enumerate(cells, 1):
            style = theme.TEXT if isinstance(cell, str) else theme.cells("constant", number_format)
            if row == 1:
                style = theme.HEADER._replace(wrap=False)
            elif cell == 0:
                style = style._replace(colour=theme.FLAGGED.colour, fill=theme.FLAGGED.fill)
            sheet.write(row, column, None if cell == "" else cell, style)
            width = min(250, theme.width_of(cell, style) + 2.5) if isinstance(cell, str) else 5
            sheet.page.widths[column] = max(sheet.page.widths.get(column, 5), width)

"""Zips as course sites give them, and work that belongs to another student. All names are made up."""

import io
import zipfile

import pytest
from student import Student, worked

import xlnn
from xlnn import limits

ROSTER = (
    "Name,Student ID,Username\nAnn Lee,20451,alee\nBo Ray,20452,bray\nAnn Lee Wong,20453,awong\n山田 花子,20454,hy\n"
)


@pytest.fixture(scope="module")
def exam(tmp_path_factory):
    folder = tmp_path_factory.mktemp("exam")
    (folder / "roster.csv").write_text(ROSTER, "utf-8")
    return xlnn.quiz(folder, roster=folder / "roster.csv", exam=True, seed=1)


@pytest.fixture(scope="module")
def done(exam):
    return [worked(path, exam.key.parent / "done" / path.name).read_bytes() for path in exam.files]


def zipped(files):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return data.getvalue()


def grade(exam, tmp_path, data):
    (tmp_path / "all.zip").write_bytes(data)
    return xlnn.grade(tmp_path / "all.zip", key=exam.key, out=tmp_path / "grades.csv", force=True).rows


def test_a_zip_with_zips_and_litter(exam, done, tmp_path):
    files = {
        "Ann Lee_7_assignsubmission_file/work.zip": zipped({"a/quiz.xlsx": done[0], "__MACOSX/a/._quiz.xlsx": b""}),
        "../../raybo_LATE_11_12_quiz.xlsx": done[1],
        "a workbook.zip": done[2],
        "XXXXXXXXXXXXXXXXXXXXXXXX\\quiz.xlsx": done[3],
        "cut.zip": zipped({"a.xlsx": done[0]})[:900],
        "photos.rar": b"Rar!",
        ".DS_Store": b"",
    }
    data = zipped(files).replace(b"X" * 24, "山田花子さんの提出物です".encode("cp932"))  # as Japanese Windows names it
    rows = grade(exam, tmp_path, data)
    assert [(row.score, row.notes) for row in rows[:4]] == [(11, [])] * 4
    assert rows[0].file == "Ann Lee_7_assignsubmission_file/work.zip/a/quiz.xlsx"
    assert rows[3].file == "山田花子さんの提出物です/quiz.xlsx"
    assert [row.file for row in rows[4:]] == ["cut.zip", "photos.rar"]
    assert "damaged" in rows[4].notes[0]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["all.zip", "grades.csv"]


def test_limits_stop_one_file_and_not_the_class(exam, done, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "ZIPPED_BYTES", 10**6)
    monkeypatch.setattr(limits, "RETURNED_FILE_BYTES", 10**5)
    deep = zipped({"b.zip": zipped({"c.zip": zipped({"d.xlsx": done[1]})})})
    with zipfile.ZipFile(large := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a.xlsx", bytes(2 * 10**6))
    files = {"a.zip": deep, "large.zip": large.getvalue(), "large.xlsx": large.getvalue(), "z.xlsx": done[0]}
    rows = grade(exam, tmp_path, zipped(files))
    assert rows[0].score == 11
    assert {row.file for row in rows if "limit" in "".join(row.notes)} == {
        "a.zip/b.zip/c.zip",
        "large.zip",
        "large.xlsx",
    }
    for data, message in (large.getvalue(), "past the limit"), (b"PK", "damaged"), (zipped({}), "empty"):
        with pytest.raises(xlnn.XlnnError, match=message):
            grade(exam, tmp_path, data)


@pytest.mark.parametrize(
    "name",
    [
        "Bo Ray_31_assignsubmission_file/{issued}",
        "raybo_88_99_{issued}",
        "Quiz 1_bray_attempt_2024-05-06-10-00-00_{issued}",
        "week 3/20452/quiz.xlsx",
        "bo/quiz.xlsx",
        "{issued} - Bo Ray.xlsx",
    ],
)
def test_a_file_from_another_student_is_reported_under_both_names(exam, done, tmp_path, name):
    ann, bo, *others = grade(exam, tmp_path, zipped({name.format(issued=exam.files[0].name): done[0]}))
    assert ann.notes == ["Issued to Ann Lee, but handed in by Bo Ray."]
    assert (bo.score, bo.notes[-1]) == (None, f"Handed in {ann.file}, which was issued to Ann Lee.")
    assert all(len(row.notes) == 1 for row in others)


def test_honest_students_are_not_reported(exam, done, tmp_path):
    names = ["Lee, Ann/a.xlsx", "20452 thanks to Ann Lee.xlsx", "wongannlee_1_2_c.xlsx", "Ann and 山田 花子/d.xlsx"]
    rows = grade(exam, tmp_path, zipped({f"Ray/{name}": data for name, data in zip(names, done, strict=True)}))
    assert [row.notes for row in rows] == [[]] * 4


def test_answers_that_fit_another_problem_are_reported_under_both_names(exam, done, tmp_path):
    copied = Student(exam.files[2]).hand_in(tmp_path / "copied.xlsx", Student(exam.files[1]).work())
    ann, bo, wong, _ = grade(
        exam, tmp_path, zipped({"a.xlsx": done[0], "b.xlsx": done[1], "c.xlsx": copied.read_bytes()})
    )
    assert (ann.notes, bo.score) == ([], 11)
    assert wong.notes[-1].endswith("fit the problem of Bo Ray.")
    assert bo.notes == ["Answers to this student's problem are in the file of Ann Lee Wong (c.xlsx)."]

import csv
import re
import shutil
import zipfile

import numpy as np
import openpyxl
import pytest
from books import Results, cell, close, edit, patch
from openpyxl.worksheet.formula import ArrayFormula

import xlnn
from xlnn.cli import main
from xlnn.xlsx.engines import libreoffice_convert

BLOCKS = ["Z_1", "K_1", "Output", "J", "G_out", "G_2", "sigma_prime_1", "G_temp_1", "G_1", "W_1_new", "W_2_new"]


def work(path, slip=""):
    """A student's answers in plain NumPy, with at most one slip, carried on from there."""
    given = Results(path, None)
    x, y, w1, w2, lr = (given[name] for name in ("X", "Y", "W_1", "W_2", "lr"))
    z = x @ w1 + (slip == "arithmetic") * np.eye(3, 2) / 2
    k, mask = np.maximum(z, 0), (z >= 0) * 1.0
    o = k @ w2
    g_out = y - o if slip == "sign" else o - y
    g2 = k.T @ g_out
    w2_new = w2 - lr * g2
    g_temp = g_out @ (w2_new if slip == "early" else w2).T * (1 if slip == "mask" else mask)
    g1 = (x if slip == "transpose" else x.T) @ g_temp
    w1_new = w1 + lr * g1 if slip == "added" else w1 - lr * g1
    return dict(
        zip(BLOCKS, (z, k, o, ((o - y) ** 2).sum() / 2, g_out, g2, mask, g_temp, g1, w1_new, w2_new), strict=True)
    )


@pytest.fixture(scope="module")
def practice(tmp_path_factory):
    return xlnn.quiz(tmp_path_factory.mktemp("practice"), count=30)


def grade(quiz, folder, **options):
    return xlnn.grade(folder, key=quiz.key, out=folder.parent / "grades.csv", **options)


@pytest.fixture
def returned(tmp_path):
    (folder := tmp_path / "returned").mkdir()
    return folder


def test_problems_are_good_on_paper_and_all_different(practice):
    key, seen = Results(practice.key), set()
    for number, path in enumerate(practice.files, 1):
        answers, given = work(path), Results(path, None)
        assert all(np.isin(given[name], range(-3, 4)).all() for name in ("X", "Y", "W_1", "W_2"))
        assert answers["Z_1"].all()
        assert 0 < answers["sigma_prime_1"].sum() < 6
        for name, answer in answers.items():
            assert np.any(answer)
            close(answer, np.round(answer, 1))
            close(key[f"student{number}_{name}"], answer)
        seen |= {(name, answers[name].tobytes()) for name in ("Z_1", "G_1", "W_1_new")}
    assert len(seen) == 90


def test_the_same_seed_gives_the_same_set(practice, tmp_path):
    same, other = (xlnn.quiz(tmp_path / str(seed), count=2, seed=seed) for seed in (0, 1))
    assert same.files[1].read_bytes() == practice.files[1].read_bytes() != other.files[1].read_bytes()


def test_by_default_an_exam_is_not_the_practice_set(practice, tmp_path):
    exam = xlnn.quiz(tmp_path, count=1, exam=True).files[0]
    assert (Results(exam, None)["X"] != Results(practice.files[0], None)["X"]).any()
    assert not openpyxl.load_workbook(exam).active.data_validations.dataValidation  # LibreOffice would refuse formulas


def test_a_practice_sheet_marks_itself(practice, out, engine):
    answers = work(practice.files[0])
    assert Results(practice.files[0], None).one("score_line") == "Score: 0 of 11"
    del answers["W_2_new"]
    live = Results(edit(practice.files[0], out, **answers | {"J": answers["J"] + 1, "G_1": answers["G_1"][:2]}), engine)
    first_blank = cell(openpyxl.load_workbook(out), "G_1", 2, 0).coordinate
    marks = {name: live.one(f"mark_{name}") for name in BLOCKS}
    assert marks == dict.fromkeys(BLOCKS, "✓ right") | {
        "J": "✗ wrong",
        "G_1": f"✗ wrong: {first_blank}",
        "W_2_new": "○ empty",
    }
    assert live.one("score_line") == "Score: 8 of 11"


@pytest.mark.parametrize(
    ("slip", "block", "words"),
    [
        ("mask", "G_temp_1", "ReLU mask"),
        ("sign", "G_out", "Y − O"),
        ("added", "W_1_new", "was added"),
        ("early", "G_temp_1", "too early"),
        ("transpose", "G_1", "transpose"),
    ],
)
def test_a_usual_mistake_is_named_and_costs_once(practice, returned, slip, block, words):
    path = edit(practice.files[1], returned / "work.xlsx", **work(practice.files[1], slip))
    assert words in Results(path).one("hint_update" if slip == "added" else "hint_backward")
    row = grade(practice, returned).rows[1]
    assert (row.score, row.marks[block]) == (10, 0)
    assert row.first_mistake.startswith(block)
    assert words in row.first_mistake


def test_an_early_slip_carries_forward(practice, returned):
    edit(practice.files[0], returned / "work.xlsx", **work(practice.files[0], "arithmetic"))
    grades = grade(practice, returned)
    assert (grades.rows[0].score, next(iter(grades.shares))) == (10, "Z_1")


def test_zeros_and_copied_weights_score_nothing(practice, returned):
    given = Results(practice.files[0], None)
    zeros = {name: np.zeros(given.blocks[name].shape) for name in BLOCKS}
    edit(practice.files[0], returned / "lazy.xlsx", **zeros | {"W_1_new": given["W_1"], "W_2_new": given["W_2"]})
    assert grade(practice, returned).rows[0].score == 0


def test_changing_the_givens_gains_nothing(practice, returned):
    easy = edit(practice.files[0], returned / "easy.xlsx", X=np.eye(3))
    edit(easy, Z_1=Results(easy, None)["X"] @ Results(easy, None)["W_1"])
    row = grade(practice, returned).rows[0]
    assert row.score == 0
    assert "givens were changed (X)" in row.notes[0]


def test_untidy_files(practice, returned, tmp_path, libreoffice):
    files = practice.files
    (returned / "late" / "ann").mkdir(parents=True)
    edit(files[0], returned / "late" / "ann" / "renamed.XLSX", **work(files[0]))
    libreoffice_convert(edit(files[1], tmp_path / "b.xlsx", **work(files[1])), tmp_path, "xlsx").rename(
        returned / "b.xlsx"
    )
    wide = str.maketrans("0123456789.-", "０１２３４５６７８９．−")
    typed = {name: np.vectorize(lambda n: f" {n:g}".translate(wide))(value) for name, value in work(files[2]).items()}
    edit(files[2], returned / "text.xlsx", **typed)
    book = openpyxl.load_workbook(edit(files[3], returned / "formulas.xlsx", **work(files[3])))
    cell(book, "J").value = "=SUMSQ(G_out)/2"
    cell(book, "Z_1").value = ArrayFormula(
        f"{cell(book, 'Z_1').coordinate}:{cell(book, 'Z_1', 2, 1).coordinate}", "=MMULT(X,W_1)"
    )
    book.save(returned / "formulas.xlsx")
    shutil.copy(returned / "text.xlsx", returned / "text (1).xlsx")
    (returned / "~$text.xlsx").write_bytes(b"lock")
    (returned / "corrupt.xlsx").write_bytes(files[4].read_bytes()[:2000])
    (returned / "photo.pdf").write_bytes(b"%PDF")
    xlnn.quiz(tmp_path / "other", count=1, seed=9).files[0].rename(returned / "other.xlsx")

    assert main(["grade", str(returned), "--key", str(practice.key), "--out", str(tmp_path / "grades.csv")]) == 0
    with open(tmp_path / "grades.csv", encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    by_file = {row["file"]: row for row in rows}
    for name in ("late/ann/renamed.XLSX", "b.xlsx", "text.xlsx", "text (1).xlsx", "formulas.xlsx"):
        assert (by_file[name]["score"], by_file[name]["max_score"]) == ("11", "11"), name
    reasons = {"text.xlsx": "Duplicate", "~$text.xlsx": "lock", "corrupt.xlsx": "damaged", "photo.pdf": "not an .xlsx"}
    for name, reason in (reasons | {"other.xlsx": "not from this key"}).items():
        assert reason in by_file[name]["note"]
    assert [row["student"] for row in rows if "Missing" in row["note"]] == [f"Student {n}" for n in range(5, 31)]


def test_an_exam_holds_no_answer_and_no_one_else(tmp_path):
    quiz = xlnn.quiz(tmp_path, roster=["Ada Lovelace", "Alan Turing"], exam=True, template="mazur", seed=123456)
    key = Results(quiz.key)
    with zipfile.ZipFile(quiz.files[0]) as package:
        xml = "".join(package.read(name).decode() for name in package.namelist())
    assert "Ada Lovelace" in xml
    assert not re.search(r"Turing|123456|MMULT|solution|EXP\(", xml)
    numbers = np.array(re.findall(r"<v>(-?\d[^<]*)</v>", xml), dtype=float)
    for name in ("K_1", "Output", "J", "G_1", "W_2_new"):
        answers = key[f"student1_{name}"].ravel()
        assert not np.isclose(numbers[:, None], answers[answers % 0.5 != 0], atol=1e-4, rtol=0).any()
    assert all(not np.any(Results(quiz.files[0]).blocks[name] != "") for name in BLOCKS)


@pytest.mark.parametrize(
    "options", [{"template": "mazur"}, {"template": "iris"}, {"optimizer": "adam", "hidden": [3, 2]}]
)
def test_rounded_answers_earn_full_marks(tmp_path, returned, options):
    quiz = xlnn.quiz(tmp_path / "class", count=2, **options)
    key, sheet = Results(quiz.key), Results(quiz.files[0], None)
    decimals = int(re.search(r"Round to (\d) decimals", openpyxl.load_workbook(quiz.files[0]).active["A2"].value)[1])
    names = [name.removeprefix("mark_") for name in sheet.blocks if name.startswith("mark_")]
    path = edit(quiz.files[0], returned / "a.xlsx", **{name: key[f"student1_{name}"].round(decimals) for name in names})
    assert Results(path).one("score") == grade(quiz, returned).rows[0].score == len(names)


def test_names_are_text_and_never_paths_or_formulas(tmp_path):
    names = ["../../evil", "=1+1", "CON", "山田 花子", "Ann Lee", "Ann Lee"]
    (roster := tmp_path / "roster.csv").write_text(
        "id,Name\n" + "".join(f"{n},{name}\n" for n, name in enumerate(names)), "utf-8"
    )
    quiz = xlnn.quiz(tmp_path / "class", roster=roster)
    assert sorted(tmp_path.rglob("0*.xlsx")) == quiz.files
    assert {path.parent for path in quiz.files} == {tmp_path / "class" / "students"}
    for suffix in ("csv", "xlsx"):
        grades = xlnn.grade(tmp_path / "class", key=quiz.key, out=tmp_path / f"grades.{suffix}")
    assert [row.student for row in grades.rows] == [*names[:5], "Ann Lee (2)"]
    assert "\n'=1+1," in (tmp_path / "grades.csv").read_text("utf-8-sig")
    written = openpyxl.load_workbook(tmp_path / "grades.xlsx").active["A3"]
    assert (written.value, written.data_type) == ("=1+1", "s")


def test_nothing_is_overwritten_without_force(tmp_path):
    quiz = xlnn.quiz(tmp_path, count=3)
    with pytest.raises(xlnn.XlnnError, match="earlier quiz"):
        xlnn.quiz(tmp_path, count=3)
    grade(quiz, tmp_path / "students")
    with pytest.raises(xlnn.XlnnError, match="already exists"):
        grade(quiz, tmp_path / "students")
    with pytest.raises(xlnn.XlnnError, match="is an input"):
        xlnn.grade(tmp_path, key=quiz.key, out=quiz.files[0], force=True)
    edit(quiz.files[2], J=1)
    xlnn.quiz(tmp_path, count=1, force=True)
    assert [path.exists() for path in quiz.files] == [True, False, True]  # a student's work is kept


def test_a_damaged_description_never_stops_the_class(practice, returned):
    patch(practice.files[0], returned / "a.xlsx", lambda _, xml: xml.replace(b'|{"format"', b"|[{"))
    edit(practice.files[1], returned / "b.xlsx", **work(practice.files[1]))
    assert [row.score for row in grade(practice, returned).rows if row.file] == [11, None]

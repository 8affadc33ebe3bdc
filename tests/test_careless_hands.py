"""After each action in LibreOffice itself, a workbook is right or says that it is not."""

from pathlib import Path

import numpy as np
import openpyxl
import pytest
from books import Results, cell, close, edit
from careless import after_each
from conftest import need_libreoffice

import xlnn

ROWS = [[5.1, 3.5, 1.4, 0.2], [6.9, 3.1, 5.9, 2.3], [5.9, 2.8, 4.2, 1.3]]
SPECIES = ["setosa", "virginica", "versicolor"]
TABLE, INPUTS, TYPED = '"data_table"', '"data_inputs"', '"predict_input"'
EDITS = {
    "sorted": ("iris", f"SortBy(At({TABLE}, 0, 0, 150, 7), 3)"),
    "sorted without Row": ("iris", f"SortBy(At({TABLE}, 0, 1, 150, 6), 2)"),
    "row inserted": ("iris", f'Shift(At({TABLE}, 5, 0, 1, 7), "down")'),
    "row deleted": ("iris", f'Shift(At({TABLE}, 5, 0, 1, 7), "up")'),
    "cell deleted": ("iris", f'Shift(At({INPUTS}, 5, 1, 1, 1), "up")'),
    "column cut": ("iris", f"Cut(At({INPUTS}, 0, 0, 150, 1), At({INPUTS}, 0, 1, 1, 1))"),
    "table dragged": ("iris", f"Cut(At({TABLE}, 0, 0, 150, 7), At({TABLE}, 3, 0, 1, 1))"),
    "column added": ("iris", f'Shift(At({INPUTS}, 0, 1, 1, 1), "new column") : Enter(At({INPUTS}, 0, 1, 1, 1), 1)'),
    "typed row cut": ("iris", f"Cut(At({TYPED}, 0, 0, 1, 4), At({TYPED}, 1, 0, 1, 1))"),
    "typed rows shifted": ("iris", f'Shift(At({TYPED}, 1, 0, 1, 4), "down")'),
    "typed column inserted": ("iris", f'Shift(At({TYPED}, 0, 2, 1, 1), "new column")'),
    "typed column deleted": ("iris", f'Shift(At({TYPED}, 0, 2, 1, 1), "no column")'),
    "batch row cut": (
        "steps",
        " : ".join(f"Cut(At({INPUTS}, {a}, 0, 1, 3), At({INPUTS}, {b}, 0, 1, 1))" for a, b in ((2, 9), (0, 2), (9, 0))),
    ),
    "weights cut": ("steps", 'Cut(At("W_2", 0, 0, 2, 1), At("W_1", 0, 0, 1, 1))'),
    "answer cut": ("quiz", 'Cut(At("Z_1", 0, 0, 3, 2), At("K_1", 0, 0, 1, 1))'),
    "bias cut": ("model", 'Cut(At("b_1", 0, 0, 1, 1), At("b_1", 0, 1, 1, 1)) : Enter(At("b_1", 0, 0, 1, 1), 9)'),
}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    need_libreoffice()
    folder = tmp_path_factory.mktemp("careless")
    books = {
        "iris": edit(xlnn.build(folder / "iris.xlsx", template="iris", steps=150).path, predict_input=ROWS),
        "steps": xlnn.build(folder / "steps.xlsx", steps=3, batch_size=2, lr=0.01).path,
        "quiz": xlnn.quiz(folder / "class", count=1).files[0],
        "model": xlnn.convert(Path(__file__).parent / "exported" / "torch_logits.onnx", folder / "model.xlsx").path,
    }
    return books | after_each(folder, {name: (books[book], code) for name, (book, code) in EDITS.items()})


def test_sorting_changes_no_result(saved):
    before, after = Results(saved["iris"]), Results(saved["sorted"], None)
    assert (np.diff(after["data_inputs"][:, 1]) <= 0).all()
    for name in ("W_1_final", "loss_history", "loss_history_test", "accuracy_test", "confusion"):
        close(after[name], before[name])
    assert after.one("summary_verdict") == before.one("summary_verdict")
    assert xlnn.check(saved["sorted"]).wrong == []


@pytest.mark.parametrize(
    ("action", "status", "words"),
    [
        ("sorted without Row", "training_status", "edited Use column"),
        ("row inserted", "training_status", "rows have been inserted"),
        ("row deleted", "training_status", "rows have been inserted"),
        ("cell deleted", "training_status", "“sepal width” has a cell"),
        ("column cut", "training_status", "“sepal length” has been cut"),
        ("table dragged", "training_status", "has been cut or dragged"),
        ("column added", "training_status", "a column has been added"),
        ("typed column deleted", "predict_status", "column has been deleted"),
        ("weights cut", "verdict", "W₂ has been cut"),
        ("answer cut", "score_line", "An answer has been cut"),
        ("bias cut", "predict_status", "Weights have been cut"),
    ],
)
def test_what_cannot_be_followed_is_told_in_red(saved, action, status, words):
    line = Results(saved[action], None).one(status)
    assert (line[0], words in line) == ("✗", True)


@pytest.mark.parametrize(
    ("action", "answers"),
    [
        ("typed row cut", ["", "setosa", "versicolor", ""]),
        ("typed rows shifted", ["setosa", "", "virginica", "versicolor"]),
        ("typed column inserted", [*SPECIES, ""]),
    ],
)
def test_each_prediction_is_for_the_row_beside_it(saved, action, answers):
    assert Results(saved[action], None).column("predict_output")[:4] == answers
    assert xlnn.check(saved[action]).wrong == []


def test_batches_take_the_rows_where_they_now_are(saved):
    assert Results(saved["batch row cut"], None)["step2_X"].tolist() == [[1, 2, 0], [-1, -1, 3]]


def test_a_deleted_row_is_left_out_of_the_network_file(saved, out, tmp_path):
    xlnn.build(out, spec=xlnn.export(saved["row deleted"], tmp_path / "iris.toml"))
    assert Results(out).column("data_row") == [number for number in range(2, 152) if number != 7]
    with pytest.raises(xlnn.XlnnError, match=r"table at Data!C\d+ has had rows inserted, deleted"):
        xlnn.export(saved["row deleted"], tmp_path / "iris.npz")


def test_answers_are_marked_where_the_student_sees_them(saved, tmp_path):
    """After the cut, the name Z_1 is on K's cells. The student then fills in both blocks under their own labels."""
    solution = Results(saved["quiz"], None)
    book = openpyxl.load_workbook(saved["answer cut"])
    for name in ("Z_1", "K_1"):
        for (row, column), value in np.ndenumerate(solution[f"solution_{name}"]):
            cell(book, f"{name}_frame", row + 1, column + 1).value = value
    book.save(tmp_path / "returned.xlsx")
    (row,) = xlnn.grade(tmp_path, key=saved["quiz"].parents[1] / "key.xlsx", out=tmp_path / "grades.csv").rows
    assert (row.marks["Z_1"], row.marks["K_1"], row.score) == (1, 1, 2)

"""Predict takes what training took, and says when a row is not what it seems."""

import numpy as np
import pandas as pd
import pytest
from books import Results, close, edit, write_csv
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import xlnn

ROWS = [
    [
        ["007", "030", "120"][at % 3],
        ["Old ", " New"][at % 2],
        at % 5 < 2,
        ["A", "B", "NA", "C", ""][at % 5],
        at % 11,
        at,
    ]
    for at in range(40)
]


def as_opened(row):
    """A line of the file as a spreadsheet program shows it."""
    return [int(row[0]), *(None if cell == "" else cell for cell in row[1:])]


@pytest.fixture(scope="module")
def houses(tmp_path_factory):
    folder = tmp_path_factory.mktemp("houses")
    rows = [[*row[:5], "NA" if at % 7 == 3 else row[5] % 13, 100 + at % 9 + 0.5] for at, row in enumerate(ROWS)]
    csv = write_csv(folder / "houses.csv", [["code", "sale", "pool", "garage", "rooms", "frontage", "price"], *rows])
    return xlnn.build(folder / "houses.xlsx", data=csv, target="price", steps=15).path, [row[:-1] for row in rows]


def test_the_tables_own_rows_get_the_answers_of_the_data_sheet(houses, out, engine):
    path, rows = houses
    live = Results(edit(path, out, predict_input=[as_opened(row) for row in rows]), engine)
    close(live.column("predict_output")[:40], live.column("scored_answer"))
    gaps = [(row[3] in ("NA", "")) + (row[5] == "NA") for row in rows]
    assert [note.count("missing") + note.count("1 more") for note in live.column("predict_note")[:40]] == gaps
    assert live.column("predict_note")[2:4] == [
        f"“{name}” is missing, so it is filled in." for name in ("garage", "frontage")
    ]
    assert (live.one("predict_status"), xlnn.check(out, engine).wrong) == ("", [])


def test_other_spellings_and_other_gaps(houses, out, engine):
    plain = ["007", "Old", "True", "A", 3, None]
    same = [{0: "7"}, {1: "Old\u00a0"}, {2: "TRUE"}, {2: "true"}, {5: " n/a"}, {5: "#N/A"}, {5: "?"}]
    refused = [{4: None}, {4: "NA"}, {1: None}, {1: "NA"}, {1: "old"}, {0: 70}, {5: "wide"}, {3: "*"}]
    rows = [[changes.get(at, cell) for at, cell in enumerate(plain)] for changes in [{}, *same, *refused]]
    live = Results(edit(houses[0], out, predict_input=rows), engine)
    answers, notes = live.column("predict_output")[: len(rows)], live.column("predict_note")[: len(rows)]
    assert answers == [pytest.approx(104, abs=9)] * (1 + len(same)) + [""] * len(refused)
    assert len(set(answers)) == 2
    assert [note.split("”")[0][1:] for note in notes[-8:]] == [
        *["rooms"] * 2,
        *["sale"] * 3,
        "code",
        "frontage",
        "garage",
    ]
    assert xlnn.check(out, engine).wrong == []


def test_a_number_that_could_be_either_of_two_codes_is_refused(out, engine):
    frame = pd.DataFrame({"code": ["020", "20", "x"] * 10, "y": np.arange(30) % 3 + 0.5})
    xlnn.build(out, data=frame, target="y", steps=11)
    live = Results(edit(out, predict_input=[["020"], ["20"], [20]]), engine)
    assert live.column("predict_output")[:3] == [*map(pytest.approx, live.column("scored_answer")[:2]), ""]


@pytest.fixture(scope="module")
def iris(tmp_path_factory):
    return xlnn.build(tmp_path_factory.mktemp("iris") / "iris.xlsx", template="iris", steps=30).path


def test_a_paste_with_the_id_first_is_noted_and_overwrites_nothing(iris, out, engine):
    rows = Results(iris, None)["data_inputs"][::2]
    live = Results(edit(iris, out, predict_input=np.column_stack([np.arange(1, 76), rows])), engine)
    assert all(live.column("predict_note")[:75])
    assert sum("far outside the training range" in note for note in live.column("predict_note")) >= 72
    assert set(live.column("predict_output")[:75]) <= {"setosa", "versicolor", "virginica"}
    assert (live.one("predict_status")[0], xlnn.check(out, engine).wrong) == ("⚠", [])


def test_only_a_value_far_outside_is_noted(iris, out):
    rows = [*Results(iris, None)["data_inputs"][::2].tolist(), [8.2, 3, 6, 2], [6, 3, 45, 2], [6, 0.3, 4, 1]]
    notes = Results(edit(iris, out, predict_input=rows)).column("predict_note")[:78]
    assert notes == [""] * 76 + [
        f"“{name}” is far outside the training range." for name in ("petal length", "sepal width")
    ]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_converted_model_knows_the_range_from_its_scaler(out):
    x = np.random.default_rng(0).normal(50, 5, (40, 2))
    xlnn.convert(make_pipeline(StandardScaler(), MLPRegressor(max_iter=2)).fit(x, x[:, 0]), out)
    notes = Results(edit(out, predict_input=[[60, 40], [60, 0.4]])).column("predict_note")[:2]
    assert notes == ["", "“x2” is far outside the training range."]


@pytest.mark.parametrize(
    ("edits", "words"),
    [
        ({"predict_output": "virginica"}, "✗ Some predictions"),
        ({"predict_scores": 1}, "✗ Some predictions"),
        ({"predict_input_names": [["petal length", "petal width"]]}, "⚠ The headings"),
        ({"data_use": "test"}, "✗ Training does not follow"),
    ],
)
def test_the_status_line(iris, out, edits, words):
    assert Results(edit(iris, out, predict_input=[[5, 3, 1.4, 0.2]], **edits)).one("predict_status").startswith(words)

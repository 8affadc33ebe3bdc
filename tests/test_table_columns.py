"""What is decided about each column, and what the notes say."""

from datetime import date, timedelta

import numpy as np
import pandas as pd
import pytest

from xlnn.data.notes import worded
from xlnn.data.selection import load
from xlnn.errors import XlnnError
from xlnn.language import LANGUAGES, Words

N = 60
RNG = np.random.default_rng(0)
X, Y = RNG.normal(size=(2, N))
KIND = ["ash"] * 20 + ["elm"] * 20 + ["oak"] * 20
DAYS = [date(2024, 1, 1) + timedelta(days=i) for i in range(N)]


def cycled(*cells):
    return [cells[i % len(cells)] for i in range(N)]


def notes_of(selection):
    assert all(Words()(note.key, **note.fields) for note in selection.notes)
    return {note.key.removeprefix("data."): note.fields for note in selection.notes}


def beside_x(name, cells, **options):
    return load({name: cells, "x": X, "kind": KIND}, "kind", **options)


@pytest.mark.parametrize(
    ("name", "cells", "task", "reason", "classes"),
    [
        ("y", KIND, None, "classification_labels", ("ash", "elm", "oak")),
        ("y", cycled(True, False), None, "classification_labels", ("FALSE", "TRUE")),
        ("y", cycled("+", "-"), None, "classification_labels", ("+", "-")),
        ("y", cycled(2, 4), None, "classification_two", (2, 4)),
        ("y", cycled(0, 1, 2), None, "classification_codes", (0, 1, 2)),
        ("Type", cycled(1, 2, 5, 7), None, "classification_named", (1, 2, 5, 7)),
        ("y", cycled(3, 4, 5), "classification", "classification_asked", (3, 4, 5)),
        ("y", cycled(3, 4, 5, 6, 7, 8), None, "regression_scale", None),
        ("rating", cycled(1, 2, 3, 4, 5), None, "regression_scale", None),
        ("y", Y, None, "regression_numbers", None),
        ("y", cycled(0, 1), "regression", "regression_asked", None),
    ],
)
def test_task(name, cells, task, reason, classes):
    selection = load({"x": X, name: cells}, name, task=task)
    assert next(iter(notes_of(selection))) == reason
    assert selection.target.categories == classes


@pytest.mark.parametrize(
    ("name", "cells", "reason"),
    [
        ("Id", range(1, N + 1), "id"),
        ("customerID", RNG.permutation(10**5)[:N], "id"),
        ("Unnamed: 0", RNG.permutation(N), "id"),
        ("", range(0, 5 * N, 5), "id"),
        ("tree", range(101, 101 + N), "counter"),
        ("tree", RNG.permutation(N), "counter"),
        ("remark", [f"seen by {i}" for i in range(N)], "free_text"),
        ("day", DAYS, "dates"),
        ("day", cycled("01/02/2024", "02/02/2024"), "dates"),
        ("day", pd.to_datetime(DAYS), "dates"),
        ("same", [3] * N, "constant"),
        ("blank", cycled("", "NA", None), "empty"),
        ("rare", [1, 2] + [None] * (N - 2), "sparse"),
        ("code", np.repeat([2, 0, 1], 20), "restates"),
        ("kind_name", [kind.upper() for kind in KIND], "restates"),
    ],
)
def test_columns_left_out(name, cells, reason):
    selection = beside_x(name, cells)
    assert [column.name for column in selection.inputs] == ["x"]
    assert notes_of(selection)[reason]["column"] == (name or "Column 1")


@pytest.mark.parametrize("name", ["mass", "uric acid", "NO", "humid"])
def test_whole_measurements_are_no_ids(name):
    cells = np.random.default_rng(1).permutation(5000)[:150]
    selection = load({name: cells, "x": np.resize(X, 150), "y": np.resize(Y, 150)}, "y")
    assert selection.inputs[0].name == name


def test_the_x_of_a_curve_is_an_input():
    assert [column.name for column in load({"id": range(N), "x": range(N), "y": np.sin(range(N))}, "y").inputs] == ["x"]
    assert load({"x": range(N), "y": range(0, 2 * N, 2)}, "y").inputs[0].name == "x"


def test_a_second_target_is_left_out_but_a_second_input_is_not():
    table = {"X1": X, "X2": X**2, "Y1": Y, "Y2": Y**2}
    assert [column.name for column in load(table, "y1").inputs] == ["X1", "X2"]
    assert [column.name for column in load(table, "X1").inputs] == ["X2", "Y1", "Y2"]


def test_a_perfect_predictor_is_kept_with_a_warning():
    selection = beside_x("leaf", np.repeat(["long", "round", "lobed"], 20))
    assert notes_of(selection)["gives_away"]["column"] == selection.inputs[0].name == "leaf"


def test_features_override_and_keep_the_files_order():
    selection = load({"Id": range(N), "day": DAYS, "x": X, "kind": KIND}, 4, features=["2", "ID"])
    assert [(column.name, column.values[1]) for column in selection.inputs] == [("Id", 1), ("day", 45293)]
    assert notes_of(selection)["not_chosen"] == {"column": "x"}


@pytest.mark.parametrize(
    ("cells", "categories"),
    [
        (("007", "7", "12"), ("007", "7", "12")),
        (("=1+1", "a*", ">5", " A* "), ("=1+1", ">5", "A*", "a*")),
        (("None", "mild", "NA", "?"), ("mild", "None")),
        (("NA", "EU", "AS"), ("AS", "EU", "NA")),
        (("0", "1", "2", "3+"), ("0", "1", "2", "3+")),
        (("size 10", "size 2"), ("size 2", "size 10")),
        (("cafe\u0301", "café", "tea"), ("café", "tea")),
    ],
)
def test_categories(cells, categories):
    assert beside_x("c", cycled(*cells)).inputs[0].categories == categories


@pytest.mark.parametrize("slip", ["1O", "5x", "inf", "1e300", "1_0", "2024-01-02"])
@pytest.mark.parametrize("cells", [X, cycled(0, 1)])
def test_a_typo_leaves_the_column_numeric(cells, slip):
    selection = beside_x("c", [*map(str, cells[:5]), slip, "NA", *map(str, cells[7:])])
    np.testing.assert_array_equal(selection.inputs[0].values, [*cells[:5], np.nan, np.nan, *cells[7:]])
    assert notes_of(selection)["typo"] == {"column": "c", "cell": "A6", "text": slip}
    assert notes_of(selection)["filled_numbers"] == {"column": "c", "count": 2, "rows": "6–7"}


def test_percentages_are_fractions():
    assert beside_x("c", cycled("5%", "12.5 %", "50%")).inputs[0].values[:3].tolist() == [0.05, 0.125, 0.5]


def test_a_slip_in_a_label_is_pointed_out():
    notes = notes_of(load({"x": X, "kind": ["Ash", *KIND[1:]]}, "kind"))
    assert notes["lookalike"] == {"column": "kind", "label": "Ash", "other": "ash", "count": 1, "rows": "1"}
    assert notes["lone_class"]["label"] == "Ash"


def test_names_are_unique_and_keep_their_case():
    frame = pd.DataFrame(RNG.normal(size=(N, 4)), columns=["ab", "AB", "ab", "y"])
    assert [column.name for column in load(frame, "y").inputs] == ["ab", "AB", "ab (2)"]
    assert load(frame, "AB").target.name == "AB"
    with pytest.raises(XlnnError, match="more than one column"):
        load(frame, "Ab")


def test_sources_in_memory():
    frame = pd.DataFrame({"x": X, "y": Y, "kind": pd.Categorical(KIND)})
    rows = frame.to_numpy().tolist()
    for source, target in [
        (frame, "kind"),
        (frame, frame["kind"]),
        (frame[["x", "y"]], np.array(KIND)),
        (np.c_[X, Y], KIND),
        (frame.to_numpy(), 3),
        (frame.to_records(index=False), "kind"),
        (frame.to_dict("records"), "kind"),
        (rows, 3),
        ([list(frame), *rows], "kind"),
    ]:
        selection = load(source, target)
        assert [column.values.tolist() for column in selection.inputs] == [X.tolist(), Y.tolist()]
        assert selection.target.values.tolist() == KIND


def test_missing_values_in_a_data_frame():
    frame = pd.DataFrame({"n": cycled(1, None, 5), "s": cycled("a", None, "b"), "y": Y}).convert_dtypes()
    numbers, labels = load(frame, "y").inputs
    np.testing.assert_array_equal(numbers.values[:3], [1, np.nan, 5])
    assert labels.values[:3].tolist() == ["a", None, "b"]


@pytest.mark.parametrize(
    ("source", "target", "options", "message"),
    [
        ({"x": X, "y": Y}, None, {}, "needs --target.* 1 'x', 2 'y'"),
        ({"x": X, "y": Y}, 0, {}, "no column '0'"),
        ({"x": X, "y": ["a"] * N}, "y", {}, "one class"),
        ({"x": X[:9], "y": Y[:9]}, "y", {}, "too few rows.*: 9"),
        ({"x": X, "y": KIND}, "y", {"task": "regression"}, "cell B1: regression needs numbers"),
        ({"x": X, "y": Y}, "y", {"task": "classification"}, "60 different values"),
        ({"x": X, "y": Y}, "y", {"task": "regresion"}, "Did you mean 'regression'"),
        ({"x": X, "y": Y}, "y", {"features": ["y"]}, "cannot be an input"),
        ({"id": range(N), "y": Y}, "y", {}, "nothing to learn from"),
        ({"x": X, "y": Y[1:]}, "y", {}, "59 values"),
        (X, Y[1:], {}, "59 values for 60 rows"),
        (np.zeros((N, 2, 2)), Y, {}, "shape"),
        (RNG.normal(size=(N, 1001)), Y, {}, "1,001 inputs"),
        (5, "y", {}, "Cannot read"),
    ],
)
def test_refusals(source, target, options, message):
    with pytest.raises(XlnnError, match=message):
        load(source, target, **options)


@pytest.mark.parametrize("language", LANGUAGES)
def test_notes_of_one_kind_share_a_line(language):
    gaps = {f"gap{n}": [np.nan, *X[1:]] for n in range(3)}
    selection = load({f"c{n}": X for n in range(17)} | gaps | {"kind": KIND}, "kind", features=list(gaps))
    _, left_out, filled = worded(selection.notes, Words(language))
    assert all(f"c{n}" in left_out for n in range(17))
    assert all(name in filled for name in gaps)

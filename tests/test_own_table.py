"""From the user's table to Predict, and out again."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from books import Results, area, cell, close, edit, pets, uncached, write_csv
from openpyxl.formula.translate import Translator
from openpyxl.worksheet.formula import ArrayFormula

import xlnn

ROWS = [
    [0.2, 0, "a*", 0],
    [1.5, 0, "007", 0],
    [2.8, 0, "=1+1", 0],
    [None] * 4,
    [None, 0, "ab", 0],
    [1, 0, "Ab", 0],
    [1, 0, 8, 0],
    [1, 0, "AB", "five"],
]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pets")
    return xlnn.build(
        folder / "pets.xlsx", data=write_csv(folder / "pets.csv", pets(120)), target="KIND", steps=60, lr=0.05
    )


def test_awkward_labels_stay_text_and_distinct(trained, engine, out):
    live = Results(uncached(trained.path), engine)
    table, is_train = np.array(pets(120)[1:], dtype=object), np.array(live.column("data_use")) == "train"
    assert live.blocks["data_targets"].ravel().tolist() == table[:, 5].tolist()
    coats = live.blocks["input_categories"][0, 2:8]
    assert sorted(coats) == ["007", "=1+1", ">5", "AB", "a*", "ab"]
    close(live["data_X"][:, 2:8], table[:, 3:4] == coats)
    close(live["input_fill"][0, 2:8], (table[is_train, 3:4] == coats).mean(axis=0))
    known = [value for value in table[is_train, 2] if value != ""]
    close(live["input_fill"][0, 1], np.mean(known))
    close(live["data_X"][4, 1], 0)
    assert live.one("accuracy_train") > 0.9
    assert live["confusion"].sum(axis=1).tolist() == [(table[~is_train, 5] == c).sum() for c in ("=dog", "Cat", "cat")]


def test_what_was_left_out_or_filled_is_told(trained):
    on_the_sheet = [row[0].value for row in openpyxl.load_workbook(trained.path)["Data"].iter_rows(max_row=8)]
    for words in ("Classification, because", "Left out “id”", "Missing values of “=1+1”"):
        assert any(note.startswith(words) and note in on_the_sheet for note in trained.notes)


def test_predict(trained, engine, out):
    live = Results(edit(trained.path, out, predict_input=ROWS), engine)
    assert live.column("predict_output")[:9] == ["cat", "Cat", "=dog", "", "", "", "", "", ""]
    unknown = "“Coat” holds an unknown category"
    assert live.column("predict_note")[:9] == [
        *[""] * 4,
        "“size” is empty",
        unknown,
        unknown,
        "“coat” holds text, not a number",
        "",
    ]
    close(live.blocks["typed_Output"][:3].astype(float).sum(axis=1), [1, 1, 1])
    assert live.one("predict_status") == ""
    assert xlnn.check(out, engine).wrong == []


def test_predict_has_headings_and_drop_downs(trained):
    book = openpyxl.load_workbook(trained.path)
    headings = [cell(book, "predict_input", -1, at) for at in range(4)]
    assert [(one.value, one.data_type) for one in headings] == [
        (name, "s") for name in ("size", "=1+1", "Coat", "coat")
    ]
    lists = [rule for rule in book["Predict"].data_validations.dataValidation if rule.type == "list"]
    assert [cell(book, "predict_input", 0, 2).coordinate in rule.sqref for rule in lists] == [True]


def test_rows_past_the_end_are_flagged_until_the_formulas_are_filled_down(trained, out):
    edit(trained.path, out, predict_input=[ROWS[0]] * 101)
    assert Results(out).one("predict_status").startswith("✗")
    book = openpyxl.load_workbook(out)
    sheet, last = book["Predict"], area(book, "predict_input")[1][-1]
    for above in sheet[last]:
        below = above.offset(row=1)
        if isinstance(above.value, ArrayFormula):
            moved = Translator(above.value.text, above.coordinate).translate_formula(below.coordinate)
            below.value = ArrayFormula(below.coordinate, moved)
    book.defined_names["predict_output"].attr_text = f"Predict!$A${last + 1}"
    book.save(out)
    live = Results(out)
    assert (live.one("predict_output"), live.one("predict_status")) == ("cat", "")


def test_a_bad_data_cell_is_named(trained, out):
    edit(trained.path, out, data_inputs=[[1, 1, "tabby"]])
    assert "“Coat” has a cell that cannot be used" in Results(out).one("training_status")
    with pytest.raises(xlnn.XlnnError, match=r"Data!E\d+ in “Coat” holds 'tabby'"):
        xlnn.check(out)


def test_regression_answers_in_the_users_units(out):
    x = np.random.default_rng(0).uniform(0, 10, (80, 2))
    frame = pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "price": 1000 + 50 * x[:, 0] - 20 * x[:, 1]})
    xlnn.build(out, data=frame, target="price", steps=150)
    live = Results(edit(out, predict_input=[[4, 5]]))
    assert live.column("predict_output")[0] == pytest.approx(1100, abs=15)
    assert live.one("rsq_test") > 0.98
    assert live.one("rmse_test") < live.one("baseline_test") / 5
    assert xlnn.check(out).wrong == []


@pytest.mark.parametrize("options", [{}, {"output_activation": "sigmoid"}])
def test_arrays_with_numbered_classes(out, engine, options):
    x = np.random.default_rng(0).normal(size=(60, 1))
    xlnn.build(out, data=x, target=np.where(x[:, 0] > 0, 7, 3), steps=40, lr=0.05, **options)
    assert Results(edit(out, predict_input=[[2], [-2]]), engine).column("predict_output")[:2] == [7, 3]
    assert xlnn.check(out).wrong == []


def test_the_exported_network_file_rebuilds_the_edited_workbook(trained, out, tmp_path):
    edit(trained.path, out, lr=0.02, data_inputs=[[2.5, None, "ab"]], W_1=0.5)
    xlnn.build(again := tmp_path / "again.xlsx", spec=xlnn.export(out, tmp_path / "pets.toml"))
    edited, rebuilt = Results(out), Results(again)
    assert rebuilt.blocks["data_inputs"][0, :3].tolist() == [2.5, "", "ab"]
    for name in ("W_1_final", "b_2_final", "loss_history", "accuracy_test"):
        close(rebuilt[name], edited[name])


def test_export_does_not_need_the_teaching_sheets(out, tmp_path):
    xlnn.build(out)
    book = openpyxl.load_workbook(out)
    del book["Chain rule"]
    book.save(out)
    close(np.load(xlnn.export(out, tmp_path / "weights.npz"))["W_2_final"], [[-3.3], [-1]])


def test_the_exported_example_gives_the_same_bytes(out, tmp_path):
    xlnn.build(out, steps=3, optimizer="adam")
    xlnn.build(again := tmp_path / "again.xlsx", spec=xlnn.export(out, tmp_path / "example.toml"))
    assert again.read_bytes() == out.read_bytes()


def test_the_exported_arrays_reproduce_predict(trained, out, tmp_path):
    live = Results(edit(trained.path, out, lr=0.02, predict_input=ROWS[1:2]))
    saved = np.load(xlnn.export(out, tmp_path / "pets.npz"), allow_pickle=False)
    typed = dict(zip(("size", "=1+1", "Coat", "coat"), ROWS[1], strict=True))
    slots = zip(saved["input_names"], saved["input_categories"], strict=True)
    x = np.array([typed[name] == label if label else typed[name] for name, label in slots], dtype=float)
    hidden = np.maximum((x - saved["input_centre"]) / saved["input_scale"] @ saved["W_1_final"] + saved["b_1_final"], 0)
    powers = np.exp(hidden @ saved["W_2_final"] + saved["b_2_final"])
    close(powers / powers.sum(), live.blocks["typed_Output"][:1].astype(float), 1e-6)
    assert saved["classes"][powers.argmax()] == live.column("predict_output")[0]

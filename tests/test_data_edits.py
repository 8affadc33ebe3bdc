"""Edits to the rows of a training workbook."""

from pathlib import Path

import numpy as np
import openpyxl
import pytest
from books import Results, area, cell, close, edit, patch, pets, uncached, write_csv

import xlnn
from xlnn.xlsx.engines import libreoffice_convert

RESULTS = ("W_1_final", "b_2_final", "loss_history", "accuracy_train")


def shuffled(path, out, seed=0):
    """Sorts the columns from Row to the target by a random key."""
    cells = Results(path, None).blocks
    names = ["data_row", "data_use", *(("data_inputs", "data_targets") if "data_inputs" in cells else "XY")]
    order = np.random.default_rng(seed).permutation(len(cells["data_row"]))
    return edit(path, out, **{name: np.where(cells[name] == "", None, cells[name])[order] for name in names})


def with_rows(path, out, name, rows, first_column=0):
    book = openpyxl.load_workbook(path)
    for down, row in enumerate(rows, len(area(book, name)[1])):
        for across, value in enumerate(row, first_column):
            cell(book, name, down, across).value = value
    book.save(out)
    return out


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pets")
    return xlnn.build(folder / "pets.xlsx", data=write_csv(folder / "pets.csv", pets()), target="kind", steps=20).path


def test_sorting_does_not_train_on_the_test_rows(out, tmp_path, engine):
    """The labels are coin flips, so only a network that has seen the test rows gets them right."""
    random = np.random.default_rng(0)
    xlnn.build(out, data=random.normal(size=(60, 12)), target=random.choice(["heads", "tails"], 60), steps=60, lr=0.05)
    before, after = Results(out), Results(sorted_ := shuffled(out, tmp_path / "sorted.xlsx"), engine)
    assert before.one("accuracy_train") > 0.95 > 0.8 > before.one("accuracy_test")
    for name in (*RESULTS, "accuracy_test", "loss_history_test", "confusion"):
        close(after[name], before[name])
    assert after.one("summary_verdict") == before.one("summary_verdict")
    assert xlnn.check(sorted_, engine).wrong == []


@pytest.mark.parametrize(
    "options",
    [
        {"template": "xor", "steps": 20},
        {"template": "xor", "steps": 20, "batch_size": 3},
        {"template": "sine", "steps": 40, "live_cells": 2000},
        {"template": "playground", "steps": 12, "lang": "ja"},
    ],
)
def test_a_sorted_workbook_checks_exports_and_trains_on_alike(out, tmp_path, options):
    xlnn.build(out, **options)
    sorted_ = shuffled(out, tmp_path / "sorted.xlsx")
    assert (xlnn.check(sorted_).wrong, Results(sorted_).ticks()[1]) == ([], "✓")
    edit(out)  # so that both have openpyxl's 16 digits
    files = [xlnn.export(path, path.with_suffix(".toml")).read_text("utf-8") for path in (out, sorted_)]
    assert files[0] == files[1]
    more = [
        Results(xlnn.build(path.with_stem("more"), from_=path, steps=11, force=True).path) for path in (out, sorted_)
    ]
    for name in RESULTS[:3]:
        close(more[1][name], more[0][name])


def test_the_users_columns_can_be_sorted_and_filtered_by_themselves(table):
    book = openpyxl.load_workbook(table)
    sheet, first, last = book["Data"], cell(book, "data_row", -1), cell(book, "data_targets", 59)
    assert sheet.auto_filter.ref == f"{first.coordinate}:{last.coordinate}"
    assert {one.data_type for row in sheet[sheet.auto_filter.ref] for one in row} <= {"n", "s"}
    around = [*sheet[first.row - 1][: last.column + 1], *(row[last.column] for row in sheet.iter_rows(first.row))]
    assert {one.value for one in around} == {None}


def test_a_sorted_workbook_of_format_1_is_found_wrong_and_can_be_rebuilt(tmp_path):
    stored = Path(__file__).parent / "format_1" / "training.xlsx"
    sorted_ = shuffled(stored, tmp_path / "sorted.xlsx")
    assert "rows sorted" in xlnn.check(sorted_).wrong[0].found
    with pytest.raises(xlnn.XlnnError, match=r"rows sorted.* its weights are wrong"):
        xlnn.export(sorted_, tmp_path / "weights.npz")
    rebuilt = xlnn.build(tmp_path / "new.xlsx", spec=xlnn.export(sorted_, tmp_path / "old.toml")).path
    close(Results(rebuilt)["W_2_final"], Results(stored, None)["W_2_final"])


@pytest.mark.parametrize("swap", [False, True])
def test_an_edited_split_is_told_and_then_followed(table, out, tmp_path, engine, swap):
    built = Results(table).column("data_use")
    uses = ["Test"] * 20 + built[20:]
    if swap:  # the counts stay as they were
        uses = list(built)
        uses[built.index("train")], uses[built.index("test")] = "test", "train"
    live = Results(edit(table, out, data_use=np.array(uses)[:, None]), engine)
    assert (live.ticks(), "xlnn export" in live.one("training_status")) == ("✗✗", True)
    assert live.one("accuracy_test") == pytest.approx(live.one("correct_test") / sum(use != "train" for use in uses))
    assert xlnn.check(out, engine).wrong[0].block == "data_use"

    close(np.load(xlnn.export(out, tmp_path / "weights.npz"))["W_1_final"], live["W_1_final"])
    rebuilt = xlnn.build(tmp_path / "rebuilt.xlsx", spec=xlnn.export(out, tmp_path / "pets.toml"))
    more = xlnn.build(tmp_path / "more.xlsx", from_=out)
    for made in (rebuilt, more):
        again = Results(uncached(made.path))
        assert (again.column("data_use"), again.ticks()[1]) == ([use.lower() for use in uses], "✓")
        trained_on = {number for number, use in zip(again.column("data_row"), uses, strict=True) if use == "train"}
        assert set(again.column("rows_batches_numbers")) == trained_on
        assert any("flatters" in note for note in made.notes) == (made is more)
    close(again["W_1"], live["W_1_final"])


def test_rows_typed_below_are_told_and_then_taken_in(table, out, tmp_path, engine):
    rows = [[None, None, 0.5, "NA", 7, 1, "cat "], [None] * 7, [2, "test", 2.5, 0, "ab", 1, "Cat"]]
    with_rows(table, out, "data_row", rows)
    live = Results(out, engine)
    assert (live.ticks(), "Rows added" in live.one("training_status")) == ("✗✗", True)
    assert xlnn.check(out, engine).wrong[0].found == "an added row"
    xlnn.build(rebuilt := tmp_path / "rebuilt.xlsx", spec=xlnn.export(out, tmp_path / "pets.toml"))
    xlnn.build(more := tmp_path / "more.xlsx", from_=out)
    for again in (Results(rebuilt), Results(more)):
        assert again.blocks["data_inputs"][60:].tolist() == [[0.5, "", "007", 1], [2.5, 0, "ab", 1]]
        assert (again.column("data_row")[60:], again.column("data_use")[60:]) == ([62, 63], ["train", "test"])
        assert {62, 63} & set(again.column("rows_batches_numbers")) == {62}
        assert again.ticks()[1] == "✓"


@pytest.mark.parametrize("options", [{}, {"layout": "sheets"}, {"batch_size": 2, "steps": 2}, {"steps": 12}])
def test_rows_typed_below_inline_data(out, tmp_path, options):
    xlnn.build(out, lr=0.001, **options)
    x, y = ("data_inputs", "data_targets") if "batch_size" in options else "XY"
    with_rows(with_rows(out, out, x, [[4, 5, 6]]), out, y, [[7]])
    assert set(Results(out).ticks()) == {"✗"}
    again = Results(xlnn.build(tmp_path / "again.xlsx", spec=xlnn.export(out, tmp_path / "net.toml")).path)
    assert (again[x][3].tolist(), again.column(y)) == ([4, 5, 6], [1, 2, -3, 7])


def test_inline_rows_can_be_kept_for_testing(out, tmp_path):
    edit(xlnn.build(out, template="xor", steps=12).path, data_use=[["train"], ["test"]])
    again = xlnn.build(tmp_path / "again.xlsx", spec=xlnn.export(out, tmp_path / "xor.toml")).path
    assert (Results(again).column("rows_test_numbers"), xlnn.check(again).wrong) == ([2], [])


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (["Total", None, 1, 1, "ab", 1, "cat"], r"Data!A\d+ in Row holds 'Total'.* clear it"),
        ([None, None, "=SUM(C20:C30)", 1, "ab", 1, "cat"], r"Data!C\d+, in a row that was added"),
        ([None, "later", 1, 1, "ab", 1, "cat"], r"Data!B\d+ in Use holds 'later'"),
        ([None, None, 1, 1, "ab", 1, "eel"], r"Data!G\d+ in “kind” holds 'eel'"),
    ],
)
def test_a_row_below_that_is_not_data_is_named(table, out, tmp_path, row, message):
    with pytest.raises(xlnn.XlnnError, match=message):
        xlnn.export(with_rows(table, out, "data_row", [row]), tmp_path / "pets.toml")


def test_a_renamed_category_is_followed(table, out, tmp_path, engine):
    cells, renamed = Results(table, None).blocks, {"Cat": "kitten", "ab": "tabby"}
    names = ("data_inputs", "data_targets", "input_categories", "target_categories")
    edits = {name: [[renamed.get(v, None if v == "" else v) for v in row] for row in cells[name]] for name in names}
    live = Results(edit(table, out, predict_input=[[1.5, 0, "tabby", 0]], **edits), engine)
    assert (live.one("summary_verdict"), live.column("predict_output")[0]) == (
        cells["summary_verdict"].item(),
        "kitten",
    )
    assert xlnn.check(out, engine).wrong == []
    assert np.load(xlnn.export(out, tmp_path / "pets.npz"))["classes"].tolist() == ["=dog", "kitten", "cat"]
    assert "tabby" in xlnn.export(out, tmp_path / "pets.toml").read_text("utf-8")
    if engine == "libreoffice":
        shown = openpyxl.load_workbook(libreoffice_convert(out, tmp_path, "xlsx"), data_only=True)
        headings = [cell(shown, name, -1, 1).value for name in ("confusion", "predict_scores", "data_Y")]
        assert headings == ["kitten", "P(kitten)", "kind = kitten"]


def test_two_categories_of_one_name_are_refused(table, out):
    edit(table, out, target_categories=[["cat"]])
    assert Results(out).ticks() == "✗✗"
    with pytest.raises(xlnn.XlnnError, match=r"categories of “kind” holds 'cat'. Type a name of its own"):
        xlnn.check(out)


def test_a_blank_in_a_plotted_row_is_no_wrong_formula(out):
    xlnn.build(out, template="playground", steps=11)
    assert xlnn.check(edit(out, data_inputs=[[None]])).wrong == []


def far_from_zero(out, mean, spread):
    x = mean + spread * np.random.default_rng(0).normal(size=(200, 3))
    xlnn.build(out, data=x, target=x[:, 0] + (x[:, 1] - mean) / 2, steps=20)
    return x


@pytest.mark.parametrize(("mean", "spread"), [(1.7e9, 10), (-122.42, 1e-3), (101_325, 10), (0, 1e-20)])
def test_a_large_mean_raises_no_alarm(out, mean, spread):
    x = far_from_zero(out, mean, spread)
    assert "scores agree with NumPy" in Results(uncached(out)).one("summary_verdict")
    assert xlnn.check(out).wrong == []
    assert "edited" in Results(edit(out, data_inputs=x[0, 0] + spread / 10)).one("summary_verdict")


def test_a_large_mean_raises_no_alarm_at_15_digits_and_hides_no_fault(out, tmp_path, libreoffice):
    """The digits that LibreOffice's save cuts from a Unix time are a millionth of its scaled value."""
    far_from_zero(out, 1.7e9, 10)
    saved = libreoffice_convert(out, tmp_path, "xlsx")
    for engine in (None, "ironcalc"):
        assert "scores agree with NumPy" in Results(saved, engine).one("summary_verdict")
    assert xlnn.check(saved).wrong == xlnn.check(out, libreoffice).wrong == []
    close(np.load(xlnn.export(saved, tmp_path / "out.npz"))["W_1_final"], Results(out, None)["W_1_final"])
    wrong = patch(saved, tmp_path / "wrong.xlsx", lambda _, xml: xml.replace(b"STDEVP(", b"1.001*STDEVP("))
    assert xlnn.check(wrong).wrong[0].block == "input_scale"

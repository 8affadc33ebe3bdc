"""Training on images and sequences: the two templates, the user's own samples, and Predict."""

import zipfile

import numpy as np
import openpyxl
import pytest
from books import Results, cell, close, edit, write_csv
from careless import after_each
from sklearn.datasets import load_digits

import xlnn
from xlnn import reference
from xlnn.expr.evaluate import Values
from xlnn.project.options import apply, parse_options, starting_spec
from xlnn.project.resolve import resolve
from xlnn.saved.saved_workbook import SavedWorkbook
from xlnn.training.encoded import EncodedData
from xlnn.training.run import advance

GOALS = {"transformer": 0.95, "digits": 0.9}
DIGITS = load_digits()
WORDS = ["".join(word) for word in np.random.default_rng(0).choice(list("01=a"), (12, 3))]
SMALL = [{"type": "embedding", "units": 2}, {"type": "attention"}, {}]


@pytest.mark.parametrize("template", GOALS)
def test_a_template_trains_wholly_live_within_its_budget(template, out):
    built = xlnn.build(out, template=template)
    assert built.live_steps == built.steps
    assert built.scores["accuracy_test"] >= GOALS[template]
    assert any(note.startswith("The scores take only") and "test" not in note for note in built.notes)
    with zipfile.ZipFile(out) as parts:
        assert sum(parts.read(name).count(b"<c r=") for name in parts.namelist()) <= 2_500_000
    stored = SavedWorkbook(out)
    assert stored.find("summary_verdict").read(stored.cells).item().startswith("✓")
    if template == "transformer":
        heads = [stored.numbers(f"picture_shown_weights_3_h{head}_1", (5, 5), stored.cells) for head in (1, 2)]
        assert max(np.fliplr(head).diagonal().mean() for head in heads) > 0.8


@pytest.mark.parametrize("template", GOALS)
def test_other_seeds_come_within_five_points(template):
    for seed in range(1, 10):
        options = parse_options({"template": template, "seed": seed})
        project = resolve(apply(options, starting_spec(options)))
        project = advance(project, project.schedule.steps)
        table, network, test = EncodedData(project), project.network, project.data.test
        x, y = (Values()[matrix][test] for matrix in (table.x, table.y))
        outputs = reference.forward(network, network.start | {"X": x}).reshape(len(x), -1, network.outputs[-1])
        right = outputs.argmax(axis=2) == (y if network.token_targets else y.argmax(axis=1, keepdims=True))
        assert right.all(axis=1).mean() >= GOALS[template] - 0.05, seed


def test_a_typed_string_comes_back_reversed(out, few_rows):
    xlnn.build(out, template="transformer", live_cells=1, batch_size=8)
    live = Results(edit(out, predict_input=[["abcde"], [" ddeab "], ["abc"], ["abcdE"], [12345]]))
    assert live.column("predict_output")[:6] == ["edcba", "baedd", "", "", "", ""]
    assert live.column("predict_note")[1:5] == ["", *["Type a string of 5 characters from: abcde"] * 3]


def test_a_drawn_digit_gets_its_class_and_its_feature_maps(tmp_path, out, few_rows):
    rows = [[*range(1, 65), "digit"], *np.c_[DIGITS.data, DIGITS.target][:300].tolist()]
    rows[0][:64] = [f"p{number}" for number in rows[0][:64]]
    xlnn.build(
        out, template="digits", data=write_csv(tmp_path / "some.csv", rows), target="digit", batch_size=5, live_cells=1
    )
    p, image = np.load(xlnn.export(out, tmp_path / "final.npz")), DIGITS.images[1002]
    edit(out, predict_image=np.where(image == 0, None, image))
    live, x = Results(out), (image - p["input_centre"][0]) / p["input_scale"][0]
    assert live.one("predict_output") == DIGITS.target[1002]
    windows = np.lib.stride_tricks.sliding_window_view(x, (3, 3))
    close(
        live["picture_typed_K_1_4"],
        np.maximum((windows * p["W_1_final"][3, 0]).sum(axis=(2, 3)) + p["b_1_final"][0, 3], 0),
    )
    close(live["picture_shown_W_1_4"], live["shown_W_1"][:, 9:12])


@pytest.mark.parametrize(
    ("typed", "status"),
    [
        ([["ink"]], "✗ The image has a cell that holds text"),
        ([[None] * 3] * 6, "– The image is empty"),
        ([[1] * 4], "✗ There are numbers outside"),
    ],
)
def test_an_image_that_cannot_be_used_gets_no_answer(typed, status, out):
    xlnn.build(out, X=np.arange(36.0).reshape(2, 2, 3, 3) / 36, Y=[1, 2], steps=11, lr=0.01)
    live = Results(edit(out, predict_image=typed))
    assert live.one("predict_status").startswith(status)
    assert live.one("predict_output") == ""
    assert xlnn.check(out).wrong == []


def test_the_selected_step_has_its_own_batch_and_mask(out, few_rows):
    x = np.random.default_rng(0).normal(size=(6, 1, 3, 3))
    layers = [{"type": "conv", "filters": 2, "size": 2}, {"type": "dropout"}, {"type": "flatten"}, {}]
    options = {"spec": {"data": {"X": x, "Y": x[:, 0, 0, 0]}, "layers": layers}, "batch_size": 2, "lr": 0.01}
    five = Results(xlnn.build(out, steps=5, **options).path)
    live = Results(edit(xlnn.build(out, steps=11, **options).path, step_shown=5))
    for name in ("X", "mask_2"):
        close(live[f"shown_{name}"], five[f"step5_{name}"])
    assert xlnn.check(out).wrong == []


def test_batch_norm_and_dropout_predict_in_their_evaluation_mode_on_a_table(tmp_path, out):
    layers = [{"type": "batch_norm"}, {"type": "dropout"}, {}]
    xlnn.build(out, spec={"data": {"X": [[1, 5], [2, 3], [4, 4]], "Y": [1, 2, 3]}, "layers": layers}, steps=11, lr=0.01)
    p = {name.removesuffix("_final"): values for name, values in np.load(xlnn.export(out, tmp_path / "p.npz")).items()}
    normed = (np.array([3, 1]) - p["running_mean_1"]) / np.sqrt(p["running_var_1"] + 1e-5)
    expected = (normed * p["gain_1"] + p["shift_1"]) @ p["W_3"] + p["b_3"]
    close(Results(edit(out, predict_input=[[3, 1]])).column("predict_output")[0], expected.item())
    assert xlnn.check(out).wrong == []


def test_a_table_keeps_its_constant_pixels_loses_its_ids_and_is_scaled_by_channel(tmp_path, out, few_rows):
    pixels = np.random.default_rng(0).normal(size=(20, 8)).round(2) * np.repeat([1, 50], 4) * (np.arange(8) > 0)
    rows = [["id", *"abcdefgh", "kind"], *([at + 1, *row, "xy"[at % 2]] for at, row in enumerate(pixels))]
    options = {"data": write_csv(tmp_path / "t.csv", rows), "target": "kind", "steps": 2, "test_fraction": 0}
    assert xlnn.build(out, shape="2,2,2", **options).shape.startswith("2×2×2")
    p = np.load(xlnn.export(out, tmp_path / "p.npz"))
    assert p["input_names"].tolist() == list("abcdefgh")
    close(p["input_scale"], np.repeat([pixels[:, :4].std(), pixels[:, 4:].std()], 4))
    with pytest.raises(xlnn.XlnnError, match="gives 8 inputs for each sample, but the shape 3 × 4 takes 12"):
        xlnn.build(tmp_path / "other.xlsx", shape="3x4", **options)


@pytest.mark.parametrize("form", ["numbers", "table", "network file"])
def test_strings_train_as_their_tokens_do(form, tmp_path, out, few_rows):
    backwards = [word[::-1] for word in WORDS]
    spec = {"layers": SMALL, "data": {"X": WORDS, "Y": backwards, "test_fraction": 0.25}}
    options = {"steps": 11, "optimizer": "sgd", "reduction": "sum", "lr": 0.01, "batch_size": 3, "weight_decay": 0}
    built = xlnn.build(out, spec=spec, **options)
    if form == "numbers":
        x = np.array([["01=a".index(letter) for letter in word] for word in WORDS])
        spec["data"] |= {"X": x, "Y": x[:, ::-1]}
    elif form == "table":
        path = write_csv(tmp_path / "words.csv", [["word", "back"], *zip(WORDS, backwards, strict=True)])
        spec["data"] = {"file": path, "target": "back", "test_fraction": 0.25}
    else:
        spec = xlnn.export(out, tmp_path / "net.toml")
    other = xlnn.build(tmp_path / "other.xlsx", spec=spec, **options)
    assert (other.losses, other.scores) == (built.losses, built.scores)


@pytest.mark.parametrize(
    ("y", "classes"), [(["no", "yes"] * 6, ["no", "yes"]), ([0, 2, 1] * 4, [0, 1, 2]), (np.eye(2)[[0, 1] * 6], [1, 2])]
)
def test_a_sequence_is_classified_by_labels_numbers_or_one_hot_rows(y, classes, tmp_path, out, few_rows):
    layers = [SMALL[0], {"type": "gru", "units": 2, "output": "last"}, {"activation": "softmax"}]
    xlnn.build(out, spec={"data": {"X": WORDS, "Y": y}, "layers": layers}, steps=11)
    assert np.load(xlnn.export(out, tmp_path / "p.npz"))["classes"].tolist() == classes
    assert Results(edit(out, predict_input=[[WORDS[0]]])).column("predict_output")[0] in classes
    assert xlnn.check(out).wrong == []


def test_accuracy_counts_whole_sequences(out, few_rows):
    layers = [{"type": "embedding", "W": np.eye(2)}, {"W": 9 * np.eye(2), "bias": "none"}]
    xlnn.build(
        out,
        spec={"data": {"X": ["ab", "ba", "aa", "bb"], "Y": ["ab", "ba", "ab", "aa"]}, "layers": layers},
        steps=11,
        lr=0,
    )
    assert Results(out)["accuracy_train"] == 0.5


@pytest.mark.parametrize(
    ("x", "y", "message"),
    [
        (["ab", "abc"], ["ba", "cba"], "string 2, 'abc', has 3 characters and the first has 2"),
        (["a😀"], ["😀a"], "count '😀' as one character"),
        (["ab" * 65], ["ab" * 65], "130 characters in a string of X, and the limit is 128"),
        ([[[1, 2], [3, 4]], [[1, 2]]], [1, 2], "X is ragged: part 2 is 1 × 2 and part 1 is 2 × 2"),
        (np.ones((2, 1, 1, 1, 1)), [1, 2], "X is nested 5 deep"),
        (np.ones((2, 3, 1)), [1, 2, 3], "X has 2 rows and Y has 3"),
    ],
)
def test_samples_that_cannot_be_used_are_named(x, y, message, out):
    with pytest.raises(xlnn.XlnnError, match=message):
        xlnn.build(out, X=x, Y=y)


def test_rows_of_predict_and_data_stay_right_in_careless_hands(tmp_path, out, libreoffice, few_rows):
    x = np.random.default_rng(0).normal(size=(12, 3, 1))
    built = xlnn.build(out, X=x, Y=x.sum(axis=(1, 2)), steps=11, lr=0.01, batch_size=4)
    answers = Results(edit(out, predict_input=x[:4, :, 0])).column("predict_output")[:4]
    zeros = "".join(f'Enter(At("predict_input", 9, {column}, 1, 1), 0)\n' for column in range(3))
    saved = after_each(
        tmp_path,
        {
            "deleted": (out, 'At("predict_input", 1, 0, 1, 1).Rows.removeByIndex(0, 1)'),
            "inserted": (out, 'At("predict_input", 1, 0, 1, 1).Rows.insertByIndex(0, 1)'),
            "filled": (out, f'{zeros}At("predict_output", 9, 0, 2, 90).fillAuto(0, 1)'),
            "sorted": (out, 'SortBy(At("data_table", 0, 0, 12, 6), 2)'),
        },
    )
    deleted, inserted, filled, in_order = (Results(path, None) for path in saved.values())
    close(deleted.column("predict_output")[:3], [answers[0], *answers[2:]])
    close(inserted.column("predict_output")[2:5], answers[1:])
    stored = SavedWorkbook(saved["filled"])
    below = stored.find("predict_output")
    assert isinstance(filled.column("predict_output")[9], float)
    assert below._replace(rows=below.rows[-1:] + 1).read(stored.cells).item() == ""
    close(in_order["rsq_train"], [[built.scores["rsq_train"]]])
    assert in_order.one("summary_verdict").startswith("✓ Checked: the first and the last")
    assert xlnn.check(saved["sorted"]).wrong == []


def test_a_table_of_strings_with_one_target_scales_it_as_any_table_does(tmp_path, out, few_rows):
    rows = [["word", "price"], *([word, 1000 + 50 * word.count("a")] for word in WORDS)]
    options = {"data": write_csv(tmp_path / "prices.csv", rows), "target": "price", "steps": 12, "lr": 0.2}
    layers = [SMALL[0], {"type": "average_pool", "size": "all"}, {}]
    assert xlnn.build(out, spec={"layers": layers}, **options).scores["rsq_train"] > 0.5
    assert 1050 < Results(edit(out, predict_input=[["aaa"]])).column("predict_output")[0] < 1250
    assert xlnn.check(out).wrong == []
    with pytest.raises(xlnn.XlnnError, match=r"at each of 3 positions.*'1\d+'.*pool"):
        xlnn.build(tmp_path / "other.xlsx", template="transformer", **options)


@pytest.mark.parametrize("row", [0, len(WORDS)])
def test_a_string_that_is_typed_on_the_data_sheet_is_told(row, out, few_rows):
    xlnn.build(out, spec={"layers": SMALL, "data": {"X": WORDS, "Y": WORDS}}, steps=11, lr=0.01)
    book = openpyxl.load_workbook(out)
    cell(book, "strings_X", row).value = "aaa"
    book.save(out)
    assert "only spell out the tokens" in Results(out).one("training_status")


def test_nested_samples_are_never_folded_into_another_shape(out):
    with pytest.raises(xlnn.XlnnError, match="samples of 4 × 4 × 3, and folding them into 3 × 4 × 4 would mix"):
        xlnn.build(out, X=np.ones((2, 4, 4, 3)), Y=[0, 1], shape=[3, 4, 4])
    options = {"template": "digits", "Y": [0, 1, 2] * 2, "steps": 1}
    assert xlnn.build(out, X=np.ones((6, 4, 4, 4)), **options).shape.startswith("4×4×4 →")


def test_an_image_far_outside_the_data_gets_its_answer_and_a_warning(out):
    xlnn.build(out, X=np.arange(18.0).reshape(2, 1, 3, 3) / 18, Y=[1, 2], steps=11)
    live = Results(edit(out, predict_image=[[255]]))
    assert live.one("predict_status").startswith("⚠")
    assert isinstance(live.one("predict_output"), float)

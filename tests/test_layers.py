"""Every type of layer reaches every kind of workbook and every command. The seeded tests pick up a new type."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
from books import Results, close, edit, overwrite, uncached
from networks import mixed_spec, network_and_inputs, states_of
from student import worked
from test_every_workbook import repair_triggers

import xlnn
from xlnn import reference
from xlnn.language import Words
from xlnn.nn.layers import layer_types

PYTORCH = json.loads((Path(__file__).parent / "pytorch_figures" / "layers.json").read_text())
DATA = {"X": [[1, 2, 0], [2, -3, 2], [-1, -1, 3]], "Y": [[1], [2], [-3]]}
NORM = {"type": "layer_norm"}
BLOCK = [{"units": 4}, {"type": "residual", "layers": [NORM, {"activation": "tanh"}]}, {}]
SEEDS = range(3 * len(layer_types()))


def test_every_type_takes_its_turn_first_and_last_and_has_a_title():
    networks = [mixed_spec(seed)["layers"] for seed in SEEDS]
    for end in (0, -1):
        assert {layers[end].get("type", "dense") for layers in networks} == layer_types().keys()
    assert all(Words().has(f"layers.{name}") for name in layer_types())


@pytest.mark.parametrize("seed", SEEDS)
def test_the_engine_the_reference_and_finite_differences_agree(seed, out):
    xlnn.build(out, spec=(spec := mixed_spec(seed)))
    (network, inputs), live = network_and_inputs(spec), Results(uncached(out))
    for name, parameter in network.parameters.items():
        for index in np.ndindex(parameter.shape if parameter.trained else (0,)):
            nudge = np.zeros(parameter.shape)
            nudge[index] = 1e-6
            up, down = (reference.loss(network, inputs | {name: inputs[name] + h}).item() for h in (nudge, -nudge))
            close(live[parameter.name_of("G")][index], (up - down) / 2e-6, 1e-5)
    assert live.ticks() == "✓"
    assert xlnn.check(out).wrong == []


@pytest.mark.parametrize("seed", SEEDS[1::4])
def test_a_run_is_exported_and_continued(seed, tmp_path, few_rows):
    spec = mixed_spec(seed, steps=11)
    book = edit(xlnn.build(tmp_path / "first.xlsx", spec=spec).path, lr=0.002)
    network, states = network_and_inputs(spec)[0], states_of(spec | {"training": spec["training"] | {"lr": 0.002}}, 13)
    arrays = np.load(xlnn.export(book, tmp_path / "final.npz"))
    rebuilt = Results(xlnn.build(tmp_path / "again.xlsx", spec=xlnn.export(book, tmp_path / "net.toml")).path, None)
    continued = Results(xlnn.build(tmp_path / "more.xlsx", from_=book, steps=2).path)
    for name, parameter in network.parameters.items():
        close(arrays[f"{name}_final"], parameter.as_written(states[11][name]), 1e-6)
        for found, steps in ((rebuilt, 11), (continued, 13)):
            close(found[f"{name}_final"], states[steps][name], 1e-6)
    assert xlnn.check(book).wrong == []


@pytest.mark.parametrize("steps", PYTORCH["after"])
def test_norms_and_residuals_match_pytorch(steps, out, engine):
    xlnn.build(out, spec=PYTORCH["spec"], steps=int(steps))
    live = Results(uncached(out), engine)
    for name, values in PYTORCH["after"][steps].items():
        close(live[f"{name}_final"].ravel(), np.ravel(values), 1e-7)
    assert live.ticks()[-1] == "✓"
    assert not live.errors()


def test_predict_goes_through_them(tmp_path, out):
    xlnn.build(out, spec={"data": DATA, "layers": BLOCK}, steps=11, lr=0.01)
    p, x = np.load(xlnn.export(out, tmp_path / "final.npz")), np.array([[0.5, -1, 2]])
    k = np.maximum(x @ p["W_1_final"] + p["b_1_final"], 0)
    normed = (k - k.mean()) / np.sqrt(k.var() + 1e-5) * p["gain_2_final"] + p["shift_2_final"]
    expected = (k + np.tanh(normed @ p["W_3_final"] + p["b_3_final"])) @ p["W_4_final"] + p["b_4_final"]
    close(Results(edit(out, predict_input=x)).column("predict_output")[0], expected.item())
    assert json.loads(p["layers"].item())[1]["layers"][0] == NORM


@pytest.mark.parametrize("block", ["deviation_2", "G_gain_2", "G_in_2", "K_r1", "G_in_r1", "shift_2_new"])
def test_an_overwritten_block_is_named(block, tmp_path, out):
    xlnn.build(out, spec={"data": DATA, "layers": BLOCK})
    wrong = overwrite(out, tmp_path / "wrong.xlsx", block, lambda value: value + 0.5)
    assert xlnn.check(wrong).wrong[0].block == block
    assert Results(wrong).ticks() == "✗"


@pytest.mark.parametrize(("norms", "sign"), [(2, "✓"), (5, "⚠")])
def test_a_row_of_equal_numbers_is_no_wrong_gradient(norms, sign, out):
    layers = [{"units": 4, "activation": "tanh"}, *[NORM] * norms, {}]
    xlnn.build(out, spec={"data": {"X": [[0, 0], [1, 2]], "Y": [1, 0]}, "layers": layers}, lr=1e-12)
    assert Results(out).ticks() == sign


@pytest.mark.parametrize(
    ("layers", "rows"),
    [
        ([{"units": 66}, NORM, {"type": "residual", "layers": [NORM]}, {}], 66),  # past the ones that a formula lists
        ([{"units": 3}, *[{"type": "residual", "activation": "softplus", "layers": [NORM, {}]}] * 9, {}], 2),
    ],
    ids=["wide", "deep"],
)
def test_large_ones_train(layers, rows, out):
    x = np.random.default_rng(0).normal(size=(rows, 2))
    xlnn.build(out, spec={"data": {"X": x, "Y": x[:, 0]}, "layers": layers}, steps=11, lr=1e-5, live_cells=3000)
    assert xlnn.check(out).wrong == []
    assert rows > 2 or list(repair_triggers(out)) == []


def test_a_quiz_can_be_done_from_the_sheet_and_knows_the_usual_mistakes(tmp_path):
    quiz = xlnn.quiz(tmp_path, count=3, spec={"data": DATA, "layers": BLOCK})
    slips = [None, {"s_[2]": lambda s: s**2 - 1e-5}, {"s_[2]": lambda s: s * np.sqrt(4 / 3)}]
    for path, slip in zip(quiz.files, slips, strict=True):
        worked(path, tmp_path / "in" / path.name, slip)
    grades = xlnn.grade(tmp_path / "in", key=quiz.key, out=tmp_path / "grades.csv")
    assert [grades.max_score - row.score for row in grades.rows] == [0, 1, 1]
    assert "variance" in grades.rows[1].first_mistake
    assert "n − 1" in grades.rows[2].first_mistake
    assert Results(tmp_path / "in" / quiz.files[1].name)["score"] == grades.max_score - 1


def test_options_reach_the_dense_layers_inside_a_residual(tmp_path, out):
    xlnn.build(out, spec={"data": DATA, "layers": BLOCK}, activation="sigmoid", bias="none")
    first, residual, last = tomllib.loads(xlnn.export(out, tmp_path / "net.toml").read_text())["layers"]
    assert [layer["activation"] for layer in (first, residual["layers"][1], last)] == ["sigmoid", "sigmoid", "linear"]
    assert "b" not in first | residual["layers"][1] | last


@pytest.mark.parametrize(
    ("layers", "options", "message"),
    [
        ([{"type": "layernorm"}, {}], {}, "layer 1 has the unknown type 'layernorm'.*dense, .*layer_norm"),
        ([{"units": 3}, NORM | {"units": 3}, {}], {}, "unknown key 'units' in layer 2.*type = .*'dense'"),
        ([{"units": 3, "gain": [1, 1, 1]}, {}], {}, "unknown key 'gain' in layer 1.*type = .*'layer_norm'"),
        ([NORM | {"gain": [1, 1]}, {}], {}, "gain of layer 1 is 1 × 2 but must be 1 × 3"),
        ([NORM | {"gain": 1}, {}], {}, r"gain of layer 1 must be a list of numbers, such as \[1, 2\]"),
        ([{"type": "residual"}, {}], {}, "residual r1 needs the key layers"),
        (["layer_norm", {}], {}, "layer 1 must be a table"),
        ([NORM | {"epsilon": 0}, {}], {}, "layer 1 epsilon"),
        ([{"type": "residual", "layers": []}, {}], {}, "residual r1 layers"),
        (
            [{"type": "residual", "layers": [{"units": 2}]}, {}],
            {},
            "Layer 1 gives 2 values.*its input, 3 values.*units = 3",
        ),
        ([{"type": "residual", "layers": [NORM, {"unit": 3}]}, {}], {}, "unknown key 'unit' in layer 2"),
        ([{"type": "residual", "layers": [NORM], "activation": "softmax"}, {}], {}, "Residual r1 is hidden"),
        ([NORM], {}, "has 3 units, but the targets need 1.*Add a dense layer"),
        ([{"units": 1}, NORM], {"loss": "cross_entropy"}, "Add a dense layer after the layer_norm"),
        ([{"units": 1}, NORM], {"output_activation": "tanh"}, "does not apply to a layer_norm"),
        (BLOCK, {"hidden": [5]}, "would drop the residual"),
        ([NORM] * 20 + [{}], {}, "21 layers, and the limit is 20"),
    ],
)
def test_a_layer_that_does_not_fit_is_named(layers, options, message, out):
    with pytest.raises(xlnn.XlnnError, match=message):
        xlnn.build(out, spec={"data": DATA, "layers": layers}, **options)

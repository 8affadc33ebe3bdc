"""Workbooks with a sheet for each step."""

import numpy as np
import openpyxl
import pytest
from books import Results, area, cell, close, edit, formula, patch, uncached, with_default_settings
from networks import network_and_inputs, random_spec

import xlnn
from xlnn import reference
from xlnn.xlsx import engines

EXAMPLE = {
    "Z_1": [[-3, 2], [3, -5], [5, -4]],
    "K_1": [[0, 2], [3, 0], [5, 0]],
    "Output": [[-4], [3], [5]],
    "J": [[45]],
    "G_out": [[-5], [1], [8]],
    "G_2": [[43], [-10]],
    "sigma_prime_1": [[0, 1], [1, 0], [1, 0]],
    "G_temp_1": [[0, 10], [1, 0], [8, 0]],
    "G_1": [[-6, 10], [-11, 20], [26, 0]],
    "W_1_new": [[-0.4, -1], [0.1, -1], [-1.6, -1]],
    "W_2_new": [[-3.3], [-1]],
    "J_new": [[7]],
}


@pytest.mark.parametrize("layout", ["page", "sheets"])
def test_the_worked_example(out, engine, layout):
    xlnn.build(out, layout=layout)
    live = Results(uncached(out), engine)
    for name, published in EXAMPLE.items():
        close(live[name], published)
        assert live.areas[name][0] == (name if layout == "sheets" and name != "J_new" else "Step 1")
    assert "every hidden unit is off" in live.one("remark")


def test_mazurs_published_figures(out, engine):
    xlnn.build(out, template="mazur")
    live = Results(uncached(out), engine)
    close(live["J"], [[0.298371109]])
    close(live["W_1_new"], [[0.149780716, 0.24975114], [0.19956143, 0.29950229]], 1e-8)
    close(live["W_2_new"], [[0.35891648, 0.511301270], [0.408666186, 0.561370121]], 1e-8)
    close(live["J_new"], [[0.2910277737]])


def test_hmkcodes_published_figures(out, engine):
    """From "Backpropagation Step by Step" (2018), which rounds to two decimals."""
    layers = [{"activation": "linear", "bias": "none", "W": w} for w in ([[0.11, 0.12], [0.21, 0.08]], [0.14, 0.15])]
    xlnn.build(out, spec={"data": {"X": [[2, 3]], "Y": [[1]]}, "layers": layers, "training": {"lr": 0.05}})
    live = Results(uncached(out), engine)
    close(live["Output"], [[0.191]])
    close(live["W_1_new"].round(2), [[0.12, 0.13], [0.23, 0.10]])
    close(live["W_2_new"].round(2), [[0.17], [0.17]])
    close(live["Output_new"], [[0.25574578]], 1e-8)


def test_formulas_read_like_the_textbook(out):
    xlnn.build(out, steps=2)
    book = openpyxl.load_workbook(out)
    for scope in ("", "step2_"):
        assert formula(book, f"{scope}Z_1") == "{=MMULT(X,W_1)}"
        assert formula(book, f"{scope}K_1", 1, 1) == f"{{=MAX({cell(book, f'{scope}Z_1', 1, 1).coordinate},0)}}"
        assert formula(book, f"{scope}G_2") == "{=MMULT(TRANSPOSE(K_1),G_out)}"
        assert formula(book, f"{scope}W_1_new") == "{=W_1-lr*G_1}"
    validated = " ".join(str(rule.sqref) for rule in book["Step 1"].data_validations.dataValidation)
    assert all(cell(book, name).coordinate in validated for name in ("X", "Y", "W_1", "W_2", "lr"))


def test_five_steps_follow_an_edit(out, engine):
    xlnn.build(out, steps=5, lr=0.01)
    x, y, w1, w2 = np.array([[1, 2, 0.5], [2, -3, 2], [-1, -1, 3]]), np.array([[1], [2], [-3]]), None, None
    w1, w2 = np.array([[-1, 0.3], [-1, 1], [1, -1]]), np.array([[1], [-2.0]])
    live = Results(edit(out, X=x, W_1=w1, lr=0.004), engine)
    for _ in range(5):
        z = x @ w1
        error = np.maximum(z, 0) @ w2 - y
        w1, w2 = w1 - 0.004 * x.T @ (error @ w2.T * (z >= 0)), w2 - 0.004 * np.maximum(z, 0).T @ error
    assert live.sheets[:5] == [f"Step {n}" for n in range(1, 6)]
    close(live["W_1_final"], w1)
    close(live["W_2_final"], w2)
    assert "edited" in live.one("verdict")
    assert live.one("verdict").startswith("✓")
    assert "no longer apply" in live.one("check_numpy")


def test_steps_take_batches_that_wrap_round(out):
    xlnn.build(out, steps=3, batch_size=2, lr=0.01)
    live = Results(edit(out, data_targets=[[10], [20], [30]]))
    assert [live.column(name) for name in ("Y", "step2_Y", "step3_Y")] == [[10, 20], [30, 10], [20, 30]]
    assert xlnn.check(out).ok


@pytest.mark.parametrize(
    ("edits", "remark"),
    [
        ({"lr": 0.001}, "The loss fell"),
        ({"lr": -0.01}, "The loss rose"),
        ({"lr": 0}, "did not change"),
        ({"lr": 0.001, "W_1": [[-1, -1], [-1, -0.1], [1, -2]]}, "after this step: 1."),
    ],
)
def test_the_remark_follows_the_numbers(out, edits, remark):
    xlnn.build(out)
    assert remark in Results(edit(out, **edits)).one("remark")


@pytest.mark.parametrize(("edits", "named"), [({"W_2": [[1], [None]]}, "W₂"), ({"X": "two"}, "X"), ({"lr": None}, "η")])
def test_a_blank_or_text_input_is_named(out, engine, edits, named):
    xlnn.build(out)
    assert Results(edit(out, **edits), engine).one("verdict").startswith(f"✗ {named} has a cell that is blank")


def test_the_gradient_check_tells_a_kink_from_a_wrong_gradient(out, engine):
    xlnn.build(out)
    assert "kink" in Results(edit(out, out.with_name("kink.xlsx"), X=[[1, 1, 2]]), engine).one("verdict")
    assert Results(edit(out, sigma_prime_1=1), engine).one("verdict").startswith("✗ A gradient is wrong")


@pytest.mark.parametrize("seed", range(24))
def test_the_gradient_check_holds_after_any_edit(out, seed):
    spec, random = random_spec(seed), np.random.default_rng(seed)
    xlnn.build(out, spec=spec)
    inputs = network_and_inputs(spec)[1]
    edits = {
        name: random.normal(size=inputs[name].shape) * 10.0 ** random.integers(-3, 4) for name in ("X", "Y", "W_1")
    }
    assert Results(edit(out, **edits)).one("check_gradient")[0] in "✓⚠"


def test_the_diagram_follows_the_signs(out):
    xlnn.build(out)

    def edges(path):
        live = Results(path)
        in_sight = [live[f"diagram_line_{sign}"][::3] > 0 for sign in range(3)]
        return [int(series.sum()) for series in in_sight]

    assert edges(out) == [3, 4, 1]
    assert edges(edit(out, W_1=[[1, 1], [1, 1]])) == [6, 2, 0]
    assert edges(edit(out, W_1=1e-17)) == [5, 2, 1]
    assert xlnn.check(out).wrong == []


@pytest.mark.parametrize(("layer", "unit", "sample"), [(1, 2, 3), (2, 4, 1), (3, 2, 2), (1, 4, 1)])
def test_the_chain_rule_adds_up_to_the_matrix_gradient(out, layer, unit, sample):
    random = np.random.default_rng(0)
    layers = [{"units": 3, "activation": "tanh"}, {"units": 4, "activation": "sigmoid"}, {}]
    spec = {"data": {"X": random.normal(size=(3, 4)), "Y": random.normal(size=(3, 2))}, "layers": layers}
    spec["training"] = {"weight_decay": 0.1}
    xlnn.build(out, spec=spec)
    network, inputs = network_and_inputs(spec)
    step = reference.record_step(network, inputs) | {"G_temp_3": None, "K_0": inputs["X"]}
    step["G_temp_3"] = step["G_out"]
    live = Results(edit(out, pick_layer=layer, pick_unit=unit, pick_sample=sample))

    def shown(name):
        return [value for value in live.blocks[f"chain_{name}"].flat if value != ""]

    j, n = min(unit, network.widths[layer]) - 1, sample - 1
    assert ("has only 3" in live.one("chain_fewer")) == (unit > network.widths[layer])
    delta = step[f"G_temp_{layer}"][n, j]
    if layer < 3:
        terms = step[f"G_temp_{layer + 1}"][n] * inputs[f"W_{layer + 1}"][j] * step[f"sigma_prime_{layer}"][n, j]
        close(shown("terms"), terms)
    close(shown("delta"), [delta])
    close(shown("each_product"), [*(delta * step[f"K_{layer - 1}"][n]), delta])
    close(shown("decay"), [*(0.1 * inputs[f"W_{layer}"][:, j]), 0])
    close(shown("total"), [*step[f"G_{layer}"][:, j], step[f"G_b_{layer}"][0, j]])
    assert set(shown("verdict")) == {"✓ equal"}
    assert xlnn.check(out).ok


def test_options_override_the_template(out):
    xlnn.build(out, hidden="5,4", activation="tanh", bias="trained", optimizer="momentum", seed=3)
    book = openpyxl.load_workbook(out)
    assert [tuple(map(len, area(book, name)[1:])) for name in ("W_1", "W_2", "W_3", "m_b_2")] == [
        (3, 5),
        (5, 4),
        (4, 1),
        (1, 4),
    ]
    assert formula(book, "K_2").startswith("{=TANH(")
    assert xlnn.build(out, hidden=[]).shape == "3-1"


def test_a_script_can_edit_a_workbook_that_libreoffice_saved(out, libreoffice, tmp_path, monkeypatch):
    """With its own settings LibreOffice trusts the cached value of any formula that is not an array."""
    xlnn.build(out, steps=3, lr=0.01, layout="sheets")
    expected = Results(edit(out, tmp_path / "edited.xlsx", lr=0.004))["loss_history"]
    saved = engines.libreoffice_convert(out, tmp_path, "xlsx")
    edited = patch(saved, tmp_path / "patched.xlsx", lambda _, xml: xml.replace(b"<v>0.01</v>", b"<v>0.004</v>"))
    with_default_settings(monkeypatch)
    close(Results(edited, libreoffice)["loss_history"], expected)

import numpy as np
import pytest
from books import Results, close, edit, uncached

import xlnn
from xlnn import reference
from xlnn.project.options import apply, parse_options, starting_spec
from xlnn.project.resolve import resolve
from xlnn.training.run import advance

FINAL = [f"{letter}_{layer}_final" for letter in "Wb" for layer in (1, 2, 3)]


def project(**options):
    given = parse_options(options)
    return resolve(apply(given, starting_spec(given)))


def train_iris(iris, steps, **settings):
    """Plain NumPy from the raw rows. Returns the weights after each step, and the scaled rows."""
    x = np.column_stack([column.values for column in iris.data.inputs])
    x = (x - x[iris.data.train].mean(axis=0)) / x[iris.data.train].std(axis=0)
    y = (iris.data.targets[0].values[:, None] == np.array(iris.data.classes, dtype=object)).astype(float)
    states = [iris.network.start | settings]
    for step in range(steps):
        rows = iris.data.train[np.arange(10 * step, 10 * step + 10) % 129]
        states.append(reference.step(iris.network, states[-1] | {"X": x[rows], "Y": y[rows]}))
    return states, x, y


def test_iris_as_built(out):
    built = xlnn.build(out, template="iris")
    live = Results(uncached(out))
    assert (built.shape, built.live_steps, live.sheets[0]) == ("4-3-4-3", built.steps, "Summary")
    assert (live.column("data_use").count("train"), live.column("data_use").count("test")) == (129, 21)
    assert live.one("accuracy_train") >= 0.96
    assert live.one("correct_test") >= 20
    assert live["confusion"].sum() == 21
    assert np.trace(live["confusion"]) == live.one("correct_test")
    close(live["baseline_test"], [[1 / 3]])
    assert len(live["loss_history"]) <= 50
    assert live.one("training_status").startswith("✓")
    assert xlnn.check(out).wrong == []


@pytest.mark.parametrize("seed", range(10))
def test_iris_learns_from_every_seed(seed):
    iris = project(template="iris", seed=seed)
    _, x, y = train_iris(iris, 0)
    outputs = reference.forward(iris.network, advance(iris, iris.schedule.steps).network.start | {"X": x})
    assert (outputs.argmax(axis=1) == y.argmax(axis=1))[iris.data.train].mean() >= 0.9


def test_a_new_learning_rate_gives_numpys_weights(out, engine):
    xlnn.build(out, template="iris", steps=60)
    iris = project(template="iris")
    states, x, y = train_iris(iris, 60, lr=0.03, weight_decay=0.01)
    live = Results(edit(out, lr=0.03, weight_decay=0.01, step_shown=14), engine)
    for name in FINAL:
        close(live[name], states[60][name.removesuffix("_final")])
    close(live["shown_W_2"], states[13]["W_2"])
    close(live["shown_W_2_new"], states[14]["W_2"])
    for name, rows in (("loss_history", iris.data.train), ("loss_history_test", iris.data.test)):
        given = {"X": x[rows], "Y": y[rows], "weight_decay": 0}
        losses = [reference.loss(iris.network, states[int(step)] | given).item() for step in live.column("loss_steps")]
        close(live.column(name), losses)


def test_scaling_is_fitted_on_training_rows_only(out):
    xlnn.build(out, template="iris", steps=12)
    before = Results(out)
    rows = before["data_inputs"]
    for use, changes in (("test", False), ("train", True)):
        edited = rows.copy()
        edited[before.column("data_use").index(use)] += 1
        after = Results(edit(out, out.with_name("edited.xlsx"), data_inputs=edited))
        assert [not np.allclose(after[name], before[name]) for name in ("input_centre", "W_1_final")] == [changes] * 2


def test_mazur_ends_at_the_published_loss(out, engine):
    assert xlnn.build(out, template="mazur", steps=9999).live_steps == 9999
    assert Results(uncached(out), engine).column("loss_history")[-1] == pytest.approx(0.0000351085, abs=1e-10)


@pytest.mark.parametrize(
    ("template", "score", "least"), [("xor", "accuracy", 1), ("sine", "rsq", 0.99), ("playground", "accuracy", 0.95)]
)
def test_templates_learn(out, template, score, least):
    built = xlnn.build(out, template=template)
    live = Results(uncached(out))
    assert built.live_steps == built.steps
    assert min(live.one(name) for name in (f"{score}_train", f"{score}_test") if name in live.blocks) >= least


def test_the_decision_boundary_follows_the_selected_step(out):
    xlnn.build(out, template="xor", steps=300)
    live = Results(edit(out, step_shown=1))
    hidden = np.tanh(live["picture_grid"] @ live["W_1_new"] + live["b_1_new"])
    painted = live["picture_region_2"] == live["picture_grid"][:, 1:]
    assert (painted == (hidden @ live["W_2_new"] + live["b_2_new"] > 0)).all()
    assert (painted != (Results(edit(out, step_shown=300))["picture_class"] == 2)).any()


def test_iris_one_sample_at_a_time_is_wholly_live(out):
    built = xlnn.build(out, template="iris", batch_size=1)
    assert built.live_steps == built.steps == 55 * 129
    assert built.scores["accuracy_train"] >= 0.96


@pytest.mark.parametrize(("lr", "words"), [(0.021, "ends higher"), (50, "overflow"), (0, "no better than guessing")])
def test_the_summary_says_when_training_fails(out, lr, words):
    xlnn.build(out, X=[[10], [1]], Y=[[1], [0.5]], hidden=[], bias="none", lr=0.001, steps=150)
    status = Results(edit(out, lr=lr)).one("training_status")
    assert words in status
    assert "learning rate" in status


@pytest.mark.parametrize("options", [{"steps": 10}, {"steps": 12}, {"steps": 200}, {"steps": 200, "live_cells": 500}])
def test_divergence_at_build_time_is_an_error(out, options):
    with pytest.raises(xlnn.XlnnError, match=r"diverges.*--lr 0.5"):
        xlnn.build(out, activation="linear", lr=5, **options)
    assert list(out.parent.iterdir()) == []


def test_a_long_run_has_its_last_steps_live(out):
    whole, part = out, out.with_name("part.xlsx")
    xlnn.build(whole, template="iris", optimizer="adam", lr=0.01, steps=40)
    built = xlnn.build(part, template="iris", optimizer="adam", lr=0.01, steps=40, live_cells=5000)
    assert built.live_steps == 12
    assert "Steps 1 to 28 ran in NumPy and are fixed. Steps 29 to 40 are live formulas." in built.notes
    expected, live = Results(whole), Results(uncached(part))
    for name in FINAL:
        close(live[name], expected[name], 1e-6)
    close(live["loss_history"][[0, -1]], expected["loss_history"][[0, -1]], 1e-6)
    edited = Results(edit(part, data_inputs=np.ones((150, 4))))
    close(edited["input_centre"], live["input_centre"])
    assert xlnn.check(part).wrong == []


@pytest.mark.parametrize(
    ("options", "n", "m"),
    [
        ({"template": "iris", "optimizer": "adam"}, 17, 14),
        ({"template": "sine", "optimizer": "rmsprop"}, 3, 5),
        ({"optimizer": "momentum", "batch_size": 2}, 2, 3),
        ({"optimizer": "adam"}, 4, 20),
    ],
)
def test_n_steps_and_then_m_equal_n_plus_m(tmp_path, options, n, m):
    first, more, whole = (tmp_path / f"{name}.xlsx" for name in ("first", "more", "whole"))
    xlnn.build(first, steps=n, lr=0.5e-3, **options)
    built = xlnn.build(more, from_=edit(first, lr=0.002), steps=m)
    xlnn.build(whole, steps=n + m, lr=0.002, **options)
    assert (built.steps, built.live_steps) == (n + m, m)
    for name in ("W_1_final", "W_2_final"):
        close(Results(uncached(more))[name], Results(whole)[name], 1e-7)
    assert xlnn.check(more).wrong == []


def test_training_on_refuses_a_workbook_that_has_lost_a_formula(out):
    xlnn.build(out)
    with pytest.raises(xlnn.XlnnError, match="K_1 has lost its formula"):
        xlnn.build(out.with_name("more.xlsx"), from_=edit(out, K_1=5))


def test_check_holds_where_engines_part_ways(out, engine):
    """Full-batch Adam on symmetric data magnifies rounding, so no run from the start would match."""
    x = np.linspace(-1, 1, 9)[:, None]
    xlnn.build(out, X=x, Y=x**3, hidden=[3], activation="tanh", optimizer="adam", lr=0.05, steps=300)
    assert xlnn.check(out, engine).wrong == []

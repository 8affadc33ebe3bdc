"""A tick claims only what was checked, and `export` and `--from` give only the weights that the sheet shows."""

import re

import numpy as np
import pytest
from books import Results, close, edit, overwrite, patch, uncached
from conftest import need_libreoffice
from networks import random_spec

import xlnn
from xlnn.xlsx.engines import libreoffice_convert

STEPS, RUN = {"steps": 3, "lr": 0.01}, {"template": "iris", "steps": 30}


def with_the_gradient_added(path, out, count=0):
    """In every formula that names the learning rate, as Find and Replace would do it, or in each sheet's first few."""
    return patch(path, out, lambda _, xml: re.sub(rb"-(?=lr\*)", b"+", xml, count=count))


@pytest.mark.parametrize(
    ("options", "edits"),
    [({}, {}), ({}, {"lr": 0.02}), (STEPS | {"optimizer": "adam"}, {"lr": 0.02}), (RUN, {}), (RUN, {"lr": 0.02})],
)
def test_a_changed_update_gets_no_tick(out, tmp_path, engine, options, edits):
    xlnn.build(out, **options)
    changed = edit(with_the_gradient_added(out, tmp_path / "changed.xlsx"), **edits)
    live = Results(changed, engine)
    assert "✓" not in live.ticks()
    assert re.match("✗ W₁ new on the Step 1 sheet does not follow", live.one("verdict"))


@pytest.mark.parametrize("name", ["step2_Z_1", "step3_K_1", "step2_W_2", "step3_G_2", "W_2_final", "step2_J_new"])
@pytest.mark.parametrize("edits", [{}, {"lr": 0.02}])
def test_any_block_of_any_step_is_covered(out, tmp_path, name, edits):
    xlnn.build(out, **STEPS)
    changed = edit(overwrite(out, tmp_path / "changed.xlsx", name, lambda value: value + 0.001), **edits)
    assert re.match("✗ .* on the Step [23] sheet does not follow", Results(changed).one("verdict"))


@pytest.mark.parametrize(
    ("name", "band", "signs"),
    [
        ("run_Z_1", 5 + 11 * 14, "–⚠"),
        ("run_W_2_new", 5 + 11 * 3, "–⚠"),
        ("run_G_out", 5 + 11 * 29, "–✗"),
        ("W_2_final", 0, "–✗"),
        ("shown_G_2", 0, "–✗"),
        ("data_X", 0, "–✗"),
        ("loss_history_test", 0, "–⚠"),
        ("accuracy_test", 0, "–⚠"),
    ],
)
def test_numbers_typed_over_a_run_get_no_tick(out, tmp_path, engine, name, band, signs):
    xlnn.build(out, **RUN)
    changed = overwrite(out, tmp_path / "changed.xlsx", name, lambda value: value + 0.001, band)
    assert Results(changed, engine).ticks() == signs


def test_a_kink_or_an_empty_selector_breaks_no_rule(out, engine):
    """0.3 − 0.1 − 0.2 is on one side of 0 or the other, by the engine."""
    xlnn.build(out, steps=12, lr=0.01, activation="leaky_relu")
    edit(out, X=[[0.1, 0.2, 0.3], [1, 1, 2]], W_1=[[-1, 1], [-1, 1], [1, -1]], step_shown=None)
    assert (Results(out, engine).one("check_rules")[0], xlnn.check(out, engine).wrong) == ("✓", [])


def test_after_an_edit_the_verdict_says_what_it_cannot_see(out, tmp_path):
    xlnn.build(out, **RUN)
    frozen = edit(overwrite(out, tmp_path / "frozen.xlsx", "W_2_final", lambda value: value), lr=0.2)
    assert Results(frozen).ticks() == "–✗"
    for edits in ({"lr": 0.2}, {"W_3": 0.5}, {"data_inputs": [[5.1, 3.5, 1.4, 0.2001]]}, {"data_targets": "virginica"}):
        verdict = Results(edit(out, tmp_path / "edited.xlsx", **edits)).one("summary_verdict")
        assert (verdict[0], "NumPy" in verdict, "only xlnn check can see the other steps" in verdict) == (
            "✓",
            False,
            True,
        )


@pytest.mark.parametrize("seed", range(16))
def test_a_sound_workbook_is_never_accused(out, seed):
    spec, random = random_spec(seed, steps=[3, 14][seed % 2], batch_size=seed % 3 + 1), np.random.default_rng(seed)
    xlnn.build(out, spec=spec)
    assert Results(uncached(out)).one("verdict").startswith("✓")
    weights = random.normal(size=np.shape(spec["layers"][0]["W"])) * 10.0 ** random.integers(-3, 2)
    assert Results(edit(out, W_1=weights, lr=1e-4)).one("check_rules").startswith("✓")


def test_engines_that_part_ways_are_not_accused_and_their_weights_are_exported(out, tmp_path, libreoffice):
    """Full-batch Adam on symmetric data magnifies rounding."""
    x = np.linspace(-1, 1, 9)[:, None]
    xlnn.build(out, X=x, Y=x**3, hidden=[3], activation="tanh", optimizer="adam", lr=0.05, steps=300)
    saved = libreoffice_convert(out, tmp_path, "xlsx")
    shown = Results(saved, None)
    assert np.abs(shown["W_1_final"] - Results(out, None)["W_1_final"]).max() > 1e-6
    assert re.match("⚠ .*rounding alone can do that", shown.one("summary_verdict"))
    close(np.load(xlnn.export(saved, tmp_path / "out.npz"))["W_1_final"], shown["W_1_final"], 1e-12)
    close(Results(xlnn.build(tmp_path / "more.xlsx", from_=saved, steps=11).path)["W_1"], shown["W_1_final"], 1e-12)


@pytest.mark.parametrize("options", [{}, STEPS, RUN])
@pytest.mark.parametrize("saved_by", ["nobody", "openpyxl", "libreoffice"])
def test_a_changed_formula_is_named_and_nothing_is_exported(out, tmp_path, options, saved_by):
    xlnn.build(out, **options)
    changed = with_the_gradient_added(out, tmp_path / "changed.xlsx", count=1)
    if saved_by == "libreoffice":
        need_libreoffice()
        changed = libreoffice_convert(changed, tmp_path, "xlsx")
    elif saved_by == "openpyxl":
        edit(changed)
    named = r"'Step 1'![A-Z]+\d+ in W_1_new does not follow from the inputs"
    for name in ("out.npz", "out.toml"):
        with pytest.raises(xlnn.XlnnError, match=named):
            xlnn.export(changed, tmp_path / name)
    with pytest.raises(xlnn.XlnnError, match=named):
        xlnn.build(tmp_path / "out.xlsx", from_=changed)
    assert list(tmp_path.glob("out.*")) == []


@pytest.mark.parametrize(("name", "band"), [("run_G_out", 5 + 11 * 14), ("W_2_final", 0)])
def test_numbers_typed_over_a_run_are_named_on_export(out, tmp_path, name, band):
    xlnn.build(out, **RUN)
    with pytest.raises(xlnn.XlnnError, match=rf"![A-Z]+\d+ in {name} has lost its formula"):
        xlnn.export(overwrite(out, out, name, lambda value: value, band), tmp_path / "out.npz")

"""At the edge of each stated limit: inside it a workbook builds, checks and exports, and outside there is one line."""

import numpy as np
import pytest
from books import Results, close
from test_every_workbook import repair_triggers

import xlnn
from xlnn import limits
from xlnn.data import limits as table_limits
from xlnn.xlsx import extent


def inline(rows, inputs, outputs=1, **options):
    random = np.random.default_rng(rows + inputs)
    return {"X": random.normal(size=(rows, inputs)), "Y": random.normal(size=(rows, outputs)), "lr": 1e-6} | options


def table(rows, inputs, classes=2, **options):
    x = np.random.default_rng(rows + inputs).normal(size=(rows, inputs)).round(2)
    return {"data": x, "target": [f"class {at % classes}" for at in range(rows)], "steps": 2} | options


def model(*widths):
    inputs, targets = ([{"name": f"c{at}", "scale": 1.0} for at in range(count)] for count in (widths[0], widths[-1]))
    return {"spec": {"data": {"inputs": inputs, "targets": targets}, "layers": [{"units": n} for n in widths[1:]]}}


DEEP = {"activation": "leaky_relu", "optimizer": "adam", "weight_decay": 0.1}
# The options at a size, and the largest size that is allowed
EDGES = {
    "layers": (lambda n: inline(64, 3, hidden=[2] * (n - 1), optimizer="adam", weight_decay=0.1), limits.LAYERS),
    "layers in training": (lambda n: inline(3, 3, 64, hidden=[2] * (n - 1), steps=11, **DEEP), limits.LAYERS),
    "units": (lambda n: inline(2, 2, hidden=[n]), limits.UNITS),
    "inputs": (lambda n: inline(1, n, hidden=[]), limits.INPUTS),
    "inline rows": (lambda n: inline(n, 1, hidden=[], batch_size=2), limits.INLINE_ROWS),
    "width of a model": (lambda n: model(1, *[2000, 1] * 4, n - 8007, 1), limits.WIDTH),
    "inputs of a table": (lambda n: table(12, n, hidden=[6], optimizer="sgd"), table_limits.MAX_INPUTS),
    "classes": (lambda n: table(220, 2, n), table_limits.MAX_CLASSES),
}
# These take minutes at their true size, so the limit is lowered: its owner and name, and the options at a size.
LOWERED = {
    "cells in one step": (limits, "STEP_CELLS", 106, lambda n: inline(n, 1, hidden=[]), 20),
    "rows × units": (limits, "SCORE_CELLS", 300, lambda n: table(n, 2), 30),
    "steps": (limits, "STEPS", 50, lambda n: {"template": "xor", "steps": n, "live_cells": 500}, 50),
    "live cells": (limits, "LIVE_CELLS", 900, lambda n: {"template": "xor", "live_cells": n}, 900),
    "weights of a model": (limits, "MODEL_WEIGHTS", 41, lambda n: model(2, n, 1), 10),
    "rows of a table": (table_limits, "MAX_ROWS", 50, lambda n: table(n, 2), 50),
    "cells of a table": (table_limits, "MAX_CELLS", 200, lambda n: table(n, 3), 50),
}


def holds_to(size, options_at, out):
    with pytest.raises(xlnn.XlnnError, match=r"^[^\n]*limit[^\n]*$"):
        xlnn.build(out, **options_at(size + 1))
    works(out, **options_at(size))


def works(out, **options):
    xlnn.build(out, **options)
    assert xlnn.check(out).wrong == []
    assert np.isfinite(np.load(xlnn.export(out, out.with_suffix(".npz")))["W_1_final"]).all()


@pytest.fixture(autouse=True)
def few_rows_on_predict(monkeypatch):
    """They are all alike, and a hundred of the widest take half a minute."""
    monkeypatch.setattr(limits, "PREDICT_ROWS", 2)


@pytest.mark.parametrize("limit", EDGES)
def test_the_edge_of_a_limit(out, limit):
    options_at, size = EDGES[limit]
    holds_to(size, options_at, out)


@pytest.mark.parametrize("limit", LOWERED)
def test_the_edge_of_a_lowered_limit(out, monkeypatch, limit):
    owner, name, lowered, options_at, size = LOWERED[limit]
    monkeypatch.setattr(owner, name, lowered)
    holds_to(size, options_at, out)


def test_weights_past_the_largest_product(out, engine):
    xlnn.build(out, template="iris", hidden=[128, 64], steps=2)
    assert (xlnn.check(out, engine).wrong, list(repair_triggers(out))) == ([], [])


def test_a_band_that_is_wider_than_a_sheet_wraps(out, engine, monkeypatch):
    options = {"template": "iris", "hidden": [30], "optimizer": "adam", "steps": 4}
    expected = Results(xlnn.build(out, **options).path)
    monkeypatch.setattr(extent, "MAX_COLUMNS", 200)
    live = Results(xlnn.build(out, **options).path, engine)
    assert live.areas["run_W_2_new"][1][0] > live.areas["run_Z_1"][1][0]
    for name in ("W_1_final", "loss_history", "shown_m_2"):
        close(live[name], expected[name])
    assert (live.ticks()[1], xlnn.check(out, engine).wrong) == ("✓", [])

"""Every type of layer against PyTorch's own modules, whose figures are kept in pytorch_figures/stacks.json."""

import json
from pathlib import Path

import numpy as np
import pytest
from books import Results, close, edit, uncached
from networks import network_and_inputs

import xlnn
from xlnn.nn.layers import layer_types

STACKS = json.loads((Path(__file__).parent / "pytorch_figures" / "stacks.json").read_text())["stacks"]


def test_the_figures_have_every_type_of_layer():
    networks = [network_and_inputs(figures["spec"])[0] for figures in STACKS.values()]
    assert {stage.layer.type for network in networks for stage in network.all_stages} == layer_types().keys()


@pytest.mark.parametrize("name", STACKS)
def test_the_gradients_and_a_few_steps(name, out, engine):
    figures = STACKS[name]
    xlnn.build(out, spec=figures["spec"], steps=3)
    (network, inputs), live = network_and_inputs(figures["spec"]), Results(uncached(out), engine)
    close(live["J"], [[figures["loss"]]])
    for key, gradient in figures["gradients"].items():
        if key == "X":
            close(network.fold("X", len(inputs["X"])).rows(live["G_X"]).ravel(), np.ravel(gradient))
        else:
            parameter = network.parameters[key]
            close(parameter.as_written(live[parameter.name_of("G")]).ravel(), np.ravel(gradient))
    for key, values in figures["after"]["3"].items():
        close(network.parameters[key].as_written(live[f"{key}_final"]).ravel(), np.ravel(values), 1e-7)
    assert live.ticks() == "✓"
    assert not live.errors()


@pytest.mark.parametrize(
    ("name", "engine"),
    [*((name, "ironcalc") for name in STACKS), *((name, "libreoffice") for name in ("image", "lstm", "transformer"))],
    indirect=["engine"],
)
def test_live_training_export_and_predict(name, tmp_path, out, engine, few_rows):
    figures = STACKS[name]
    xlnn.build(out, spec=figures["spec"], steps=11, lr=0.001)
    network, inputs = network_and_inputs(figures["spec"])
    x = inputs["X"][:1] if network.draws_images else inputs["X"]
    typed = {"predict_image": x.reshape(-1, network.inputs[-1])} if network.draws_images else {"predict_input": x}
    live = Results(edit(out, lr=figures["spec"]["training"]["lr"], **typed), engine)
    close(
        live.blocks["predict_output"][: len(x)].astype(float).ravel(), np.ravel(figures["predictions"][: len(x)]), 1e-6
    )
    assert live.one("summary_verdict").startswith("✓")
    assert not live.errors()
    if engine == "ironcalc":
        arrays = np.load(xlnn.export(out, tmp_path / "final.npz"))
        for key, values in figures["after"]["11"].items():
            close(arrays[f"{key}_final"], np.array(values, ndmin=2), 1e-6)
        assert xlnn.check(out).wrong == []

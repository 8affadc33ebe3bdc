"""The reference against finite differences and PyTorch, the graph against it, and an engine against both."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from books import Results, close, patch, uncached
from networks import HIDDEN, network_and_inputs, random_spec

import xlnn
from xlnn import reference
from xlnn.nn.activations import ACTIVATIONS
from xlnn.nn.optimizers import OPTIMIZERS
from xlnn.reference import activations

PYTORCH = json.loads((Path(__file__).parent / "pytorch_figures" / "optimizers.json").read_text())


@pytest.mark.parametrize("seed", range(45))
def test_the_reference_matches_finite_differences(seed):
    network, inputs = network_and_inputs(random_spec(seed))
    results = reference.record_step(network, inputs)
    for name in network.parameters:
        gradient = results.get("G_" + name.removeprefix("W_"))
        assert (gradient is not None) == network.parameters[name].trained
        for index in np.ndindex(inputs[name].shape if gradient is not None else (0,)):
            nudge = np.zeros_like(inputs[name])
            nudge[index] = 1e-6
            up, down = (reference.loss(network, inputs | {name: inputs[name] + h}).item() for h in (nudge, -nudge))
            close(gradient[index], (up - down) / 2e-6, 1e-5)


def assert_engine_graph_and_reference_agree(spec, path, engine="ironcalc"):
    cached, live = Results(path, None), Results(uncached(path), engine)
    for name, expected in reference.record_step(*network_and_inputs(spec)).items():
        if name != "sigma_prime_out" or name in live.blocks:
            close(cached[name], expected)
            close(live[name], expected)
    assert live.one("verdict").startswith("✓")
    assert not live.errors()


@pytest.mark.parametrize("seed", range(45))
def test_engine_graph_and_reference_agree(seed, out):
    spec = random_spec(seed, steps=1 + seed % 2)
    xlnn.build(out, spec=spec)
    assert_engine_graph_and_reference_agree(spec, out)
    assert xlnn.check(out).wrong == []


@pytest.mark.parametrize("seed", range(18))
def test_a_long_run_of_any_network_ends_where_the_reference_does(seed, out):
    spec = random_spec(seed, steps=12)
    xlnn.build(out, spec=spec)
    network, state = network_and_inputs(spec)
    for step in range(12):
        state = reference.step(network, state | {"step_number": np.full((1, 1), step + 1.0)})
    live = Results(uncached(out))
    for name in network.parameters:
        close(live[f"{name}_final"], state[name], 1e-6)
    assert not live.errors()
    assert xlnn.check(out).wrong == []


@pytest.mark.parametrize("seed", [4, 6, 8])
def test_libreoffice_agrees_too(seed, out, libreoffice):
    spec = random_spec(seed, steps=2 if seed < 8 else 12)
    xlnn.build(out, spec=spec)
    assert_engine_graph_and_reference_agree(spec, out, libreoffice)
    assert xlnn.check(out, libreoffice).wrong == []


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_optimizers_match_pytorch(optimizer, out):
    layers = [layer | {"activation": name} for layer, name in zip(PYTORCH["layers"], ("tanh", "linear"), strict=True)]
    training = {key: PYTORCH[key] for key in ("lr", "weight_decay", "steps")} | {"optimizer": optimizer}
    xlnn.build(out, spec={"data": {"X": PYTORCH["X"], "Y": PYTORCH["Y"]}, "layers": layers, "training": training})
    live = Results(uncached(out))
    for number, layer in enumerate(PYTORCH["final"][optimizer], 1):
        close(live[f"W_{number}_final"], layer["W"])
        close(live[f"b_{number}_final"].ravel(), np.ravel(layer["b"]))


@pytest.mark.parametrize(("output", "steps"), [("softmax", 1), ("sigmoid", 11)])
def test_results_stay_finite_at_sums_of_a_thousand(output, steps, out, engine):
    # Each hidden layer is one activation, and turns its first unit's sum back into about ±1000.
    layers = [{"activation": name, "W": [[1000, -1000], [-1000, 1000]], "bias": "none"} for name in ("sigmoid", "tanh")]
    layers += [
        {"activation": "softplus", "W": [[500, -500], [-500, 500]]},
        {"activation": output, "W": [[1, -1], [-1, 1]]},
    ]
    data = {"X": [[1, 0], [0, 1]], "Y": [[0, 1], [1, 0]]}
    training = {"loss": "cross_entropy", "optimizer": "adam", "lr": 1e-3, "steps": steps}
    xlnn.build(out, spec={"data": data, "layers": layers, "training": training})
    live = Results(uncached(out), engine)
    for name in ("Z_1", "Z_2", "Z_3", "Z_out"):
        close(abs(live[name]), np.full((2, 2), 1000))
    close(live["J"], [[4000]])
    assert not live.errors()
    assert live.one("verdict").startswith("✓")


def test_every_activation_has_its_reference_line():
    assert ACTIVATIONS.keys() == activations.ACTIVATIONS.keys()
    assert {layer["activation"] for seed in range(45) for layer in random_spec(seed)["layers"][:-1]} == set(HIDDEN)


class TestPlantedFaults:
    """The test above must be able to fail."""

    def test_a_wrong_formula(self, out):
        xlnn.build(out, spec=(spec := random_spec(2)))
        wrong = patch(out, out.with_name("wrong.xlsx"), lambda _, xml: xml.replace(b"W_1-lr*", b"W_1-2*lr*"))
        with pytest.raises(AssertionError):
            assert_engine_graph_and_reference_agree(spec, wrong)
        assert xlnn.check(wrong).wrong[0].block == "W_1_new"

    def test_a_wrong_derivative(self, out, monkeypatch):
        monkeypatch.setitem(ACTIVATIONS, "tanh", replace(ACTIVATIONS["tanh"], slope=lambda at, k: 1 - k))
        xlnn.build(out, activation="tanh")
        assert xlnn.check(out).wrong[0].block == "sigma_prime_1"
        assert Results(out).one("check_gradient").startswith("✗")

    def test_a_wrong_derivative_beside_large_inputs(self, out, monkeypatch):
        monkeypatch.setitem(ACTIVATIONS, "tanh", replace(ACTIVATIONS["tanh"], slope=lambda at, k: 1 - k))
        layers = [{"activation": "tanh", "W": [[1e-5, -2e-5]]}, {"W": [[1], [2]]}]
        xlnn.build(out, spec={"data": {"X": [[3e4], [-2e4]], "Y": [1, 0]}, "layers": layers}, lr=1e-12)
        assert Results(out).one("check_gradient").startswith("✗")

    def test_a_wrong_cached_value(self, out):
        xlnn.build(out, spec=(spec := random_spec(0)))
        with pytest.raises(AssertionError):
            assert_engine_graph_and_reference_agree(spec, uncached(out))

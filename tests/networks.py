"""Seeded random networks, as network files."""

import numpy as np

from xlnn.nn.activations import ACTIVATIONS
from xlnn.nn.optimizers import OPTIMIZERS
from xlnn.project.resolve import resolve
from xlnn.project.schema import Spec, validated

HIDDEN = [name for name, activation in ACTIVATIONS.items() if activation.slope]


def random_spec(seed, **training):
    """Over a run of seeds, every activation and optimizer takes its turn."""
    random = np.random.default_rng(seed)
    widths = random.integers(1, 5, size=random.integers(2, 6)).tolist()
    output = [*HIDDEN, "softmax", "softmax", "sigmoid"][seed % (len(HIDDEN) + 3)]
    widths[-1] += output == "softmax"
    samples = int(random.integers(1, 5))
    activations = [HIDDEN[(seed + at) % len(HIDDEN)] for at in range(len(widths) - 2)] + [output]
    layers = []
    for inputs, units, activation in zip(widths, widths[1:], activations, strict=False):
        layer = {"W": random.normal(size=(inputs, units)).tolist(), "activation": activation}
        layer["bias"] = str(random.choice(["trained", "fixed", "none"]))
        layers.append(layer | ({} if layer["bias"] == "none" else {"b": random.normal(size=units).tolist()}))
    entropy = output in ("softmax", "sigmoid") and random.random() < 0.7
    return {
        "data": {"X": random.normal(size=(samples, widths[0])), "Y": random.random((samples, widths[-1]))},
        "layers": layers,
        "training": {
            "loss": "cross_entropy" if entropy else "squared_error",
            "reduction": str(random.choice(["sum", "mean"])),
            "optimizer": list(OPTIMIZERS)[seed % len(OPTIMIZERS)],
            "weight_decay": float(random.choice([0, 0.1])),
            "relu_slope_at_zero": float(random.choice([0, 0.5, 1])),
            "lr": 0.01,
            **training,
        },
    }


def network_and_inputs(spec):
    network = resolve(validated(spec, Spec, "test")).network
    data = {key: np.array(spec["data"][key], dtype=float) for key in "XY"}
    return network, network.start | data | {"step_number": np.ones((1, 1))}

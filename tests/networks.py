"""Seeded random networks, as network files."""

import msgspec
import numpy as np

from xlnn.nn.activations import ACTIVATIONS
from xlnn.nn.layers import layer_types
from xlnn.nn.optimizers import OPTIMIZERS
from xlnn.project.describe import with_numbers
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


def mixed_spec(seed, **training):
    """Every type of layer takes its turn as the first and as the last, nested or not. No type needs code here."""
    random, types = np.random.default_rng(seed), list(layer_types().items())
    width, samples, others = int(random.integers(3, 6)), int(random.integers(1, 5)), random_spec(seed, **training)

    def table(choice, depth):
        name, kind = types[choice % len(types)]
        fields, layer = kind.__struct_fields__, {"type": name}
        if "layers" in fields:
            if depth > 1:
                return table(0, depth)
            layer["layers"] = [table(random.integers(9), depth + 1) for _ in range(random.integers(1, 3))]
        if "activation" in fields and random.random() < 0.8:
            layer["activation"] = str(random.choice(HIDDEN))
        return layer | ({"units": width} if "units" in fields else {})

    choices = [seed, *random.integers(9, size=random.integers(3)), seed // len(types)][: 1 if seed % 10 == 9 else None]
    layers = [table(choice, 0) for choice in choices]
    others["training"]["loss"] = "squared_error"
    if "activation" in layers[-1] and seed % 2:
        layers[-1]["activation"], others["training"]["loss"] = "softmax", "cross_entropy"
    data = {"X": random.normal(size=(samples, width)), "Y": random.random((samples, width))}
    spec = others | {"data": data, "layers": layers}
    network = resolve(validated(spec, Spec, "test")).network
    numbers = {name: random.normal(size=parameter.shape) for name, parameter in network.parameters.items()}
    return spec | {"layers": msgspec.to_builtins(with_numbers(network, numbers))}


def network_and_inputs(spec):
    network = resolve(validated(spec, Spec, "test")).network
    data = {key: np.array(spec["data"][key], dtype=float) for key in "XY"}
    return network, network.start | data | {"step_number": np.ones((1, 1))}

"""Write layers.json: a network with layer norms and residuals, before and after a few steps of PyTorch's Adam.

    pip install torch
    python tests/pytorch_figures/make_layers.py

The loss is the mean cross-entropy + ½·weight_decay·ΣW². Every step takes all the rows.
"""

import json
from pathlib import Path

import torch
from make import LR, STEPS, WEIGHT_DECAY, draw
from torch.nn.functional import cross_entropy, layer_norm

SHAPES = {"gain_1": [3], "shift_1": [3], "W_2": [3, 4], "b_2": [4], "gain_3": [4], "shift_3": [4], "W_4": [4, 4]}
SHAPES |= {"b_4": [4], "W_5": [4, 4], "b_5": [4], "W_6": [4, 3], "b_6": [3]}


def logits(x, p):
    x = torch.tanh(layer_norm(x, [3], p["gain_1"], p["shift_1"]) @ p["W_2"] + p["b_2"])
    inner = layer_norm(x, [4], p["gain_3"], p["shift_3"], eps=0.01)
    inner = inner + torch.relu(inner @ p["W_4"] + p["b_4"])
    x = torch.sigmoid(x + inner @ p["W_5"] + p["b_5"])
    return x @ p["W_6"] + p["b_6"]


def tables(p):
    def own(number):
        return {name[:-2]: values.tolist() for name, values in p.items() if name.endswith(str(number))}

    inner = [
        {"type": "layer_norm", "epsilon": 0.01, **own(3)},
        {"type": "residual", "layers": [own(4)]},
        {"activation": "linear", **own(5)},
    ]
    return [
        {"type": "layer_norm", **own(1)},
        {"activation": "tanh", **own(2)},
        {"type": "residual", "activation": "sigmoid", "layers": inner},
        own(6),
    ]


torch.manual_seed(0)
X, Y = draw(5, 3), torch.eye(3, dtype=torch.float64)[[0, 1, 2, 1, 0]]
parameters = {name: draw(*shape).requires_grad_() for name, shape in SHAPES.items()}
training = {"loss": "cross_entropy", "reduction": "mean", "optimizer": "adam", "lr": LR, "weight_decay": WEIGHT_DECAY}
spec = {"data": {"X": X.tolist(), "Y": Y.tolist()}, "layers": tables(parameters), "training": training}
optimizer, after = torch.optim.Adam(parameters.values(), lr=LR), {}
for step in range(1, 2 * STEPS + 1):
    optimizer.zero_grad()
    decay = sum(values.square().sum() for name, values in parameters.items() if name.startswith("W")) / 2
    (cross_entropy(logits(X, parameters), Y) + WEIGHT_DECAY * decay).backward()
    optimizer.step()
    if step in (2, 2 * STEPS):
        after[step] = {name: values.tolist() for name, values in parameters.items()}
figures = {"torch": torch.__version__, "spec": spec, "after": after}
Path(__file__).with_name("layers.json").write_text(json.dumps(figures) + "\n")

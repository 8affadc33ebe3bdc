"""Write stacks.json: networks with every type of layer, and what PyTorch's own modules make of them.

    pip install torch
    python tests/pytorch_figures/make_stacks.py

Each has its loss and gradients at the start, its parameters after some steps on all the samples, and its predictions
then. The loss includes ½·weight_decay·ΣW² of the trained weights.
"""

import json
from itertools import count
from pathlib import Path

import torch
from make import OPTIMIZERS, WEIGHT_DECAY, draw
from torch import nn
from torch.nn import functional

LR, STEPS, SAMPLES = 0.02, (3, 11), 3
ACTIVATIONS = {
    "relu": torch.relu,
    "tanh": torch.tanh,
    "gelu": functional.gelu,
    "silu": functional.silu,
    "elu": functional.elu,
}
ACTIVATIONS |= {
    "gelu_tanh": lambda z: functional.gelu(z, approximate="tanh"),
    "linear": lambda z: z,
    "softmax": lambda z: z,
}


def layer(kind, **keys):
    return {"type": kind, **keys}


def dense(units, activation="linear"):
    return layer("dense", units=units, activation=activation)


def conv(filters, size, activation, **keys):
    return layer("conv", filters=filters, size=size, activation=activation, **keys)


# Each has the shape of a sample, its optimizer and its layers.
STACKS = {
    "image": (
        (2, 6, 5),
        "adam",
        [conv(3, [3, 2], "relu", padding=1), layer("max_pool", size=2), layer("flatten"), dense(3, "softmax")],
    ),
    "strides": (
        (1, 7, 7),
        "momentum",
        [
            conv(2, 3, "elu", stride=2, padding=[2, 1]),
            layer("max_pool", size=[3, 2], stride=1),
            conv(2, 2, "tanh", stride=[1, 2]),
            layer("average_pool", size=[2, 1], stride=1),
        ],
    ),
    "image_norm": (
        (2, 4, 4),
        "sgd",
        [
            layer(
                "residual",
                layers=[conv(2, 3, "linear", padding="same"), layer("batch_norm", activation="silu", momentum=0.3)],
            ),
            layer("average_pool", size="all"),
            layer("dropout", rate=0.25),
            dense(2),
        ],
    ),
    "signal": (
        (7, 2),
        "rmsprop",
        [
            conv(3, 3, "gelu", stride=2, padding=1),
            layer("batch_norm"),
            layer("max_pool", size=2),
            layer("flatten"),
            layer("batch_norm", epsilon=0.01),
            dense(1),
        ],
    ),
    "rnn": ((4, 2), "sgd", [layer("rnn", units=4, activation="relu"), layer("rnn", units=2, output="last")]),
    "lstm": (
        (4, 2),
        "adam",
        [layer("lstm", units=3), layer("dropout", rate=0.5), layer("lstm", units=2, output="last"), dense(2)],
    ),
    "gru": ((4, 2), "adagrad", [dense(3, "gelu_tanh"), layer("gru", units=2), dense(3, "softmax")]),
    "transformer": (
        (4,),
        "adam",
        [
            layer("embedding", tokens=5, units=4),
            layer("position"),
            layer("residual", layers=[layer("attention", heads=2, causal=True)]),
            layer("layer_norm"),
            dense(5, "softmax"),
        ],
    ),
    "attention": (
        (3, 4),
        "adam",
        [
            layer("position", fixed=True),
            layer("attention", heads=1, bias="trained"),
            layer("attention", heads=2, project=False),
            layer("max_pool", size="all"),
        ],
    ),
}


class Stack:
    """Runs a list of tables. A parameter is drawn when it is first met, in the layout of a network file."""

    def __init__(self, tables):
        self.tables, self.values, self.trained = tables, {}, {}

    def __call__(self, x, training):
        self.numbers, self.training = count(1), training
        return self.through(self.tables, x)

    def through(self, tables, x):
        for table in tables:
            if table["type"] == "residual":
                x = x + self.through(table["layers"], x)
                continue
            self.table, self.number = table, next(self.numbers)
            x = getattr(self, table["type"])(x, table)
            x = x if table["type"] == "rnn" else ACTIVATIONS[table.get("activation", "linear")](x)
        return x

    def own(self, key, *shape, trained=True, change=lambda values: values):
        name = f"{key}_{self.number}"
        if name not in self.values:
            self.values[name] = change(draw(*shape)).requires_grad_(trained)
            self.table[key] = self.values[name].tolist()
            if trained:
                self.trained[name] = self.values[name]
        return self.values[name]

    def dense(self, x, t):
        return x @ self.own("W", x.shape[-1], t["units"]) + self.own("b", t["units"])

    def conv(self, x, t):
        slide, keys = (functional.conv2d, functional.conv1d)[x.ndim == 3], (t.get("stride", 1), t.get("padding", 0))
        size, x = t["size"] if isinstance(t["size"], list) else [t["size"]] * (x.ndim - 2), channels_first(x)
        return channels_first(
            slide(x, self.own("W", t["filters"], x.shape[1], *size), self.own("b", t["filters"]), *keys)
        )

    def pool(self, x, t, name):
        x = channels_first(x)
        size = list(x.shape[2:]) if t["size"] == "all" else t["size"]
        pooled = getattr(functional, f"{name}_pool{x.ndim - 2}d")(x, size, t.get("stride"))
        return pooled.flatten(1) if t["size"] == "all" else channels_first(pooled)

    def max_pool(self, x, t):
        return self.pool(x, t, "max")

    def average_pool(self, x, t):
        return self.pool(x, t, "avg")

    def flatten(self, x, t):
        return x.flatten(1)

    def layer_norm(self, x, t):
        return functional.layer_norm(x, x.shape[-1:], self.own("gain", x.shape[-1]), self.own("shift", x.shape[-1]))

    def batch_norm(self, x, t):
        x = channels_first(x)
        n, keys = x.shape[1], (self.training, t.get("momentum", 0.1), t.get("epsilon", 1e-5))
        running = (
            self.own("running_mean", n, trained=False),
            self.own("running_var", n, trained=False, change=torch.abs),
        )
        return channels_first(functional.batch_norm(x, *running, self.own("gain", n), self.own("shift", n), *keys))

    def dropout(self, x, t):
        mask = torch.tensor(t.setdefault("mask", (draw(*x.shape) > -0.3).int().tolist()))
        return x * mask / (1 - t["rate"]) if self.training else x

    def embedding(self, x, t):
        return functional.embedding(x, self.own("W", t["tokens"], t["units"]))

    def position(self, x, t):
        if not t.get("fixed"):
            return x + self.own("W", *x.shape[1:])
        angles = torch.arange(x.shape[1])[:, None] * 10_000 ** (-torch.arange(0, x.shape[2], 2) / x.shape[2])
        return x + torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)

    def recurrent(self, x, t, kind, gates, **keys):
        n, width = t["units"], gates * t["units"]
        weights = {"weight_ih_l0": self.own("W_x", x.shape[-1], width).T, "weight_hh_l0": self.own("W_h", n, width).T}
        weights["bias_ih_l0"] = self.own("b", width)
        weights["bias_hh_l0"] = self.own("b_h", width) if kind is nn.GRU else torch.zeros(width)
        first = [self.own(f"{c}_0", n, trained=False).expand(1, len(x), n) for c in "hc"[: 1 + (kind is nn.LSTM)]]
        module = kind(x.shape[-1], n, batch_first=True, **keys)
        states = torch.func.functional_call(module, weights, (x, tuple(first) if first[1:] else first[0]))[0]
        return states[:, -1] if t.get("output") == "last" else states

    def rnn(self, x, t):
        return self.recurrent(x, t, nn.RNN, 1, nonlinearity=t.get("activation", "tanh"))

    def lstm(self, x, t):
        return self.recurrent(x, t, nn.LSTM, 4)

    def gru(self, x, t):
        return self.recurrent(x, t, nn.GRU, 3)

    def attention(self, x, t):
        n, has_bias = x.shape[-1], "bias" in t
        weights = {"in_proj_weight": torch.cat([self.own(f"W_{c}", n, n).T for c in "qkv"])}
        weights["out_proj.weight"] = self.own("W_o", n, n).T if t.get("project", True) else torch.eye(n)
        if has_bias:
            weights |= {
                "in_proj_bias": torch.cat([self.own(f"b_{c}", n) for c in "qkv"]),
                "out_proj.bias": self.own("b_o", n),
            }
        hidden = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool).triu(1) if t.get("causal") else None
        module = nn.MultiheadAttention(n, t["heads"], bias=has_bias, batch_first=True)
        return torch.func.functional_call(module, weights, (x, x, x), {"attn_mask": hidden})[0]


def channels_first(x):
    """And back again: PyTorch has a sequence's features before its positions."""
    return x.transpose(1, 2) if x.ndim == 3 else x


def listed(tensors):
    return {name: torch.as_tensor(values).detach().round(decimals=12).tolist() for name, values in tensors.items()}


def figures_of(shape, optimizer_name, tables):
    stack, classifies = Stack(tables), tables[-1].get("activation") == "softmax"
    x = torch.randint(5, (SAMPLES, *shape)) if "tokens" in tables[0] else draw(SAMPLES, *shape).requires_grad_()
    outputs = stack(x, training=False)
    y = torch.randint(outputs.shape[-1], outputs.shape[:-1]) if classifies else draw(*outputs.shape)
    training = {
        "loss": "cross_entropy" if classifies else "squared_error",
        "reduction": "mean" if classifies else "sum",
    }
    training |= {"optimizer": optimizer_name, "lr": LR, "weight_decay": WEIGHT_DECAY, "relu_slope_at_zero": 0}
    spec = {"data": {"X": x.tolist(), "Y": y.tolist()}, "layers": tables, "training": training}
    figures = {"spec": spec | {"input_gradient": x.requires_grad}, "after": {}}
    optimizer = OPTIMIZERS[optimizer_name](stack.trained.values(), lr=LR)
    for step in range(1, max(STEPS) + 1):
        optimizer.zero_grad()
        outputs = stack(x, training=True)
        loss = (
            functional.cross_entropy(outputs.flatten(0, -2), y.flatten())
            if classifies
            else (outputs - y).square().sum() / 2
        )
        loss = loss + WEIGHT_DECAY * sum(w.square().sum() for name, w in stack.trained.items() if name[0] == "W") / 2
        loss.backward()
        if step == 1:
            gradients = {
                name: values.grad for name, values in (stack.trained | {"X": x}).items() if values.requires_grad
            }
            figures |= {"loss": loss.item(), "gradients": listed(gradients)}
        optimizer.step()
        if step in STEPS:
            figures["after"][step] = listed(stack.values)
    outputs = stack(x, training=False)
    return figures | listed({"predictions": outputs.argmax(-1).double() if classifies else outputs})


torch.manual_seed(0)
torch.set_default_dtype(torch.float64)
stacks = {name: figures_of(*stack) for name, stack in STACKS.items()}
text = json.dumps({"torch": torch.__version__, "stacks": stacks}, separators=(",", ":"))
Path(__file__).with_name("stacks.json").write_text(text + "\n")

"""Write the ONNX files in layers/: networks on images, sequences and tokens. See export.py for what to install.

    python tests/exported/export_layers.py

A file's name ends in its exporter: "dynamo", "opset" and a number for PyTorch's older one, or a Keras backend.
"""

import os
import subprocess
import sys
from pathlib import Path

from export import strip_traces

FOLDER = Path(__file__).parent / "layers"
TOKENS = 11


def export_torch():
    import torch
    from torch import nn
    from torch.nn import functional

    class Net(nn.Module):
        def __init__(self, rule, *parts):
            super().__init__()
            self.rule, self.parts = rule, nn.ModuleList(parts)

        def forward(self, x):
            return self.rule(x, *self.parts)

    def save(name, model, shape, *exporters):
        """A shape's None is a batch of any size."""
        for norm in (part for part in model.modules() if "Norm" in type(part).__name__):
            for values in (*norm.parameters(), *(values for values in norm.buffers() if values.ndim)):
                nn.init.uniform_(values, 0.3, 1.5)
        sizes = [size or 2 for size in shape]
        takes_tokens = any(isinstance(part, nn.Embedding) for part in model.modules())
        x = torch.randint(TOKENS, sizes) if takes_tokens else torch.randn(sizes)
        open_axes = {axis: "batch" for axis, size in enumerate(shape) if size is None}
        for exporter in exporters:
            if exporter == "dynamo":
                options = {"external_data": False, "dynamic_shapes": (open_axes,) if open_axes else None}
            else:
                options = {"dynamo": False, "opset_version": exporter, "input_names": ["x"]}
                options["dynamic_axes"] = {"x": open_axes}
            path = FOLDER / f"{name}_{exporter if exporter == 'dynamo' else f'opset{exporter}'}.onnx"
            torch.onnx.export(model.eval(), (x,), path, verbose=False, **options)

    torch.manual_seed(0)
    L, Stack = nn.Linear, nn.Sequential

    def lenet(x, first, second, head):
        x = functional.relu(functional.max_pool2d(first(x), 2))
        x = functional.avg_pool2d(second(x).tanh(), 2)
        return functional.log_softmax(head(x.view(x.size(0), -1)), 1)

    head = Stack(L(100, 12), nn.ReLU(), nn.Dropout(), L(12, 10))
    save("lenet", Net(lenet, nn.Conv2d(1, 3, 5, padding=2), nn.Conv2d(3, 4, 5), head), (None, 1, 28, 28), "dynamo", 9)

    def resnet(x, stem, block, head):
        x = stem(x)
        return head(functional.relu(x + block(x)))

    stem = Stack(nn.Conv2d(3, 4, 3, 2, 1, bias=False), nn.BatchNorm2d(4), nn.ReLU(), nn.MaxPool2d(3, 2, 1))
    block = Stack(nn.BatchNorm2d(4), nn.SiLU(), nn.Conv2d(4, 4, (2, 3), padding="same", groups=2))
    head = Stack(nn.AdaptiveAvgPool2d(1), nn.Flatten(), L(4, 3))
    save("resnet", Net(resnet, stem, block, head), (1, 3, 11, 14), "dynamo", 11)

    def causal(x, first, second, head):
        x = first(functional.pad(x, (2, 0))).relu()
        return head((x + second(x)[:, :, :-2]).relu()[:, :, -1])

    convs = nn.Conv1d(2, 4, 3), nn.Conv1d(4, 4, 2, padding=2, dilation=2)
    save("causal", Net(causal, *convs, L(4, 1)), (None, 2, 8), "dynamo", 13)
    pooled = nn.Conv1d(3, 4, 3), nn.ELU(), nn.BatchNorm1d(4), nn.MaxPool1d(2), nn.Flatten(), L(16, 2)
    save("conv1d", Stack(*pooled), (2, 3, 10), "dynamo")

    last = Net(lambda x, lstm, head: head(lstm(x)[0][:, -1]), nn.LSTM(2, 8, batch_first=True), L(8, 1))
    save("forecaster", last, (None, 12, 2), "dynamo", 9, 17)
    stacked = Net(lambda x, lstm, head: head(lstm(x)[1][0][-1]), nn.LSTM(3, 4, 2), L(4, 2))
    save("time_first", stacked, (5, 1, 3), "dynamo", 13)
    parts = nn.GRU(3, 4, 2, batch_first=True), nn.LayerNorm(4), L(4, 2)
    save("gru", Net(lambda x, gru, norm, head: head(norm(gru(x)[0]).mean(1)), *parts), (None, 5, 3), "dynamo", 11)
    parts = nn.RNN(1, 4, 2, nonlinearity="relu", batch_first=True), L(4, 2)
    save("rnn", Net(lambda x, rnn, head: head(rnn(x.unsqueeze(-1))[0])[:, -1], *parts), (1, 5), "dynamo", 14)

    def tagger(x, words, places, gru, head):
        return head(gru(words(x) + places(torch.arange(x.size(1))))[0])

    parts = nn.Embedding(TOKENS, 4), nn.Embedding(9, 4), nn.GRU(4, 5, batch_first=True), L(5, 3)
    save("tagger", Net(tagger, *parts), (None, 6), "dynamo", 9)

    def blocks(x, first, block, head):
        x = first(x)
        return head(x + block(x))

    first, head = Stack(L(4, 5), nn.LayerNorm(5), nn.GELU()), Stack(nn.SiLU(), L(5, 2))
    block = Stack(nn.LayerNorm(5, 1e-3), L(5, 7), nn.GELU("tanh"), L(7, 5))
    save("blocks", Net(blocks, first, block, head), (None, 4), "dynamo", 9)

    both_ways = nn.LSTM(3, 2, batch_first=True, bidirectional=True)
    save("refused_bidirectional", Net(lambda x, lstm: lstm(x)[0], both_ways), (1, 4, 3), 17)
    attention = nn.MultiheadAttention(4, 2, batch_first=True)
    save("refused_attention", Net(lambda x, heads: heads(x, x, x)[0], attention), (1, 3, 4), "dynamo")
    save("refused_open_length", last, (1, None, 2), 17)


def export_keras(backend):
    os.environ["KERAS_BACKEND"] = backend
    import keras
    import numpy as np
    from keras import layers

    keras.utils.set_random_seed(0)
    rng = np.random.default_rng(0)

    def save(name, shape, *stack, dtype="float32"):
        y = x = keras.Input(shape, dtype=dtype)
        for layer in stack:
            y = layer(y)
        model = keras.Model(x, y)
        weights = model.get_weights()  # fresh biases are zeros, and would hide mistakes
        model.set_weights([rng.uniform(0.2, 1, w.shape) if w.ndim == 1 or not w.any() else w for w in weights])
        model(np.zeros((2, *shape), dtype))
        model.export(FOLDER / f"{name}_{backend}.onnx", format="onnx", verbose=False)

    Dense, norm = layers.Dense, layers.BatchNormalization
    first = layers.Rescaling(0.5, -1), layers.Conv2D(4, 3, 2, "same", activation="relu"), norm(), layers.MaxPooling2D()
    second = layers.ZeroPadding2D(), layers.Conv2D(3, 2, activation="silu"), layers.Flatten()
    save("channels_last", (8, 12, 3), *first, *second, Dense(3, "softmax"))
    first = layers.Embedding(TOKENS, 4), layers.Conv1D(4, 3, padding="causal", activation="relu"), layers.MaxPooling1D()
    save("text", (6,), *first, layers.GlobalAveragePooling1D(), Dense(1, "sigmoid"), dtype="int32")
    save("lstm", (3, 2), layers.LSTM(4, return_sequences=True), layers.TimeDistributed(Dense(2)))
    if backend == "tensorflow":
        first = layers.GRU(4, return_sequences=True), layers.LayerNormalization()
        save("loops", (5, 3), *first, layers.SimpleRNN(3), Dense(2))
        save("one_position", (1, 3), layers.GRU(4), Dense(2))
        save("refused_relu_lstm", (3, 2), layers.LSTM(2, activation="relu"))
        save("refused_reset_before", (3, 2), layers.GRU(2, reset_after=False))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        export_torch() if sys.argv[1] == "pytorch" else export_keras(sys.argv[1])
    else:
        FOLDER.mkdir(exist_ok=True)
        for part in ("pytorch", "tensorflow", "torch"):  # Keras keeps one backend for the life of a process
            subprocess.run([sys.executable, __file__, part], check=True)
    for path in FOLDER.glob("*.onnx"):
        strip_traces(path)

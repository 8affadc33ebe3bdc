"""Write the ONNX files in this folder with the real exporters; export_layers.py writes those in layers/.

The tests only read the files.

    pip install torch onnx onnxscript keras tensorflow-cpu tf2onnx
    python tests/exported/export.py

Last run with PyTorch 2.13.0, Keras 3.16.0, TensorFlow 2.22.1 and tf2onnx 1.17.0.
"""

import os
import subprocess
import sys
from pathlib import Path

import onnx

FOLDER = Path(__file__).parent


def strip_traces(path):
    """Exporters record stack traces, which hold the paths of the machine and most of the file's bytes."""
    model = onnx.load(path, load_external_data=False)
    graph = model.graph
    for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("doc_string")
        part.ClearField("metadata_props")
    path.write_bytes(model.SerializeToString())


def export_torch():
    import torch
    from torch import nn

    class Apply(nn.Module):
        def __init__(self, function, inner=None):
            super().__init__()
            self.function, self.inner = function, inner or nn.Identity()

        def forward(self, x):
            return self.function(x, self.inner(x))

    def save(name, *layers, shape=(4,), example=None, dynamo=True, external=False, dtype=torch.float32):
        model = nn.Sequential(*layers).to(dtype)
        for norm in model.modules():
            if isinstance(norm, nn.BatchNorm1d):  # a fresh one does nothing, and would hide any mistake
                for values in (norm.weight, norm.bias, norm.running_mean, norm.running_var):
                    nn.init.uniform_(values, 0.3, 1.5)
        options = {"external_data": external} if dynamo else {"input_names": ["x"]}
        if example is None:
            example = torch.randn(2, *shape, dtype=dtype)
            options |= {"dynamic_shapes": ({0: "batch"},)} if dynamo else {"dynamic_axes": {"x": {0: "batch"}}}
        torch.onnx.export(model.eval(), (example,), FOLDER / f"{name}.onnx", dynamo=dynamo, verbose=False, **options)

    torch.manual_seed(0)
    L = nn.Linear
    for suffix, dynamo in (("", True), ("_legacy", False)):
        # With PyTorch's defaults: one row at a time, and (from the newer exporter) weights in a second file.
        logits = L(4, 20), nn.ReLU(), L(20, 3)
        save(f"torch_logits{suffix}", *logits, example=torch.randn(1, 4), dynamo=dynamo, external=True)
        activations = nn.Tanh(), nn.LeakyReLU(0.2), nn.Softplus(), nn.Sigmoid()
        square = [layer for activation in activations for layer in (L(4, 4), activation)]
        save(f"torch_square{suffix}", *square, L(4, 4), nn.Softmax(dim=1), dynamo=dynamo)
        norm = nn.BatchNorm1d
        normed = norm(4), L(4, 4, bias=False), norm(4), nn.ReLU(), nn.Dropout(), L(4, 4), nn.Tanh(), norm(4), L(4, 2)
        save(f"torch_batch_norm{suffix}", *normed, dynamo=dynamo)
        flat = nn.Flatten(), L(6, 5, bias=False), nn.LeakyReLU(), L(5, 3), nn.LogSoftmax(dim=-1)
        save(f"torch_flatten{suffix}", *flat, shape=(1, 2, 3), dynamo=dynamo)
        view = Apply(lambda x, _: x.view(x.size(0), -1))
        squeeze = Apply(lambda x, _: x.squeeze(1))
        save(
            f"torch_binary{suffix}",
            view,
            L(4, 3),
            nn.ReLU(),
            L(3, 1),
            nn.Sigmoid(),
            squeeze,
            shape=(2, 2),
            dynamo=dynamo,
        )
    scale_in = Apply(lambda x, _: (x - torch.tensor([1.0, -2.0, 0.5, 3.0])) / torch.tensor([2.0, 0.5, 4.0, 1.5]))
    save("torch_scaled", scale_in, L(4, 3), nn.Tanh(), L(3, 2), nn.Sigmoid(), Apply(lambda x, _: 40 * x + 10))
    save("torch_float64", L(4, 4), nn.Tanh(), L(4, 1), dtype=torch.float64)
    save("torch_no_batch_axis", L(4, 4), nn.ReLU(), L(4, 2), nn.Softmax(dim=0), example=torch.randn(4))
    save("refused_softmax_axis", L(4, 4), nn.Softmax(dim=0))


def export_keras(backend):
    os.environ["KERAS_BACKEND"] = backend
    import keras
    import numpy as np
    from keras import layers

    rng = np.random.default_rng(0)

    def save(name, *stack, shape=(4,)):
        model = keras.Sequential([keras.Input(shape), *stack])
        model.set_weights([rng.uniform(0.2 if w.ndim == 1 else -1, 1, w.shape) for w in model.get_weights()])
        model(np.zeros((2, *shape), "float32"))
        suffix = "" if backend == "tensorflow" else f"_on_{backend}"
        model.export(FOLDER / f"{name}{suffix}.onnx", format="onnx", verbose=False)

    Dense, norm = layers.Dense, layers.BatchNormalization
    save("keras_softmax", Dense(4, "relu"), Dense(4, "tanh"), Dense(3, "softmax"))
    save("keras_binary", Dense(4, "leaky_relu"), layers.Dropout(0.5), Dense(3, "softplus"), Dense(1, "sigmoid"))
    save("keras_batch_norm", Dense(4), norm(), layers.ReLU(), Dense(4, "sigmoid", use_bias=False), norm(), Dense(2))
    save("keras_flatten", layers.Rescaling(0.5, -1), layers.Flatten(), Dense(4, "relu"), Dense(2), shape=(2, 3))
    if backend == "tensorflow":
        normalization = layers.Normalization()
        normalization.adapt(rng.normal(3, 2, (20, 4)))
        save("refused_keras_normalization", normalization, Dense(2))


if __name__ == "__main__":
    if len(sys.argv) > 1:
        export_keras(sys.argv[1])
    else:
        export_torch()
        for backend in ("tensorflow", "torch"):  # Keras keeps one backend for the life of a process
            subprocess.run([sys.executable, __file__, backend], check=True)
        for path in FOLDER.glob("*.onnx"):
            strip_traces(path)

"""Networks on images, sequences and tokens: files from the exporters, and small graphs for each operator's settings."""

import contextlib

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper, numpy_helper
from test_models import EXPORTED, refusal

from xlnn import reference
from xlnn.errors import XlnnError
from xlnn.jobs.convert import network_of
from xlnn.models import load

LAYERS = EXPORTED / "layers"
SUPPORTED = sorted(path for path in LAYERS.glob("*.onnx") if not path.name.startswith("refused"))
# For each exported model: the order that its input's axes have on the sheet, and the layers that it must become.
MODELS = {
    "blocks": (None, "dense layer_norm dense:gelu [layer_norm dense:gelu_tanh dense]:silu dense"),
    "causal": ((0, 2, 1), "conv:relu [conv]:relu flatten dense"),
    "channels_last": ((0, 3, 1, 2), "conv:relu batch_norm max_pool conv:silu flatten dense:softmax"),
    "conv1d": ((0, 2, 1), "conv:elu batch_norm max_pool flatten dense"),
    "forecaster": (None, "lstm dense"),
    "gru": (None, "gru gru layer_norm average_pool dense"),
    "lenet": (None, "conv:relu max_pool conv:tanh average_pool flatten dense:relu dense:log_softmax"),
    "loops": (None, "gru layer_norm rnn dense"),
    "lstm": (None, "lstm dense"),
    "one_position": (None, "gru dense"),
    "resnet": (None, "conv:relu conv max_pool [batch_norm:silu conv]:relu average_pool dense"),
    "rnn": (None, "rnn rnn dense"),
    "tagger": (None, "embedding position gru dense"),
    "text": (None, "embedding conv:relu max_pool average_pool dense:sigmoid"),
    "time_first": ((1, 0, 2), "lstm lstm dense"),
}
REFUSED = {
    "refused_attention_dynamo": "as attention does",
    "refused_bidirectional_opset17": "is bidirectional",
    "refused_open_length_opset17": "no fixed number of columns or positions",
    "refused_relu_lstm_tensorflow": "activations sigmoid, relu, relu",
    "refused_reset_before_tensorflow": "reset_after=True",
}
CHANNELS_FIRST = (0, 2, 1)


def run_onnxruntime(source, axes=None, tokens=0, seed=0):
    """Random rows in the sheet's order, and the model's outputs for them."""
    session = onnxruntime.InferenceSession(source)
    (info,) = session.get_inputs()
    shape, random = [size if isinstance(size, int) else 2 for size in info.shape], np.random.default_rng(seed)
    x = random.integers(tokens, size=shape) if tokens else random.normal(0, 2, shape)
    x = x.astype({"tensor(float)": "f4", "tensor(int32)": "i4", "tensor(int64)": "i8"}[info.type])
    rows = x.transpose(axes) if axes else x
    return rows.reshape(len(rows), -1).astype(float), session.run(None, {info.name: x})[0]


def assert_agrees(source, axes=None, output_axes=None):
    model = load(source)
    network = network_of(model)  # which also holds it against onnx's own evaluator
    assert model.examples
    source = source.SerializeToString() if isinstance(source, onnx.ModelProto) else source
    rows, expected = run_onnxruntime(source, axes, network.input_tokens)
    found = reference.forward(network, network.start | {"X": (rows - model.centre) / model.scale})
    found = found.reshape(len(rows), -1) * model.output_scale + model.output_centre
    expected = expected.transpose(output_axes) if output_axes else expected
    np.testing.assert_allclose(found.ravel(), expected.ravel(), rtol=1e-4, atol=1e-5)
    return model


def outline(layers):
    names = [f"[{outline(layer.inner)}]" if layer.inner else layer.type for layer in layers]
    pairs = zip(names, (layer.output_activation for layer in layers), strict=True)
    return " ".join(name if activation == "linear" else f"{name}:{activation}" for name, activation in pairs)


def graph(body, shape, opset=17, **constants):
    """A constant is a shape to fill with random numbers, a list of whole numbers, or a number."""
    sizes = ",".join(map(str, shape))
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["": {opset}]> net (float[{sizes}] x) => (float[] y) {{ {body} }}'
    )
    random = np.random.default_rng(0)
    for name, given in constants.items():
        values = random.normal(0, 0.6, given) if isinstance(given, tuple) else np.array(given)
        model.graph.initializer.append(
            numpy_helper.from_array(values.astype("i8" if values.dtype.kind == "i" else "f4"), name)
        )
    return model


def one_node(operator, shape, inputs="x", before="", opset=19, constants=None, **attributes):
    model = graph(before, shape, opset, **constants or {})
    model.graph.node.append(helper.make_node(operator, inputs.split(","), ["y"], **attributes))
    return model


@pytest.mark.parametrize("path", SUPPORTED, ids=lambda path: path.stem)
def test_exported_file_agrees_with_onnxruntime(path):
    axes, layers = MODELS[path.stem.rpartition("_")[0]]
    assert outline(assert_agrees(path, axes).layers) == layers


@pytest.mark.parametrize("name", REFUSED)
def test_exported_file_is_refused_by_name(name):
    assert REFUSED[name] in refusal(LAYERS / f"{name}.onnx")


@pytest.mark.parametrize("seed", range(60))
def test_windows_of_any_setting(seed):
    random = np.random.default_rng(seed)
    operator, count = ["Conv", "MaxPool", "AveragePool"][seed % 3], int(random.integers(1, 3))
    shape, sizes = ("N", 4, *random.integers(6, 10, count).tolist()), random.integers(1, 4, count).tolist()
    attributes = {"kernel_shape": sizes, "strides": random.integers(1, 4, count).tolist()}
    if seed % 4:
        attributes["pads"] = random.integers(0, sizes * 2).tolist()
    else:
        attributes["auto_pad"] = random.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])
        attributes["strides"] = np.minimum(attributes["strides"], sizes).tolist()
    constants = {}
    if operator == "Conv":
        attributes["group"] = int(random.choice([1, 2, 4]))
        attributes["dilations"] = random.integers(1, 3 if seed % 4 else 2, count).tolist()
        constants = {"W": (4, 4 // attributes["group"], *sizes), "b": (4,)}
    elif operator == "MaxPool":
        attributes["ceil_mode"] = seed % 2
    else:
        attributes["count_include_pad"] = 1
    model = one_node(operator, shape, ",".join(["a", *constants]), "a = Sigmoid(x)", constants=constants, **attributes)
    axes = CHANNELS_FIRST if count == 1 else None
    assert_agrees(model, axes, axes)


@pytest.mark.parametrize("opset", [7, 14])
@pytest.mark.parametrize(("operator", "gates"), [("RNN", 1), ("GRU", 3), ("LSTM", 4)])
def test_recurrent_layers_with_a_first_state(operator, gates, opset):
    constants = {"W": (1, gates * 3, 2), "R": (1, gates * 3, 3), "B": (1, gates * 6), "h": (1, 1, 3), "c": (1, 1, 3)}
    attributes = {"hidden_size": 3} | ({"linear_before_reset": 1} if operator == "GRU" else {})
    inputs = "x,W,R,B,,h" + ",c" * (operator == "LSTM")
    assert_agrees(one_node(operator, (4, 1, 2), inputs, "", opset, constants, **attributes), (1, 0, 2))


def test_a_recurrent_layer_with_the_samples_first():
    """onnxruntime lacks layout=1, so only onnx's evaluator judges it."""
    constants = {"W": (1, 12, 2), "R": (1, 12, 3)}
    model = load(one_node("LSTM", ("N", 4, 2), "x,W,R", constants=constants, hidden_size=3, layout=1))
    assert model.examples
    assert network_of(model).outputs == (4, 3)


@pytest.mark.parametrize(
    ("body", "shape", "constants", "layers"),
    [
        (
            "a = MatMul(x, W) b = Relu(a) c = MatMul(x, V) y = Add(b, c)",
            ("N", 3),
            {"W": (3, 4), "V": (3, 4)},
            "dense [dense:relu dense] dense",
        ),
        (
            "a = Conv <pads = [1,1,1,1]> (x, W) b = Conv(x, V, v) c = Add(a, b) y = Tanh(c)",
            ("N", 2, 3, 4),
            {"W": (3, 2, 3, 3), "V": (3, 2, 1, 1), "v": (3,)},
            "conv [conv conv] conv:tanh",
        ),
        ("a = Tanh(x) b = Mul(a, v) y = Add(x, b)", ("N", 3), {"v": (3,)}, "[dense:tanh batch_norm]"),
        ("a = MatMul(x, W) y = PRelu(a, k)", ("N", 3), {"W": (3, 2), "k": 0.25}, "dense:leaky_relu"),
        ("a = MatMul(x, W) y = Clip(a, k)", ("N", 5, 3), {"W": (3, 2), "k": 0.0}, "dense:relu"),
        (
            "a = Conv(x, W) b = Flatten(a) c = Mul(b, v) y = Tanh(c)",
            ("N", 1, 3, 3),
            {"W": (2, 1, 2, 2), "v": (8,)},
            "conv flatten dense:tanh",
        ),
        (
            "a = Conv(x, W) b = Flatten(a) y = Softmax(b)",
            ("N", 1, 3, 3),
            {"W": (2, 1, 3, 3)},
            "conv flatten dense:softmax",
        ),
        (
            "a = MatMul(x, W) b = Tanh(a) y = ReduceSum <keepdims = 0> (b, k)",
            ("N", 5, 3),
            {"W": (3, 2), "k": [1]},
            "dense:tanh average_pool",
        ),
        (
            "a = Conv(x, W) y = ReduceMax <axes = [3]> (a)",
            ("N", 1, 4, 5),
            {"W": (2, 1, 2, 2)},
            "conv max_pool",
        ),
        (
            "a = Reshape(x, k) b = Div(a, s) y = Conv(b, W)",
            ("N", 12),
            {"k": [-1, 1, 3, 4], "s": 255.0, "W": (2, 1, 2, 2)},
            "conv",
        ),
    ],
)
def test_graph_agrees_with_onnxruntime(body, shape, constants, layers):
    assert outline(assert_agrees(graph(body, shape, **constants)).layers) == layers


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("y = MaxPool <kernel_shape = [2], pads = [1, 1]> (x)", "values that may be negative"),
        ("y = AveragePool <kernel_shape = [2], pads = [1, 1]> (x)", "averages fewer values at the edges"),
        ("y = MaxPool <kernel_shape = [2], dilations = [2]> (x)", "has a dilation"),
        ("a, y = MaxPool <kernel_shape = [2]> (x)", "hands on its output 2"),
        ('a = Pad <mode = "reflect"> (x, sides) y = Conv(a, K)', "mode=reflect"),
        ("a = Pad(x, sides) y = Relu(a)", "follows a Pad"),
        ("a = Conv(x, K) b = Transpose <perm = [0, 2, 1]> (a) y = Conv(b, K)", "in another order"),
        ("a = Conv(x, K) y = MatMul(a, M)", "neither on a flat row nor on the features"),
        ("a = Conv(x, K) y = Softmax(a)", "runs over axis -1"),
        ("a = Conv(x, K) y = LayerNormalization(a, v)", "does not run over the features"),
        ("a = Conv(x, K) y = ReduceMean <axes = [0]> (a)", "neither a pool"),
        ("a = Conv(x, K) b = Mul(a, v) y = Conv(b, K)", "differ from place to place"),
        ("a = Conv(x, K) b = Relu(a) c = Tanh(a) y = Add(b, c)", "A shortcut may hold only"),
        ("a = Conv(x, K) y = Elu <alpha = 2.0> (a)", "alpha=2"),
        ("a = Conv(x, K) y = Clip(a, zero, six)", "from 0.0 to 6.0"),
        ("a = Conv(x, K) b = Mul(a, six) c = Sigmoid(b) y = Mul(a, c)", "part of an activation that is not"),
        ("a = Conv(x, K) y = Gather(M, a)", "looks up rows that are computed"),
        ("y = LSTM <hidden_size = 1> (x, W, R)", "mixes the samples"),
        ('y = LSTM <hidden_size = 1, layout = 1, direction = "reverse"> (x, W, R)', "is reverse"),
        ("y = LSTM <hidden_size = 1, layout = 1, clip = 3.0> (x, W, R)", "clips"),
        ("y = LSTM <hidden_size = 1, layout = 1, input_forget = 1> (x, W, R)", "couples"),
        ('y = LSTM <hidden_size = 1, layout = 1> (x, W, R, "", "", "", "", P)', "peephole"),
        ('y = LSTM <hidden_size = 1, layout = 1> (x, W, R, "", lengths)', "a length for each sequence"),
        ("a, h, y = LSTM <hidden_size = 1, layout = 1> (x, W, R)", "cell state"),
        ("y = GRU <hidden_size = 1, layout = 1> (x, W, R)", "linear_before_reset=0"),
    ],
)
def test_graph_is_refused_by_name(body, cause):
    weights = {"K": (4, 4, 1), "M": (4, 4), "v": (4,), "W": (1, 4, 4), "R": (1, 4, 1), "P": (1, 3)}
    others = {"sides": [0, 0, 1, 0, 0, 1], "lengths": [4, 2, 4], "zero": 0.0, "six": 6.0}
    assert cause in refusal(graph(body, ("N", 4, 4), **weights, **others))


def test_a_large_fixed_batch_is_read_without_being_held():
    model = load(graph("a = Reshape(x, k) y = MatMul(a, W)", (10**8, 2, 3), k=[10**8, 6], W=(6, 2)))
    assert (model.input_shape, outline(model.layers)) == ((6,), "dense")


def test_a_misreading_is_caught():
    model = load(LAYERS / "forecaster_dynamo.onnx")
    model.layers[0].W_h[:] = model.layers[0].W_h[::-1].copy()
    with pytest.raises(XlnnError, match="differ from the model itself"):
        network_of(model)


def test_a_loop_without_end_is_refused():
    each = "each (int64 i, bool c, float[] a) => (bool d, float[] b) { d = Identity(c) b = Relu(a) }"
    assert "time steps" in refusal(graph(f'y = Loop("", "", x) <body = {each}>', ("N", 2)))


@pytest.mark.parametrize("name", ["resnet_opset11", "tagger_opset9", "causal_opset13", "forecaster_dynamo"])
def test_a_damaged_file_raises_nothing_but_xlnn_error(tmp_path, name):
    random, original = np.random.default_rng(0), (LAYERS / f"{name}.onnx").read_bytes()
    for _ in range(50):
        damaged = bytearray(original)
        damaged[random.integers(len(damaged))] = random.integers(256)
        (tmp_path / "damaged.onnx").write_bytes(damaged)
        with contextlib.suppress(XlnnError):
            load(tmp_path / "damaged.onnx")

"""Files from PyTorch's and Keras's exporters, and small graphs for what those do not write."""

import contextlib
import shutil

import numpy as np
import onnx
import onnxruntime
import pytest
from test_models import EXPORTED, forward, refusal

from xlnn.errors import XlnnError
from xlnn.models import load

SUPPORTED = sorted([*EXPORTED.glob("torch_*.onnx"), *EXPORTED.glob("keras_*.onnx")])
REFUSED = {
    "refused_keras_normalization": "normalization/Sub/y:0' has no values",
    "refused_softmax_axis": "runs over axis 0",
}


def graph(body, outputs="float[N,M] y", inputs="float[N,2] x", opset=17):
    """A model from ONNX's text format, with a few constants at hand."""
    return onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": {opset}]>
        net ({inputs}) => ({outputs})
        <float[2,2] W = {{0.5, -1, 2, 0.25}}, float[2] v = {{0.75, -2}}, float[2] mask = {{0, 3}},
         float[2,1] column = {{1, 2}}, float[2] broken = {{nan, 1}}, bool yes = {{1}}, int64[2] halves = {{-1, 1}}>
        {{ {body} }}""")


def assert_agrees(model, source):
    session = onnxruntime.InferenceSession(source)
    (info,) = session.get_inputs()
    shape = [size if isinstance(size, int) else 1 for size in info.shape]
    X = np.random.default_rng(0).normal(0, 2, (20, len(model.centre)))
    X = X.astype(np.float64 if "double" in info.type else np.float32)
    expected = [session.run(None, {info.name: row.reshape(shape)})[0].ravel() for row in X]
    assert np.ptp(expected, axis=0).max() > 1e-3, "a constant output would hide mistakes"
    np.testing.assert_allclose(forward(model, X), expected, rtol=1e-5, atol=2e-6)


@pytest.mark.parametrize("path", SUPPORTED, ids=lambda path: path.stem)
def test_exported_file_agrees_with_onnxruntime(path):
    model = load(path)
    assert_agrees(model, path)
    assert (model.source, model.classes, model.input_names) == (path.name, None, None)
    assert all(layer.W.dtype == np.float64 for layer in model.layers)


@pytest.mark.parametrize("name", REFUSED)
def test_exported_file_is_refused_by_name(name):
    assert REFUSED[name] in refusal(EXPORTED / f"{name}.onnx")


def test_layers_come_out_as_they_were_written():
    layers = load(EXPORTED / "torch_square.onnx").layers
    assert [layer.activation for layer in layers] == ["tanh", "leaky_relu", "softplus", "sigmoid", "softmax"]
    assert layers[1].negative_slope == 0.2
    assert [layer.b is None for layer in load(EXPORTED / "torch_flatten.onnx").layers] == [True, False]
    assert len(load(EXPORTED / "torch_batch_norm_legacy.onnx").layers) == 3


def test_scaling_stays_out_of_the_weights():
    model = load(EXPORTED / "torch_scaled.onnx")
    assert (model.centre.tolist(), model.scale.tolist()) == ([1, -2, 0.5, 3], [2, 0.5, 4, 1.5])
    assert (model.output_centre.tolist(), model.output_scale.tolist()) == ([10, 10], [40, 40])


@pytest.mark.parametrize(
    "body",
    [
        "y = Gemm <alpha = 0.5, beta = -3.0, transB = 1> (x, W, v)",
        "y = Gemm(x, W)",
        "z = MatMul(x, W) i = Constant <value_ints = [0]> () j = Constant <value_ints = [1]> () "
        "s = Shape(z) rows = Slice(s, i, j) rest = Slice(halves, i, j) t = Concat <axis = 0> (rows, rest) "
        "y = Reshape(z, t)",
        "t = Transpose(W) z = MatMul(x, t) y = Add(v, z)",
        "a = Mul(x, mask) b = Sub(v, a) c = Div(b, v) y = MatMul(c, W)",
        "a = Sub(v, x) y = MatMul(a, W)",
        "a = Tanh(x) y = MatMul(a, W)",
        "z = MatMul(x, W) a = Relu(z) y = Softmax(a)",
        "z = MatMul(x, W) a = Tanh(z) b = Mul(a, v) c = Add(b, v) y = Sigmoid(c)",
        "z = MatMul(x, W) a = Mul(z, mask) y = Sub(a, v)",
        "z = MatMul(x, W) a = Dropout(z) b = Identity(a) y = LeakyRelu(b)",
        "z = MatMul(x, W) a = Softmax(z) y = Mul(a, v)",
        "s = Mul(v, v) r = Sqrt(s) q = Reciprocal(r) a = Mul(x, q) y = MatMul(a, W)",
    ],
)
def test_graph_agrees_with_onnxruntime(body):
    proto = graph(body)
    assert_agrees(load(proto), proto.SerializeToString())


def test_softmax_before_opset_13_runs_over_all_later_axes():
    body = "z = MatMul(x, W) y = Softmax <axis = 1> (z)"
    ends = {"inputs": "float[N,1,2] x", "outputs": "float[N,1,2] y"}
    old = graph(body, opset=11, **ends)
    assert_agrees(load(old), old.SerializeToString())
    assert "runs over axis 1" in refusal(graph(body, **ends))


def test_a_final_argmax_numbers_the_classes():
    assert load(graph("z = MatMul(x, W) y = ArgMax <axis = 1> (z)", "int64[N,1] y")).classes == [0, 1]


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("a = Selu(x) b = Atan(a) y = MatMul(b, W)", "uses Selu, Atan,"),
        ("y = custom.Relu(x)", "uses custom.Relu"),
        ("y = Gemm <transA = 1> (x, W)", "transA=1"),
        ("y = Gemm <broadcast = 1> (x, W, v)", "attribute 'broadcast'"),
        ("y = MatMul(W, x)", "the MatMul node 'y' does not take"),
        ("y = MatMul(x, absent)", "'absent', which has no values"),
        ("z = MatMul(x, column) y = MatMul(z, W)", "layer 2 is 2 × 2 but is given 1"),
        ("z = MatMul(x, W) y = Add(z, column)", "not one value for each unit"),
        ("z = MatMul(x, W) y = Div(v, z)", "divides by a layer's values"),
        ("z = MatMul(x, W) a = Tanh(z) y = Mul(z, a)", "joins two branches"),
        ("z = MatMul(x, W) y = Concat <axis = 1> (x, z)", "joins two branches"),
        ("z = MatMul(x, W) a = Transpose(z) y = Softmax(a)", "not over each row's outputs"),
        ("z = MatMul(x, W) a = Cast <to = 7> (z) y = Cast <to = 1> (a)", "rounds its values to INT64"),
        ("z = MatMul(x, W) y = Cast <to = 10> (z)", "rounds its values to FLOAT16"),
        ("z = MatMul(x, W) a = Softmax(z) y = MatMul(a, W)", "layer 1 has a softmax"),
        ("z = MatMul(x, W) a = Reshape(z, halves) y = Softmax(a)", "not over each row's outputs"),
        ("z = MatMul(x, W) y = ArgMax(z)", "the ArgMax node"),
        ("z = MatMul(x, W) y = ArgMax <axis = 1, select_last_index = 1> (z)", "select_last_index"),
        ('z = MatMul(x, W) y = Dropout(z, "", yes)', "training mode"),
        ("z = MatMul(x, W) y = BatchNormalization <training_mode = 1> (z, v, v, v, mask)", "training mode"),
        ("z = MatMul(x, W) c = Greater(z, v) s = Softplus(z) y = Where(c, z, s)", "threshold of a softplus"),
        ("y = Gemm(x, W, broken)", "layer 1 holds NaN"),
        ("a = Div(x, mask) y = MatMul(a, W)", "NaN or infinite"),
        ("y = Mul(x, v)", "no dense layer"),
        ("y = Identity(W)", "none of its outputs depends on its input"),
    ],
)
def test_graph_is_refused_by_name(body, cause):
    assert cause in refusal(graph(body))


def test_unsupported_inputs_and_outputs():
    body = "y = MatMul(x, W) h = Relu(y)"
    assert "'y' and 'h' come from different branches" in refusal(graph(body, "float[N,2] y, float[N,2] h"))
    assert "FLOAT16" in refusal(graph(body, inputs="float16[N,2] x"))
    assert "no fixed number of columns" in refusal(graph(body, inputs="float[N,M] x"))
    assert "too many for a workbook" in refusal(graph(body, inputs="float[N,4000000000] x"))
    assert "too many for a workbook" in refusal(graph("y = Relu(x)", inputs="float[N,100000] x"))


def test_a_tensor_is_measured_before_it_is_read():
    proto = graph("y = MatMul(x, W)")
    proto.graph.initializer[0].dims[:] = [10**9, 10**9]
    assert "too many for a workbook" in refusal(proto)


def test_weights_in_a_second_file(tmp_path):
    path = shutil.copy(EXPORTED / "torch_logits.onnx", tmp_path)
    assert "'torch_logits.onnx.data', which is missing" in refusal(path)
    assert "were not loaded" in refusal(onnx.load(path, load_external_data=False))
    (tmp_path / "torch_logits.onnx.data").write_bytes(b"cut short")
    assert "cannot be read" in refusal(path)


def test_weights_outside_the_folder_are_not_read(tmp_path):
    shutil.copy(EXPORTED / "torch_logits.onnx.data", tmp_path)
    proto = onnx.load(EXPORTED / "torch_logits.onnx", load_external_data=False)
    for entry in (entry for tensor in proto.graph.initializer for entry in tensor.external_data):
        if entry.key == "location":
            entry.value = "../" + entry.value
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/model.onnx").write_bytes(proto.SerializeToString())
    assert "cannot be read" in refusal(tmp_path / "inner/model.onnx")


@pytest.mark.parametrize("name", ["torch_binary_legacy", "torch_batch_norm", "torch_square"])
def test_a_damaged_file_raises_nothing_but_xlnn_error(tmp_path, name):
    rng = np.random.default_rng(0)
    original = (EXPORTED / f"{name}.onnx").read_bytes()
    path = tmp_path / "damaged.onnx"
    path.write_bytes(original[:500])
    assert "damaged" in refusal(path)
    for _ in range(150):
        damaged = bytearray(original)
        damaged[rng.integers(len(damaged))] = rng.integers(256)
        path.write_bytes(damaged)
        with contextlib.suppress(XlnnError):
            load(path)


def test_exported_files_hold_no_paths():
    for path in EXPORTED.rglob("*.onnx"):
        assert b".py" not in path.read_bytes()

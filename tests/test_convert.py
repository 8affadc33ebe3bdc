"""Recalculated workbooks against the models that they came from."""

from pathlib import Path

import numpy as np
import onnxruntime
import openpyxl
import pandas as pd
import pytest
from books import Results, cell, close, edit
from skl2onnx import to_onnx
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from test_models_onnx_layers import LAYERS, MODELS, run_onnxruntime

import xlnn
from xlnn.cli import main

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

EXPORTED = Path(__file__).parent / "exported"
X = pd.DataFrame(np.random.default_rng(0).normal(3, 2, (40, 3)), columns=["height", "=width", "depth"])


def predictions(path, rows, engine="ironcalc"):
    return Results(edit(path, predict_input=rows), engine).blocks


@pytest.mark.parametrize("labels", [["no", "yes"], [10, 20, 30]])
def test_classifiers(out, engine, labels):
    y = np.array(labels)[np.argsort(np.argsort(X["height"])) * len(labels) // 40]
    model = make_pipeline(StandardScaler(), MLPClassifier((5, 4), "tanh", solver="lbfgs", random_state=0)).fit(X, y)
    xlnn.convert(model, out)
    book = openpyxl.load_workbook(out)
    assert book.sheetnames[:3] == ["Predict", "Weights", "Forward pass"]
    assert [cell(book, "predict_input", -1, at).value for at in range(3)] == list(X.columns)
    live = predictions(out, X.to_numpy(), engine)
    assert live["predict_output"][:40, 0].tolist() == model.predict(X).tolist()
    probabilities = live["typed_Output"][:40].astype(float)
    close(probabilities, model.predict_proba(X)[:, -probabilities.shape[1] :])
    close(live["Output"].astype(float), probabilities[:1])
    assert xlnn.check(out, engine).wrong == []


def test_a_regressor_with_two_outputs(out, tmp_path):
    model = make_pipeline(MinMaxScaler(), MLPRegressor(hidden_layer_sizes=(6,), random_state=0, max_iter=20))
    xlnn.convert(model.fit(X, X.iloc[:, :2] * 100), out)
    close(predictions(out, X.to_numpy())["predict_output"][:40].astype(float), model.predict(X))
    xlnn.build(again := tmp_path / "again.xlsx", spec=xlnn.export(out, tmp_path / "model.toml"))
    close(predictions(again, X.to_numpy())["predict_output"][:40].astype(float), model.predict(X))


@pytest.mark.parametrize(
    "path", sorted([*EXPORTED.glob("torch_*.onnx"), *EXPORTED.glob("keras_*.onnx")]), ids=lambda p: p.stem
)
def test_exported_models_give_their_raw_outputs(path, out):
    session = onnxruntime.InferenceSession(path)
    (source,) = session.get_inputs()
    shape = [size if isinstance(size, int) else 1 for size in source.shape]
    x = np.random.default_rng(1).normal(size=shape).astype("f8" if "double" in source.type else "f4")
    assert main(["convert", str(path), str(out)]) == 0
    rows = x.reshape(-1, Results(out, None).blocks["predict_input"].shape[1]).astype(float)
    found = predictions(out, rows)["predict_output"][: len(rows)].astype(float)
    close(found, session.run(None, {source.name: x})[0].reshape(found.shape), 1e-5)
    assert xlnn.check(out).wrong == []


def test_skl2onnx_carries_its_classes(out, tmp_path):
    x = X.to_numpy().astype("f4")
    model = MLPClassifier((4,), solver="lbfgs", random_state=0).fit(x, np.where(x[:, 0] > 3, "tall", "short"))
    (path := tmp_path / "model.onnx").write_bytes(to_onnx(model, x[:1]).SerializeToString())
    xlnn.convert(path, out)
    assert predictions(out, x.astype(float))["predict_output"][:40, 0].tolist() == model.predict(x).tolist()


def test_names_can_be_given(out, tmp_path):
    xlnn.convert(EXPORTED / "torch_logits.onnx", raw := tmp_path / "raw.xlsx")
    inputs, outputs = (Results(raw, None).blocks[name].shape[1] for name in ("predict_input", "predict_output"))
    row, names = [np.linspace(-1, 1, inputs)], list("abcdefghij")
    logits = predictions(raw, row)["predict_output"][0].astype(float)
    xlnn.convert(EXPORTED / "torch_logits.onnx", out, columns=names[:inputs], classes=",".join(names[:outputs]))
    live = predictions(out, row)
    assert live["predict_output"][0, 0] == names[logits.argmax()]
    close(live["typed_Output"][0].astype(float), np.exp(logits) / np.exp(logits).sum())
    with pytest.raises(xlnn.XlnnError, match=f"needs {inputs} different column names"):
        xlnn.convert(EXPORTED / "torch_logits.onnx", out, columns=["one"], force=True)
    with pytest.raises(xlnn.XlnnError, match="already exists"):
        xlnn.convert(EXPORTED / "torch_logits.onnx", out)


def converted(name, out, **options):
    """Rows to type, and onnxruntime's outputs for them."""
    path = LAYERS / f"{name}.onnx"
    xlnn.convert(path, out, **options)
    tokens = 11 * name.startswith(("tagger", "text"))
    rows, outputs = run_onnxruntime(path, MODELS[name.rpartition("_")[0]][0], tokens)
    return rows, outputs.reshape(len(rows), -1)


@pytest.mark.parametrize(("name", "width"), [("lenet_dynamo", 28), ("channels_last_tensorflow", 12)])
def test_an_image_is_typed_with_its_channels_one_under_another(out, engine, name, width):
    rows, expected = converted(name, out)
    live = Results(edit(out, predict_image=rows[0].reshape(-1, width)), engine)
    close(live.blocks["predict_output"][0].astype(float), expected[0], 1e-5)


def test_a_forecaster_is_typed_position_by_position(out, engine):
    rows, expected = converted("forecaster_dynamo", out, columns="load,heat")
    book = openpyxl.load_workbook(out)
    assert [cell(book, "predict_input", -1, at).value for at in range(3)] == ["t1 load", "t1 heat", "t2 load"]
    close(predictions(out, rows, engine)["predict_output"][: len(rows)].astype(float), expected, 1e-5)


@pytest.mark.parametrize("name", ["causal_dynamo", "loops_tensorflow", "tagger_dynamo", "blocks_opset9"])
def test_other_layers_give_their_raw_outputs(name, out):
    rows, expected = converted(name, out)
    close(predictions(out, rows)["predict_output"][: len(rows)].astype(float), expected, 1e-5)
    assert xlnn.check(out).wrong == []


def test_a_class_for_each_position(out):
    rows, logits = converted("tagger_dynamo", out, classes="noun,verb,other")
    expected = np.array(["noun", "verb", "other"])[logits.reshape(len(rows), -1, 3).argmax(axis=2)]
    assert predictions(out, rows)["predict_output"][: len(rows)].tolist() == expected.tolist()


def test_a_sequence_takes_a_name_for_each_feature_or_each_column(out):
    converted("causal_dynamo", out, columns=(names := [f"n{number}" for number in range(16)]))
    assert cell(openpyxl.load_workbook(out), "predict_input", -1, 15).value == names[15]
    with pytest.raises(xlnn.XlnnError, match="needs 2 different column names, one for each feature"):
        converted("causal_dynamo", out, columns="a,b,c", force=True)

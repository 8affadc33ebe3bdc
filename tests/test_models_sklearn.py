"""Fitted scikit-learn models, read directly and through skl2onnx."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, Normalizer, RobustScaler, StandardScaler
from test_models import forward, probabilities, refusal

from xlnn.models import load

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

X = np.random.default_rng(0).normal([5, -2, 0.5], [3, 0.5, 1], (30, 3))
Y = np.column_stack([X[:, 0] * X[:, 1], 100 + 20 * X[:, 2]])
ROWS = np.arange(len(X))
FRAME = pd.DataFrame(X, columns=["length", "width", "mass"])
SCALERS = [
    StandardScaler(),
    StandardScaler(with_mean=False),
    StandardScaler(with_std=False),
    StandardScaler(with_mean=False, with_std=False),
    MinMaxScaler(),
    MinMaxScaler((-3, 2)),
    MaxAbsScaler(),
    RobustScaler(),
    RobustScaler(with_centering=False),
    RobustScaler(with_scaling=False),
    RobustScaler(quantile_range=(10, 80), unit_variance=True),
    make_pipeline(RobustScaler(), make_pipeline(MinMaxScaler((1, 2)), StandardScaler())),
]


def mlp(kind=MLPRegressor, **options):
    return kind(**{"hidden_layer_sizes": (3, 3), "activation": "tanh", "max_iter": 3, "random_state": 0} | options)


def assert_exact(actual, expected):
    np.testing.assert_allclose(actual, np.reshape(expected, actual.shape), rtol=0, atol=1e-9)


def through_onnx(estimator, dtype=np.float32, **options):
    """The model as read from skl2onnx's graph, and what onnxruntime makes of that graph."""
    proto = to_onnx(estimator, X[:1].astype(dtype), options=options or None)
    return load(proto), onnxruntime.InferenceSession(proto.SerializeToString()).run(None, {"X": X.astype(dtype)})


@pytest.mark.parametrize("activation", ["identity", "logistic", "tanh", "relu"])
@pytest.mark.parametrize("target", [Y[:, 0], Y], ids=["one", "two"])
def test_regressor(activation, target):
    estimator = mlp(activation=activation).fit(X, target)
    model = load(estimator)
    assert_exact(forward(model, X), estimator.predict(X))
    assert (model.source, model.classes, model.input_names) == ("MLPRegressor", None, None)
    model, (expected,) = through_onnx(estimator)
    np.testing.assert_allclose(forward(model, X).ravel(), expected.ravel(), atol=1e-5)


@pytest.mark.parametrize("scaler", SCALERS, ids=str)
def test_scalers(scaler):
    pipeline = make_pipeline(scaler, mlp()).fit(X, Y)
    model = load(pipeline)
    assert_exact(forward(model, X), pipeline.predict(X))
    assert_exact(model.layers[0].W, pipeline[-1].coefs_[0])
    for dtype in (np.float32, np.float64):
        model, (expected,) = through_onnx(pipeline, dtype)
        np.testing.assert_allclose(forward(model, X).ravel(), expected.ravel(), atol=1e-5)


@pytest.mark.parametrize("scaler", [StandardScaler(), MinMaxScaler(), MaxAbsScaler(), RobustScaler()], ids=str)
def test_constant_columns_and_float32_weights(scaler):
    flat = np.column_stack([X, np.zeros(len(X)), np.full(len(X), 7)])
    pipeline = make_pipeline(scaler, mlp()).fit(flat.astype(np.float32), Y.astype(np.float32))
    model = load(pipeline)
    assert model.layers[0].W.dtype == model.scale.dtype == np.float64
    assert_exact(forward(model, flat + 1), pipeline.predict(flat + 1))


def test_the_mean_and_deviation_are_kept_to_the_last_digit():
    pipeline = make_pipeline(StandardScaler(), mlp()).fit(X + 1e9, Y)
    model = load(pipeline)
    assert model.centre.tolist() == pipeline[0].mean_.tolist()
    assert model.scale.tolist() == pipeline[0].scale_.tolist()


@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        ([3, 7], [3.0, 7.0]),
        ([-1.0, 0.0, 4.0], [-1.0, 0.0, 4.0]),
        ([False, True], ["False", "True"]),
        (["007", "=1+1", "é"], ["007", "=1+1", "é"]),
        ([2**60, 2**60 + 1], [str(2**60), str(2**60 + 1)]),
    ],
)
def test_classifier(labels, classes):
    estimator = mlp(MLPClassifier).fit(X, np.array(labels)[ROWS % len(labels)])
    model = load(estimator)
    assert_exact(probabilities(model, X), estimator.predict_proba(X))
    assert model.classes == classes
    assert [type(label) for label in model.classes] == [type(label) for label in classes]


@pytest.mark.parametrize("labels", [[3, 7], [5, 6, 9], ["no", "yes"], ["a", "b", "é"]], ids=str)
@pytest.mark.parametrize("options", [{}, {"zipmap": False}], ids=str)
def test_classifier_through_onnx(labels, options):
    pipeline = make_pipeline(StandardScaler(), mlp(MLPClassifier)).fit(X, np.array(labels)[ROWS % len(labels)])
    model, (predicted, expected) = through_onnx(pipeline, **options)
    assert model.classes == labels
    np.testing.assert_allclose(model.scale, pipeline[0].scale_, rtol=1e-6)
    np.testing.assert_allclose(
        probabilities(model, X), pd.DataFrame(expected)[labels] if not options else expected, 1e-5
    )
    assert [model.classes[index] for index in probabilities(model, X).argmax(axis=1)] == list(predicted)


@pytest.mark.parametrize("labels", [[3, 7], [5, 6, 9], ["a", "b", "é"]], ids=str)
@pytest.mark.parametrize("options", [{"zipmap": "columns"}, {"zipmap": False, "output_class_labels": True}], ids=str)
def test_other_outputs_of_a_classifier(labels, options):
    estimator = mlp(MLPClassifier).fit(X, np.array(labels)[ROWS % len(labels)])
    model = load(to_onnx(estimator, X, options=options))
    assert model.classes == labels
    assert_exact(probabilities(model, X), estimator.predict_proba(X))


def test_multilabel_gives_its_probabilities():
    estimator = mlp(MLPClassifier).fit(X, np.greater(X, [5, -2, 0.5]).astype(int))
    for model in (load(estimator), load(to_onnx(estimator, X, options={"zipmap": False}))):
        assert model.classes is None
        assert_exact(forward(model, X), estimator.predict_proba(X))


def test_passthrough_steps():
    pipeline = make_pipeline("passthrough", StandardScaler(), None, mlp()).fit(FRAME, Y)
    model = load(pipeline)
    assert_exact(forward(model, X), pipeline.predict(FRAME))
    assert model.input_names == list(FRAME)


@pytest.mark.parametrize("first", [StandardScaler(), ColumnTransformer([("all", MinMaxScaler(), [0, 1, 2])])], ids=str)
def test_column_names_carry_over_through_onnx(first):
    pipeline = make_pipeline(first, mlp()).fit(FRAME, Y)
    model = load(to_onnx(pipeline, FRAME[:1].astype("float32")))
    assert model.input_names == ["length", "width", "mass"]
    np.testing.assert_allclose(forward(model, FRAME), pipeline.predict(FRAME), atol=1e-5)


def test_search_and_target_scaling():
    inner = make_pipeline(MinMaxScaler(), mlp())
    regressor = TransformedTargetRegressor(inner, transformer=make_pipeline(StandardScaler(), MinMaxScaler()))
    grid = {"transformedtargetregressor__regressor__mlpregressor__alpha": [0.1, 1]}
    search = GridSearchCV(make_pipeline(RobustScaler(), regressor), grid, cv=2).fit(FRAME, Y)
    model = load(search)
    assert_exact(forward(model, X), search.predict(FRAME))
    assert_exact(model.output_centre, Y.min(axis=0))
    assert model.input_names == list(FRAME)


class Doubled(MLPRegressor):
    def predict(self, X):
        return 2 * super().predict(X)


class Renamed(StandardScaler):
    pass


def test_a_subclass_that_computes_the_same_is_read():
    pipeline = make_pipeline(Renamed(), mlp()).fit(X, Y)
    assert_exact(forward(load(pipeline), X), pipeline.predict(X))


@pytest.mark.parametrize(
    ("estimator", "cause"),
    [
        (make_pipeline(MinMaxScaler(clip=True), mlp()), "MinMaxScaler with clip=True"),
        (make_pipeline(PCA(), mlp()), "the step PCA"),
        (make_pipeline(Normalizer(), mlp()), "the step Normalizer"),
        (make_pipeline(ColumnTransformer([("s", StandardScaler(), [0])]), mlp()), "the step ColumnTransformer"),
        (make_pipeline(StandardScaler(), Ridge()), "Ridge is not supported"),
        (make_pipeline(StandardScaler(), "passthrough"), "StandardScaler is not supported as the final step"),
        (mlp(Doubled), "Doubled has its own predict()"),
        (mlp(loss="poisson"), "loss='poisson'"),
        (TransformedTargetRegressor(mlp(), func=np.log, inverse_func=np.exp), "func="),
        (GridSearchCV(mlp(), {"alpha": [1]}, cv=2, refit=False), "refit=False"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refused_by_name(estimator, cause):
    assert cause in refusal(estimator.fit(X, Y[:, 1]))


def test_unfitted_and_broken_models():
    assert "MLPRegressor is not fitted" in refusal(mlp())
    assert "GridSearchCV is not fitted" in refusal(GridSearchCV(mlp(), {}))
    assert "1 class(es)" in refusal(mlp(MLPClassifier).fit(X, ROWS * 0))
    fitted = mlp().fit(X, Y)
    assert "StandardScaler is not fitted" in refusal(make_pipeline(StandardScaler(), fitted))
    assert "has 2 columns and the network 3" in refusal(make_pipeline(StandardScaler().fit(Y), fitted))
    fitted.coefs_[1][0, 0] = np.nan
    assert "layer 2 holds NaN" in refusal(fitted)

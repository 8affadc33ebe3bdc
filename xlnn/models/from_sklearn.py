"""Reads a fitted scikit-learn MLP, with the scalers and wrappers around it."""

from collections.abc import Iterator
from inspect import getattr_static
from typing import Any

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection._search import BaseSearchCV
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from xlnn.errors import XlnnError
from xlnn.models.chain import Chain
from xlnn.models.fitted import Model
from xlnn.models.labels import as_labels

ACTIVATIONS = {"identity": "linear", "logistic": "sigmoid", "tanh": "tanh", "relu": "relu", "softmax": "softmax"}
SCALERS = (StandardScaler, MinMaxScaler, MaxAbsScaler, RobustScaler)
PREDICTING_METHODS = ("predict", "predict_proba", "_predict", "_forward_pass_fast", "transform", "inverse_transform")


def read(estimator: object) -> Model:
    *scalers, last = list(_steps(estimator)) or [estimator]
    target_scalers: list[Any] = []
    while _is_standard(last, TransformedTargetRegressor):
        target_scalers += _target_scalers(last)
        *scalers, last = *scalers, *_steps(last.regressor_)
    if not _is_standard(last, MLPClassifier, MLPRegressor):
        raise XlnnError(f"{_name(last)} is not supported as the final step. Use MLPClassifier or MLPRegressor.")

    chain = _add_layers(last, _scaling_chain(scalers, len(_fitted(last, "coefs_")[0])))
    targets = _scaling_chain(target_scalers, chain.width)
    chain = chain.multiply(targets.scale).add(targets.centre)
    names = next((step.feature_names_in_ for step in (*scalers, last) if hasattr(step, "feature_names_in_")), None)
    multilabel = last.out_activation_ == "logistic" and chain.width > 1
    classes = as_labels(last.classes_) if isinstance(last, MLPClassifier) and not multilabel else None
    return chain.to_model(_name(last), None if names is None else [str(name) for name in names], classes)


def _steps(estimator: Any) -> Iterator[Any]:
    """What a row passes through, in order, with pipelines and searches opened up."""
    if _is_standard(estimator, Pipeline):
        for _, step in estimator.steps:
            yield from _steps(step)
    elif _is_standard(estimator, BaseSearchCV):
        if not estimator.refit:
            raise XlnnError(f"{_name(estimator)} with refit=False keeps no model. Fit it with refit=True.")
        yield from _steps(_fitted(estimator, "best_estimator_"))
    elif estimator not in (None, "passthrough"):
        yield estimator


def _target_scalers(regressor: Any) -> list[Any]:
    transformer = _fitted(regressor, "transformer_")
    if regressor.func is not None:
        raise XlnnError("TransformedTargetRegressor with func= is not supported. Give it a scaler as transformer=.")
    return [] if regressor.transformer is None else list(_steps(transformer))


def _scaling_chain(scalers: list[Any], width: int) -> Chain:
    chain = Chain.start(width)
    for scaler in scalers:
        name = _name(scaler)
        if not _is_standard(scaler, *SCALERS):
            known = ", ".join(kind.__name__ for kind in SCALERS)
            raise XlnnError(f"the step {name} is not supported. Apply it to the data first, and keep only {known}.")
        if getattr(scaler, "clip", False):
            raise XlnnError(f"{name} with clip=True is not supported. Set clip=False.")
        if (columns := _fitted(scaler, "n_features_in_")) != width:
            raise XlnnError(f"{name} has {columns} columns and the network {width}. Fit them on the same data.")
        chain = _apply_scaler(scaler, chain)
    return chain


def _apply_scaler(scaler: Any, chain: Chain) -> Chain:
    if isinstance(scaler, MinMaxScaler):
        return chain.multiply(scaler.scale_).add(scaler.min_)
    # The settings decide, not the attributes: with_mean=False still records a mean.
    if getattr(scaler, "with_mean", False):
        chain = chain.add(-scaler.mean_)
    if getattr(scaler, "with_centering", False):
        chain = chain.add(-scaler.center_)
    if getattr(scaler, "with_std", True) and getattr(scaler, "with_scaling", True):
        chain = chain.divide(scaler.scale_)
    return chain


def _add_layers(mlp: Any, chain: Chain) -> Chain:
    activations = [mlp.activation] * (len(mlp.coefs_) - 1) + [mlp.out_activation_]
    for W, b, activation in zip(mlp.coefs_, mlp.intercepts_, activations, strict=True):
        if activation not in ACTIVATIONS:
            cause = "loss='poisson'" if activation == "exp" else f"the activation {activation!r}"
            raise XlnnError(f"{_name(mlp)} with {cause} is not supported. Fit it with the default instead.")
        chain = chain.dense(np.asarray(W), np.asarray(b)).activate(ACTIVATIONS[activation])
    return chain


def _is_standard(estimator: object, *kinds: type) -> bool:
    """Like isinstance, but refuses a subclass that overrides how it predicts, since that may compute anything."""
    kind = next((kind for kind in kinds if isinstance(estimator, kind)), None)
    if kind is None:
        return False
    for method in PREDICTING_METHODS:
        if getattr_static(estimator, method, None) is not getattr_static(kind, method, None):
            raise XlnnError(f"{_name(estimator)} has its own {method}(), which xlnn cannot read. Use {kind.__name__}.")
    return True


def _fitted(estimator: object, attribute: str) -> Any:
    if not hasattr(estimator, attribute):
        raise XlnnError(f"{_name(estimator)} is not fitted. Call fit() first.")
    return getattr(estimator, attribute)


def _name(estimator: object) -> str:
    return type(estimator).__name__

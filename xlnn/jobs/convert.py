"""`xlnn convert`: a fitted model as a workbook that predicts."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from xlnn import models, reference
from xlnn.errors import XlnnError
from xlnn.files import PathLike, as_path, new_output, readable
from xlnn.jobs.build import Built, save
from xlnn.language import Words
from xlnn.models.fitted import Model
from xlnn.nn.layer import Layer
from xlnn.nn.layers.dense import Dense
from xlnn.nn.network import Network
from xlnn.nn.shapes import FLAT, IMAGE, SampleShape, channels
from xlnn.nn.stages import map_layers
from xlnn.project.options import listed, parse_options
from xlnn.project.resolve import resolve
from xlnn.project.schema import Cell, ColumnSpec, DataSpec, Spec

AGREEMENT = 1e-4  # of the largest output


def convert(
    model: Any,
    path: PathLike,
    *,
    columns: Iterable[str] | None = None,
    classes: Iterable[str | float] | None = None,
    lang: str | None = None,
    title: str | None = None,
    force: bool = False,
) -> Built:
    """`model` is a fitted scikit-learn model or an ONNX file. `columns` and `classes` replace its own names."""
    if isinstance(model, str | os.PathLike):
        model = as_path(model, "The model")
    out = new_output(path, (".xlsx",), [model] if isinstance(model, Path) else [], force)
    options = parse_options({"lang": lang, "title": title})
    fitted, words = models.load(model), Words(options.lang or "en")
    spec, outputs = _spec(fitted, _input_names(fitted, columns), words), fitted.output_shape[-1]
    if labels := _names(classes, "class names", max(outputs, 2)) or fitted.classes:
        if fitted.output_centre.any() or (fitted.output_scale != 1).any():
            raise XlnnError("This model's outputs are scaled values, not classes. Leave out the class names.")
        if len(fitted.output_shape) == IMAGE:
            raise XlnnError("This model's output is an image, not a class. Leave out the class names.")
        spec.layers = _with_probabilities(spec.layers, outputs)
        spec.data.targets = [ColumnSpec(name=words("predict.class"), categories=labels, scale=1.0)]
    if fitted.examples:
        network_of(fitted)
    heading = options.title or words("predict.title", model=readable(fitted.source))[:200]
    return save(resolve(replace(spec, title=heading, lang=options.lang)), out)


def network_of(fitted: Model) -> Network:
    """Refuses one whose answers are not the original model's, where examples of those are known."""
    network = resolve(_spec(fitted, _input_names(fitted, None), Words("en"))).network
    if fitted.examples:
        inputs, expected = fitted.examples
        with np.errstate(all="ignore"):
            outputs = reference.forward(network, network.start | {"X": (inputs - fitted.centre) / fitted.scale})
            gap = abs(outputs.reshape(expected.shape) * fitted.output_scale + fitted.output_centre - expected).max()
        if gap > AGREEMENT * max(abs(expected).max(), 1):
            raise XlnnError(
                f"Cannot convert {fitted.source}: on random inputs, the layers that xlnn read differ from the model "
                f"itself by {gap:.2g}. Try another exporter or opset."
            )
    return network


def _spec(fitted: Model, input_names: list[str], words: Words) -> Spec:
    """With the model's raw outputs as its targets."""
    count = channels(fitted.output_shape)
    names = [words("predict.output") + f" {i + 1}" * (count > 1) for i in range(count)]
    names = _place_names(fitted.output_shape, names) if len(fitted.output_shape) > FLAT else names
    data = DataSpec(
        inputs=_numeric(input_names, fitted.centre.tolist(), fitted.scale.tolist()),
        targets=_numeric(names, fitted.output_centre.tolist(), fitted.output_scale.tolist()),
        shape=list(fitted.input_shape) if len(fitted.input_shape) > FLAT else None,
    )
    return Spec(data=data, layers=map_layers(fitted.layers, _with_bias_stated))


def _with_bias_stated(layer: Any) -> Layer:
    return replace(layer, bias="none" if layer.b is None else "trained") if hasattr(layer, "bias") else layer


def _input_names(fitted: Model, columns: Iterable[str] | None) -> list[str]:
    """A sequence or an image takes a name for each channel, or one for each of the workbook's columns."""
    shape, count = fitted.input_shape, len(fitted.centre)
    given = None if columns is None else listed(columns) if isinstance(columns, str) else list(columns)
    if len(shape) == FLAT:
        letter = "t" if fitted.layers[0].takes_tokens else "x"
        return _names(given, "column names", count) or fitted.input_names or [f"{letter}{i + 1}" for i in range(count)]
    if given is not None and len(given) == count:
        return _names(given, "column names", count)
    own = _names(
        given, f"column names, one for each {'channel' if len(shape) == IMAGE else 'feature'}", channels(shape)
    )
    return _place_names(shape, own or [f"x{i + 1}" if channels(shape) > 1 else "" for i in range(channels(shape))])


def _place_names(shape: SampleShape, channel_names: list[str]) -> list[str]:
    """Such as "t2 x1" in a sequence, and "x1 r2 c3" in an image."""
    if len(shape) == IMAGE:
        return [f"{channel_names[i]} r{row + 1} c{column + 1}".strip() for i, row, column in np.ndindex(shape)]
    return [f"t{position + 1} {channel_names[i]}".strip() for position, i in np.ndindex(shape)]


def _names(given: Iterable[Any] | None, what: str, count: int) -> list[Any]:
    if given is None:
        return []
    items = (
        listed(given) if isinstance(given, str) else [getattr(item, "item", lambda item=item: item)() for item in given]
    )
    names: list[Cell] = [float(item) if type(item) in (int, float) and "class" in what else str(item) for item in items]
    if len(names) != count or len(set(names)) != count or "" in names:
        raise XlnnError(f"The model needs {count} different {what}, but {len(set(names))} were given.")
    return names


def _numeric(names: list[str], centres: list[float], scales: list[float]) -> list[ColumnSpec]:
    return [
        ColumnSpec(name=n, centre=centre, scale=scale) for n, centre, scale in zip(names, centres, scales, strict=True)
    ]


def _with_probabilities(layers: list[Any], units: int) -> list[Any]:
    """Logits become probabilities, which name the same class."""
    *earlier, output = layers
    activation = "softmax" if units > 1 else "sigmoid"
    if output.output_activation in ("linear", "log_softmax"):
        if isinstance(output, Dense):
            return [*earlier, replace(output, activation=activation)]
        return [*layers, Dense(W=np.eye(units), bias="none", activation=activation)]
    if units == 1 and output.activation != "sigmoid":
        raise XlnnError(
            f"One {output.activation} output does not choose between two classes. Leave out the class names."
        )
    return layers

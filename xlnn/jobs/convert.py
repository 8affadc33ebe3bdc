"""`xlnn convert`: a fitted model as a workbook that predicts."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from xlnn import models
from xlnn.errors import XlnnError
from xlnn.files import PathLike, as_path, new_output, readable
from xlnn.jobs.build import Built, save
from xlnn.language import Words
from xlnn.nn.layers.dense import Dense
from xlnn.project.options import listed, parse_options
from xlnn.project.resolve import resolve
from xlnn.project.schema import Cell, ColumnSpec, DataSpec, Spec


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
    inputs, outputs = len(fitted.centre), fitted.layers[-1].W.shape[1]
    layers = [replace(layer, bias="none" if layer.b is None else "trained") for layer in fitted.layers]

    names = _names(columns, "column names", inputs) or fitted.input_names or [f"x{i + 1}" for i in range(inputs)]
    data = DataSpec(inputs=_numeric(names, fitted.centre.tolist(), fitted.scale.tolist()))
    if labels := _names(classes, "class names", max(outputs, 2)) or fitted.classes:
        if fitted.output_centre.any() or (fitted.output_scale != 1).any():
            raise XlnnError("This model's outputs are scaled values, not classes. Leave out the class names.")
        layers[-1] = _with_probabilities(layers[-1], outputs)
        data.targets = [ColumnSpec(name=words("predict.class"), categories=labels, scale=1.0)]
    else:
        names = [words("predict.output") + f" {i + 1}" * (outputs > 1) for i in range(outputs)]
        data.targets = _numeric(names, fitted.output_centre.tolist(), fitted.output_scale.tolist())
    heading = options.title or words("predict.title", model=readable(fitted.source))[:200]
    return save(resolve(Spec(title=heading, lang=options.lang, data=data, layers=layers)), out)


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


def _with_probabilities(output: Dense, units: int) -> Dense:
    """Logits become probabilities, which name the same class."""
    if output.activation in ("linear", "log_softmax"):
        return replace(output, activation="softmax" if units > 1 else "sigmoid")
    if units == 1 and output.activation != "sigmoid":
        raise XlnnError(
            f"One {output.activation} output does not choose between two classes. Leave out the class names."
        )
    return output

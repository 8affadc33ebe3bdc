"""Reads a network from an ONNX graph.

The nodes are followed in order, with no data. Each result is a constant, or says which values of the network so far
lie where (tensors.py). A node that is not understood is an error, since skipping it would change the predictions.
"""

from dataclasses import replace
from math import prod
from pathlib import Path
from typing import Any

import onnx

from xlnn.errors import XlnnError
from xlnn.models.chain import check_size
from xlnn.models.fitted import Model
from xlnn.models.from_onnx import loading
from xlnn.models.from_onnx.examples import examples
from xlnn.models.from_onnx.inputs import batch_axes, declared_inputs, input_signal, open_size
from xlnn.models.from_onnx.layout import MIXES_SAMPLES, Refold
from xlnn.models.from_onnx.outputs import read_outputs
from xlnn.models.from_onnx.tensors import Value
from xlnn.models.from_onnx.walk import STANDARD_DOMAINS, Walk, check_operators


def read(model: Any) -> Model:
    """Reads the path of an ONNX file, or an onnx.ModelProto."""
    source, folder = "ONNX model", None
    if isinstance(model, Path):
        source, folder, model = model.name, model.parent, loading.parse(model)
    opset = next((entry.version for entry in model.opset_import if entry.domain in STANDARD_DOMAINS), 0)
    if not model.graph.output or not model.opset_import:
        raise XlnnError(loading.NOT_ONNX)
    graph = loading.with_functions_inlined(model).graph
    check_operators(graph)
    check_size(sum(prod(tensor.dims) for tensor in graph.initializer))
    weights: dict[str, Value] = {tensor.name: loading.to_array(tensor, folder) for tensor in graph.initializer}
    inputs = declared_inputs(graph)

    # A file with fixed sizes does not say which axis counts the samples. A wrong guess fails where they get mixed.
    failures: list[tuple[int, bool, XlnnError]] = []
    for axis in batch_axes(inputs):
        walk = Walk(opset, folder)
        try:
            try:
                return _read_as(graph, walk, weights, inputs, axis, None, source)
            except Refold as fold:
                walk = Walk(opset, folder)
                return _read_as(graph, walk, weights, inputs, axis, fold, source)
        except XlnnError as error:
            failures.append((walk.nodes_read, MIXES_SAMPLES not in str(error), error))
    _, has_other_cause, furthest = max(failures, key=lambda failure: failure[:2])
    name, sizes = next(iter(inputs.items()), ("", []))
    raise open_size(name) if sizes[1:2] == [0] and not has_other_cause else furthest


def _read_as(
    graph: onnx.GraphProto,
    walk: Walk,
    weights: dict[str, Value],
    inputs: dict[str, list[int]],
    batch_axis: int | None,
    fold: Refold | None,
    source: str,
) -> Model:
    if fold and len(inputs) > 1:
        raise XlnnError("it makes a sequence or an image of several inputs. Export a model with one.")
    signals = {name: input_signal(name, sizes, batch_axis, fold) for name, sizes in inputs.items()}
    values = weights | signals
    outputs = walk.through(graph, values)
    ending = read_outputs({info.name: value for info, value in zip(graph.output, outputs, strict=True)})
    chain, names = ending.step.folded().simplified(), ending.step.source.names
    input_names = list(map(str, names)) if len(names) == len(chain.centre) > 1 else None
    model = chain.to_model(source, input_names, ending.classes)
    return replace(model, examples=examples(graph, walk, signals, values, ending, model))

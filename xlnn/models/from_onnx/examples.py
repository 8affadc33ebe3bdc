"""Runs the graph itself on random inputs, with onnx's own evaluator, for the converted network to be held against."""

import warnings
from collections import ChainMap
from collections.abc import Mapping, MutableMapping
from itertools import count
from math import erfc
from typing import Any

import numpy as np
import onnx
from onnx import helper
from onnx.reference import ReferenceEvaluator
from onnx.reference.ops.op_rnn import RNN_14

from xlnn.models.fitted import Examples, Model
from xlnn.models.from_onnx import loading
from xlnn.models.from_onnx.outputs import Ending
from xlnn.models.from_onnx.tensors import Signal, Value
from xlnn.models.from_onnx.walk import Walk

MOST_CELLS = 2_000_000  # in all the layers' results: the evaluator takes a pool's windows one by one
Arrays = MutableMapping[str, Any]


def examples(
    graph: onnx.GraphProto,
    walk: Walk,
    inputs: Mapping[str, Signal],
    values: Mapping[str, Value],
    end: Ending,
    model: Model,
) -> Examples | None:
    """None if the evaluator cannot run the graph."""
    source, random = end.step.source, np.random.default_rng(0)
    wanted = next((name for name, value in values.items() if _is_same(value, end.signal)), None)
    if (
        wanted is None
        or source.samples * sum(step.width for step in end.step.path if step.kind == "layer") > MOST_CELLS
    ):
        return None
    size = source.samples, len(model.centre)
    rows = random.normal(size=size) * model.scale + model.centre
    if model.layers[0].takes_tokens:
        rows = random.integers(model.layers[0].tokens, size=size).astype(float)
    given: Arrays = {tensor.name: values[tensor.name] for tensor in graph.initializer}
    types = {info.name: helper.tensor_dtype_to_np_dtype(info.type.tensor_type.elem_type) for info in graph.input}
    start = 0
    for name in source.names:
        columns = rows[:, start : (start := start + inputs[name].step.width)]
        if np.dtype(types[name]).kind != "f":
            columns[:] = columns.round().clip(np.iinfo(types[name]).min, np.iinfo(types[name]).max)
        given[name] = columns.astype(types[name]).ravel()[inputs[name].cells]
        columns[:] = columns.astype(types[name])
    try:
        with warnings.catch_warnings(action="ignore"):
            _Evaluator(walk, values).run(graph, given, wanted)
        outputs = np.empty(source.samples * end.step.width)
        outputs[end.cells] = given[wanted].reshape(end.cells.shape)
    except Exception:  # what it raises for an operator or a setting that it lacks is of no fixed kind
        return None
    return Examples(rows, outputs.reshape(source.samples, -1))


class RNN(RNN_14):
    """The evaluator's own has only tanh."""

    op_domain = ""

    def choose_act(self, name: str, alpha: Any, beta: Any) -> Any:
        return {"relu": lambda x: x.clip(0), "sigmoid": lambda x: 1 / (1 + np.exp(-x))}.get(name.lower(), np.tanh)


class _Evaluator:
    """Node by node, so that the few where onnx.reference departs from the specification can be worked out here."""

    def __init__(self, walk: Walk, values: Mapping[str, Value]) -> None:
        self.constants = {name for name, value in values.items() if isinstance(value, np.ndarray)}
        self.opset, self.folder = walk.opset, walk.folder
        self._evaluators: dict[bytes, ReferenceEvaluator] = {}

    def run(self, graph: onnx.GraphProto, values: Arrays, until: str | None = None) -> None:
        for node in graph.node:
            if until in values:
                return
            inputs = [values[name] if name else None for name in node.input]
            if node.output[0] not in self.constants:  # in float64, rounding cannot hide a small difference
                inputs = [each.astype(float) if each is not None and each.dtype == "f4" else each for each in inputs]
            values.update(zip(node.output, map(np.asarray, self._results(node, inputs, values)), strict=False))

    def _results(self, node: onnx.NodeProto, inputs: list[Any], values: Arrays) -> list[Any]:
        keys = {attribute.name: helper.get_attribute_value(attribute) for attribute in node.attribute}
        match node.op_type:
            case "If":
                return self._within(keys["then_branch" if inputs[0] else "else_branch"], values)
            case "Loop":
                return self._loop(keys["body"], values, *inputs)
            case "Erfc":
                return [np.vectorize(erfc)(inputs[0])]
            case "BatchNormalization":  # before opset 14, the evaluator trains it
                return self._evaluated("BatchNormalization", inputs, {"epsilon": keys.get("epsilon", 1e-5)}, 1, 15)
            case "MaxPool" if keys.get("auto_pad") == b"SAME_LOWER":  # the evaluator pads it as SAME_UPPER
                backwards = np.flip(inputs[0], axes := tuple(range(2, inputs[0].ndim)))
                (pooled,) = self._evaluated("MaxPool", [backwards], keys | {"auto_pad": "SAME_UPPER"}, 1, self.opset)
                return [np.flip(pooled, axes)]
            case "MaxPool" if any(keys.get("pads", [])):  # the evaluator mixes up the sides
                margins = [(0, 0), (0, 0), *np.reshape(keys.pop("pads"), (2, -1)).T]
                inputs = [np.pad(inputs[0], margins, constant_values=-np.inf)]
            case "Softmax" | "LogSoftmax" if self.opset < 13:
                rows = inputs[0].reshape(*inputs[0].shape[: keys.get("axis", 1)], -1)
                return [self._evaluated(node.op_type, [rows], {"axis": -1}, 1, 13)[0].reshape(inputs[0].shape)]
        return self._evaluated(node.op_type, inputs, keys, len(node.output), self.opset, node.domain)

    def _evaluated(
        self, operator: str, inputs: list[Any], keys: dict[str, Any], outputs: int, opset: int, domain: str = ""
    ) -> list[Any]:
        names = ["" if value is None else f"x{number}" for number, value in enumerate(inputs)]
        node = helper.make_node(operator, names, [f"y{number}" for number in range(outputs)], domain=domain, **keys)
        if (key := node.SerializeToString()) not in self._evaluators:
            ends = [[helper.make_empty_tensor_value_info(n) for n in side if n] for side in (names, node.output)]
            graph = helper.make_graph([node], "node", ends[0], ends[1])
            self._evaluators[key] = ReferenceEvaluator(graph, {"": opset, "ai.onnx.ml": 2}, new_ops=[RNN])
        return list(self._evaluators[key].run(None, dict(zip(names, inputs, strict=True))))

    def _within(self, graph: onnx.GraphProto, outer: Arrays, *inputs: Any) -> list[Any]:
        own = {tensor.name: loading.to_array(tensor, self.folder) for tensor in graph.initializer}
        values = ChainMap(own | dict(zip((info.name for info in graph.input), inputs, strict=True)), outer)
        self.run(graph, values)
        return [values[info.name] for info in graph.output]

    def _loop(self, body: onnx.GraphProto, values: Arrays, most: Any, test: Any, *start: Any) -> list[Any]:
        carried, goes_on, rounds = list(start), np.array(True) if test is None else test, []
        for number in count():
            if (most is not None and number >= most) or (test is not None and not goes_on):
                break
            goes_on, *results = self._within(body, values, np.array(number), goes_on, *carried)
            carried = results[: len(carried)]
            rounds.append(results[len(carried) :])
        return [*carried, *(np.stack(parts) for parts in zip(*rounds, strict=True))]


def _is_same(value: Value, signal: Signal) -> bool:
    return isinstance(value, Signal) and value.step is signal.step and value.cells is signal.cells

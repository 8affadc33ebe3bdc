"""Follows a graph's nodes in order, with no data, and those of the graphs within a Loop or an If."""

from collections import ChainMap
from collections.abc import Iterator, Mapping, MutableMapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from xlnn import limits
from xlnn.errors import XlnnError
from xlnn.models.chain import check_size
from xlnn.models.from_onnx import loading, moves, terms
from xlnn.models.from_onnx.operators import OPERATORS
from xlnn.models.from_onnx.tensors import SEE_THE_LIST, Node, Unsupported, Value

MAX_NODES = 50_000  # a recurrent layer that is written out has some 60 for each position
STANDARD_DOMAINS = ("", "ai.onnx")
CONTROL: dict[str, dict[str, Any]] = {"Loop": {"body": None}, "If": {"then_branch": None, "else_branch": None}}
Values = MutableMapping[str, Value]


def every_graph(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for attribute in (attribute for proto in graph.node for attribute in proto.attribute):
        if attribute.HasField("g"):
            yield from every_graph(attribute.g)


def check_operators(graph: onnx.GraphProto) -> None:
    """Names all the unsupported operators at once, so that the user does not meet them one by one."""
    nodes = [proto for each in every_graph(graph) for proto in each.node]
    _check_count(len(nodes))
    if not all(proto.output for proto in nodes):
        raise XlnnError(loading.NOT_ONNX)
    if unknown := [name for name in dict.fromkeys(map(_operator, nodes)) if name not in OPERATORS | CONTROL]:
        raise XlnnError(f"it uses {', '.join(unknown)}, which xlnn does not support. {SEE_THE_LIST}")


def look_up(name: str, values: Mapping[str, Value]) -> Value:
    if name not in values:
        raise XlnnError(f"it uses {name!r}, which has no values in the file. Export the model again, with its weights.")
    return values[name]


class Walk:
    def __init__(self, opset: int, folder: Path | None) -> None:
        self.opset, self.folder = opset, folder
        self.nodes_read = self._constants_size = 0

    def through(self, graph: onnx.GraphProto, values: Values) -> list[Value]:
        """Adds each node's results to `values`, and returns the graph's outputs."""
        for proto in graph.node:
            self.nodes_read += 1
            _check_count(self.nodes_read)
            node, results = self._run(proto, values)
            for number, name in enumerate(proto.output):
                refusal = node.refusal(f"hands on its output {number + 1}, which a workbook does not have")
                values[name] = results[number] if number < len(results) else Unsupported(np.zeros(0), refusal)
            for result in (result for result in results if isinstance(result, np.ndarray) and result.flags.owndata):
                self._constants_size += result.size
                check_size(self._constants_size // 4)  # a loop may work the same ones out again and again
        return [look_up(info.name, values) for info in graph.output]

    def _run(self, proto: onnx.NodeProto, values: Values) -> tuple[Node, list[Value]]:
        operator = _operator(proto)
        defaults = CONTROL[operator] if operator in CONTROL else OPERATORS[operator][1]
        inputs = [look_up(name, values) if name else None for name in proto.input]
        node = Node(proto.op_type, proto.name or proto.output[0], inputs, defaults, self.opset, len(proto.output))
        if unknown := [attribute.name for attribute in proto.attribute if attribute.name not in defaults]:
            raise node.refusal(f"has the attribute {unknown[0]!r}, which is not supported", "Use opset 7 or later.")
        try:
            node = replace(node, attributes=defaults | {each.name: self._attribute(each) for each in proto.attribute})
            if operator == "If":
                return node, self._within(node.attributes["then_branch" if node.constant(0) else "else_branch"], values)
            result = self._loop(node, values) if operator == "Loop" else OPERATORS[operator][0](node)
            return node, result if isinstance(result, list) else [result]
        except (ValueError, TypeError, LookupError, ArithmeticError, AttributeError):
            raise node.refusal("has inputs or attributes that do not fit it", "Export the model again.") from None

    def _attribute(self, attribute: onnx.AttributeProto) -> Any:
        value = onnx.helper.get_attribute_value(attribute)
        return loading.to_array(value, self.folder) if isinstance(value, onnx.TensorProto) else value

    def _within(self, graph: onnx.GraphProto, outer: Values, *inputs: Value) -> list[Value]:
        own: Values = {tensor.name: loading.to_array(tensor, self.folder) for tensor in graph.initializer}
        own.update(zip((info.name for info in graph.input), inputs, strict=True))
        return self.through(graph, ChainMap(own, outer))

    def _loop(self, node: Node, values: Values) -> list[Value]:
        """Goes round as often as the model would, as if each time had been written out."""
        body, most = node.attributes["body"], node.constant(0).item() if node.has(0) else np.inf
        goes_on: Value = node.constant(1) if node.has(1) else np.array(True)
        carried = [moves.identity(replace(node, inputs=[value])) for value in node.inputs[2:]]
        for number, value in enumerate(carried):
            is_numbers = isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.ndim > 1
            if is_numbers and not _is_handed_on(body, number):
                carried[number] = terms.unfolded_constant(node, np.asarray(value))
        rounds: list[list[Value]] = []
        while len(rounds) < most and (not node.has(1) or replace(node, inputs=[goes_on]).constant(0)):
            limits.require(len(rounds) + 1, limits.POSITIONS, "time steps or more", "Use shorter sequences.")
            goes_on, *results = self._within(body, values, np.array(len(rounds)), goes_on, *carried)
            carried = results[: len(carried)]
            rounds.append(results[len(carried) :])
        return [*carried, *(_stacked(node, list(parts)) for parts in zip(*rounds, strict=True))]


def _stacked(node: Node, parts: list[Value]) -> Value:
    slices: list[Any] = [moves.moved(replace(node, inputs=[part]), lambda array: array[None]) for part in parts]
    return moves.concat(replace(node, inputs=slices, attributes={"axis": 0}))


def _is_handed_on(body: onnx.GraphProto, number: int) -> bool:
    """Whether a loop leaves this of its variables unchanged, as it does its weights."""
    copied = {proto.output[0]: proto.input[0] for proto in reversed(body.node) if proto.op_type == "Identity"}
    name = body.output[1 + number].name
    for copy, original in copied.items():
        name = original if name == copy else name
    return bool(name == body.input[2 + number].name)


def _operator(proto: onnx.NodeProto) -> str:
    return str(proto.op_type) if proto.domain in STANDARD_DOMAINS else f"{proto.domain}.{proto.op_type}"


def _check_count(nodes: int) -> None:
    if nodes > MAX_NODES:
        raise XlnnError(f"it has more than {MAX_NODES:,} nodes, too many for a workbook. Use a smaller network.")

"""Reads a graph's inputs as one row of a table, and its outputs as the results of one network."""

from math import prod

import onnx

from xlnn.errors import XlnnError
from xlnn.models.chain import Chain
from xlnn.models.fitted import Model
from xlnn.models.from_onnx.shapes import FLOATS, INTEGERS
from xlnn.models.from_onnx.tensors import ONLY_DENSE, Readout, Signal, Value
from xlnn.models.labels import as_labels

# Stands for "any number of rows": a prime, so that no fixed shape fits it by chance.
ANY_ROWS = 1_000_003
JOINING = ("Cast", "Concat", "FeatureVectorizer")


def read_inputs(graph: onnx.GraphProto) -> dict[str, Signal]:
    stored = {tensor.name for tensor in graph.initializer}  # older exporters list the weights as inputs too
    inputs = [info for info in graph.input if info.name not in stored]
    joined = {name for node in graph.node if node.op_type in JOINING for name in node.input}
    if unjoined := [info.name for info in inputs[1:] if info.name not in joined]:
        raise XlnnError(
            f"the input {unjoined[0]!r} has no values in the file, and only one table of inputs is supported. "
            "If it comes from a Keras Normalization layer, use Rescaling in its place."
        )
    return {info.name: _signal(info) for info in inputs}


def read_outputs(outputs: dict[str, Value], source: str) -> Model:
    # A constant output, such as skl2onnx's list of classes, predicts nothing.
    results = {name: value for name, value in outputs.items() if isinstance(value, Signal | Readout)}
    if not results:
        raise XlnnError(f"none of its outputs depends on its input. {ONLY_DENSE}")
    signals = {name: value.signal if isinstance(value, Readout) else value for name, value in results.items()}
    first, signal = next(iter(signals.items()))
    for name, other in signals.items():
        if other.inputs != signal.inputs or not other.chain.same_as(signal.chain):
            raise XlnnError(f"its outputs {first!r} and {name!r} come from different branches. Export only one.")

    readouts = {value.kind: value for value in results.values() if isinstance(value, Readout)}
    has_numbers = any(isinstance(value, Signal) for value in results.values())
    if "softplus_guard" in readouts or ("flags" in readouts and not has_numbers):
        raise XlnnError("it ends in a comparison (Greater or Binarizer). Export the model without that step.")
    if readouts.keys() == {"one_class"} and not has_numbers:
        raise XlnnError("it ends in a Slice of its outputs. Export the model without that step.")
    named = (readouts[kind].classes for kind in ("label", "probability_map", "index") if kind in readouts)
    classes = next(named, as_labels((0, 1)) if "probability_pair" in readouts else None)
    one_input_per_column = len(signal.inputs) == len(signal.chain.centre) > 1
    input_names = list(map(str, signal.inputs)) if one_input_per_column else None
    return signal.chain.simplified().to_model(source, input_names, classes)


def _signal(info: onnx.ValueInfoProto) -> Signal:
    tensor = info.type.tensor_type
    if tensor.elem_type not in FLOATS + INTEGERS:
        kind = {number: name for name, number in onnx.TensorProto.DataType.items()}.get(tensor.elem_type, "unknown")
        raise XlnnError(f"the input {info.name!r} is of type {kind}. Export the model with float32 or float64 inputs.")
    sizes = [max(dimension.dim_value, 0) for dimension in tensor.shape.dim]
    if not sizes or not all(sizes[1:]):
        raise XlnnError(f"the input {info.name!r} has no fixed number of columns. Export it with a fixed width.")
    width = sizes[0] if len(sizes) == 1 and sizes[0] else prod(sizes[1:])  # the shape [4] is one row, not four
    return Signal(Chain.start(width), (sizes[0] or ANY_ROWS, *sizes[1:]), (info.name,))

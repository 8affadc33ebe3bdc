"""Every supported operator, with every attribute that it may have and that attribute's default."""

from collections.abc import Callable
from typing import Any

from xlnn.models.from_onnx import arithmetic, classes, constants, shapes
from xlnn.models.from_onnx.tensors import Node, Value

OPERATORS: dict[str, tuple[Callable[[Node], Value], dict[str, Any]]] = {
    "MatMul": (arithmetic.dense, {}),
    "Gemm": (arithmetic.dense, {"alpha": 1.0, "beta": 1.0, "transA": 0, "transB": 0}),
    "Add": (arithmetic.elementwise, {}),
    "Sub": (arithmetic.elementwise, {}),
    "Mul": (arithmetic.elementwise, {}),
    "Div": (arithmetic.elementwise, {}),
    "ai.onnx.ml.Scaler": (arithmetic.scaler, {"offset": 0.0, "scale": 1.0}),
    "BatchNormalization": (arithmetic.batch_normalization, {"epsilon": 1e-5, "momentum": 0.9, "training_mode": 0}),
    "Dropout": (arithmetic.dropout, {"ratio": 0.5, "seed": None}),
    "Relu": (arithmetic.activation, {}),
    "Sigmoid": (arithmetic.activation, {}),
    "Tanh": (arithmetic.activation, {}),
    "Softplus": (arithmetic.activation, {}),
    "LeakyRelu": (arithmetic.leaky_relu, {"alpha": 0.01}),
    "Softmax": (arithmetic.softmax, {"axis": None}),
    "LogSoftmax": (arithmetic.softmax, {"axis": None}),
    "Greater": (arithmetic.greater, {}),
    "Where": (arithmetic.where, {}),
    "Identity": (shapes.identity, {}),
    "Cast": (shapes.cast, {"to": None, "saturate": 1, "round_mode": None}),  # the last two concern 8-bit floats
    "Shape": (shapes.shape_of, {"start": 0, "end": None}),
    "Reshape": (shapes.reshape, {"allowzero": 0}),
    "Flatten": (shapes.reshape, {"axis": 1}),
    "Squeeze": (shapes.reshape, {"axes": None}),
    "Unsqueeze": (shapes.reshape, {"axes": None}),
    "ai.onnx.ml.FeatureVectorizer": (shapes.join_inputs, {"inputdimensions": None}),
    "Concat": (classes.concat, {"axis": None}),
    "ArgMax": (classes.arg_max, {"axis": 0, "keepdims": 1, "select_last_index": 0}),
    "ai.onnx.ml.ArrayFeatureExtractor": (classes.array_feature_extractor, {}),
    "ai.onnx.ml.ZipMap": (classes.zip_map, {"classlabels_strings": None, "classlabels_int64s": None}),
    "ai.onnx.ml.Binarizer": (classes.binarizer, {"threshold": 0.0}),
    "ai.onnx.ml.LabelEncoder": (
        classes.label_encoder,
        dict.fromkeys(f"{role}_{kind}" for role in ("keys", "values") for kind in ("int64s", "strings", "floats"))
        | dict.fromkeys(("default_int64", "default_string", "default_float")),
    ),
    "Constant": (constants.fold, dict.fromkeys(("value", "value_float", "value_floats", "value_int", "value_ints"))),
    "Gather": (constants.fold, {"axis": 0}),
    "Slice": (classes.slice_class, {}),
    "Transpose": (constants.fold, {"perm": None}),
    "Sqrt": (constants.fold, {}),
    "Reciprocal": (constants.fold, {}),
}

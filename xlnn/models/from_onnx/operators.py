"""Every supported operator, with every attribute that it may have and that attribute's default."""

from collections.abc import Callable
from typing import Any

from xlnn.models.from_onnx import arithmetic, classes, constants, elementwise, moves, recurrent, reductions, windows
from xlnn.models.from_onnx.tensors import Node, Value

_WINDOW = {"auto_pad": b"NOTSET", "dilations": None, "kernel_shape": None, "pads": None, "strides": None}
_RECURRENT = {"direction": b"forward", "layout": 0} | dict.fromkeys(
    ("activations", "activation_alpha", "activation_beta", "clip", "hidden_size")
)
_EIGHT_BIT = {"saturate": 1, "round_mode": None}  # these concern casts to 8-bit floats

OPERATORS: dict[str, tuple[Callable[[Node], Value | list[Value]], dict[str, Any]]] = {
    "MatMul": (arithmetic.dense, {}),
    "Gemm": (arithmetic.dense, {"alpha": 1.0, "beta": 1.0, "transA": 0, "transB": 0}),
    "ai.onnx.ml.Scaler": (arithmetic.scaler, {"offset": 0.0, "scale": 1.0}),
    "BatchNormalization": (
        arithmetic.batch_normalization,
        {"epsilon": 1e-5, "momentum": 0.9, "training_mode": 0, "spatial": 1},
    ),
    "LayerNormalization": (arithmetic.layer_normalization, {"axis": -1, "epsilon": 1e-5, "stash_type": 1}),
    "Dropout": (arithmetic.dropout, {"ratio": 0.5, "seed": None}),
    "Softmax": (arithmetic.softmax, {"axis": None}),
    "LogSoftmax": (arithmetic.softmax, {"axis": None}),
    "Conv": (windows.convolution, _WINDOW | {"group": 1}),
    "MaxPool": (windows.pool, _WINDOW | {"ceil_mode": 0, "storage_order": 0}),
    "AveragePool": (windows.pool, _WINDOW | {"ceil_mode": 0, "count_include_pad": 0}),
    **dict.fromkeys(
        reductions.REDUCTIONS, (reductions.reduction, {"axes": None, "keepdims": 1, "noop_with_empty_axes": 0})
    ),
    "RNN": (recurrent.recurrent, _RECURRENT),
    "LSTM": (recurrent.recurrent, _RECURRENT | {"input_forget": 0}),
    "GRU": (recurrent.recurrent, _RECURRENT | {"linear_before_reset": 0}),
    **dict.fromkeys(elementwise.FUNCTIONS, (elementwise.function, {})),
    **dict.fromkeys(("Relu", "Sigmoid", "Tanh", "Softplus"), (elementwise.activation, {})),
    "LeakyRelu": (elementwise.activation, {"alpha": 0.01}),
    "Elu": (elementwise.activation, {"alpha": 1.0}),
    "Swish": (elementwise.activation, {"alpha": 1.0}),
    "Gelu": (elementwise.activation, {"approximate": b"none"}),
    "Clip": (elementwise.clip, {"min": float("-inf"), "max": float("inf")}),
    "Mod": (elementwise.modulo, {"fmod": 0}),
    "Where": (elementwise.where, {}),
    "Cast": (elementwise.cast, _EIGHT_BIT | {"to": None}),
    "CastLike": (elementwise.cast_like, _EIGHT_BIT),
    "Identity": (moves.identity, {}),
    "Transpose": (moves.transpose, {"perm": None}),
    "Reshape": (moves.reshape, {"allowzero": 0}),
    "Flatten": (moves.reshape, {"axis": 1}),
    "Squeeze": (moves.reshape, {"axes": None}),
    "Unsqueeze": (moves.reshape, {"axes": None}),
    "Expand": (moves.expand, {}),
    "Tile": (moves.expand, {}),
    "Gather": (moves.gather, {"axis": 0}),
    "Slice": (moves.slice_, {"starts": None, "ends": None, "axes": None}),
    "Split": (moves.split, {"axis": 0, "split": None, "num_outputs": None}),
    "Pad": (moves.pad, {"mode": b"constant", "pads": None, "value": 0.0}),
    "Concat": (moves.concat, {"axis": None}),
    "ai.onnx.ml.FeatureVectorizer": (moves.join_inputs, {"inputdimensions": None}),
    "ArgMax": (classes.arg_max, {"axis": 0, "keepdims": 1, "select_last_index": 0}),
    "ai.onnx.ml.ArrayFeatureExtractor": (classes.array_feature_extractor, {}),
    "ai.onnx.ml.ZipMap": (classes.zip_map, {"classlabels_strings": None, "classlabels_int64s": None}),
    "ai.onnx.ml.Binarizer": (classes.binarizer, {"threshold": 0.0}),
    "ai.onnx.ml.LabelEncoder": (
        classes.label_encoder,
        dict.fromkeys(f"{role}_{kind}" for role in ("keys", "values") for kind in ("int64s", "strings", "floats"))
        | dict.fromkeys(("default_int64", "default_string", "default_float")),
    ),
    "Constant": (
        constants.constant,
        dict.fromkeys(("value", "value_float", "value_floats", "value_int", "value_ints")),
    ),
    "ConstantOfShape": (constants.constant_of_shape, {"value": None}),
    "Shape": (constants.shape, {"start": 0, "end": None}),
    "Size": (constants.size, {}),
    "Range": (constants.range_, {}),
    "NonZero": (constants.non_zero, {}),
}

"""Gets a model and its tensors off the disk, checking each size before reading."""

from math import prod
from pathlib import Path

import onnx
from google.protobuf.message import DecodeError  # type: ignore[import-untyped, unused-ignore]
from onnx import inliner, numpy_helper

from xlnn.columns import Array
from xlnn.errors import XlnnError
from xlnn.models.chain import check_size

MAX_BYTES = 100_000_000
NOT_ONNX = "it is not an ONNX file, or it is damaged. Export the model to ONNX again."


def parse(path: Path) -> onnx.ModelProto:
    try:
        if not path.is_file():
            raise XlnnError("there is no such file. Give the path of an .onnx file.")
        _check_file_size(path)
        return onnx.load_model_from_string(path.read_bytes())
    except OSError as error:
        raise XlnnError(f"the file cannot be read ({error.strerror}). Check its path and permissions.") from None
    except DecodeError:
        raise XlnnError(NOT_ONNX) from None


def with_functions_inlined(model: onnx.ModelProto) -> onnx.ModelProto:
    try:
        return inliner.inline_local_functions(model) if model.functions else model
    except (onnx.checker.ValidationError, RuntimeError, ValueError):
        raise XlnnError(NOT_ONNX) from None


def to_array(tensor: onnx.TensorProto, folder: Path | None) -> Array:
    check_size(prod(tensor.dims))
    try:
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            _check_external(tensor, folder)
        return numpy_helper.to_array(tensor, str(folder or ""))  # onnx refuses a location outside the folder
    except (onnx.checker.ValidationError, OSError, RuntimeError, ValueError, TypeError, KeyError) as error:
        raise XlnnError(f"the tensor {tensor.name!r} cannot be read ({error}). Export the model again.") from None


def _check_external(tensor: onnx.TensorProto, folder: Path | None) -> None:
    location = {entry.key: entry.value for entry in tensor.external_data}["location"]
    if folder is None:
        raise XlnnError(f"its weights are in {location!r} and were not loaded. Give the path of the .onnx file.")
    if not (folder / location).is_file():
        raise XlnnError(f"its weights are in {location!r}, which is missing. Put that file beside the .onnx file.")
    _check_file_size(folder / location)


def _check_file_size(path: Path) -> None:
    if path.stat().st_size > MAX_BYTES:
        raise XlnnError(
            f"{path.name} is over {MAX_BYTES // 10**6} MB, too large for a workbook. Use a smaller network."
        )

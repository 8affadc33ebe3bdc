"""Fitted models from other libraries. scikit-learn and onnx are imported only when a model needs them."""

import os
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from xlnn.errors import XlnnError
from xlnn.models.fitted import Model
from xlnn.models.formats import libraries_of, refuse_other_file, refuse_other_object


def load(model: object) -> Model:
    """Read a fitted scikit-learn estimator, the path of an ONNX file, or an onnx.ModelProto."""
    source = Path(model) if isinstance(model, str | os.PathLike) else model
    try:
        with np.errstate(all="ignore"):  # Chain.to_model reports NaN and infinity, and names the layer
            return _read(source)
    except XlnnError as error:
        place = source if isinstance(source, Path) else f"this {type(model).__name__}"
        raise XlnnError(" ".join(f"Cannot convert {place}: {error}".splitlines())) from None


def _read(source: object) -> Model:
    if isinstance(source, Path):
        refuse_other_file(source)
        if find_spec("onnx") is None:
            raise XlnnError('the onnx extra is not installed. In the clone of xlnn, run: pip install ".[onnx]"')
    if isinstance(source, Path) or type(source).__name__ == "ModelProto":
        from xlnn.models import from_onnx

        return from_onnx.read(source)
    if "sklearn" in libraries_of(source):
        from xlnn.models import from_sklearn

        return from_sklearn.read(source)
    refuse_other_object(source)

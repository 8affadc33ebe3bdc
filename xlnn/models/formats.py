"""Says how to convert the models that xlnn does not read. Nothing here is ever unpickled."""

from pathlib import Path
from typing import NoReturn

from xlnn.errors import XlnnError

FROM_PICKLE = (
    "xlnn never loads a pickle, because one can run any code. "
    'If you trust it, load it in Python and call xlnn.convert(model, "out.xlsx").'
)
FROM_TORCH = 'PyTorch models are read as ONNX. Export it with torch.onnx.export(model.eval(), (row,), "model.onnx").'
FROM_KERAS = 'Keras models are read as ONNX. Export it with model.export("model.onnx", format="onnx").'

ADVICE_BY_SUFFIX = {
    **dict.fromkeys((".pkl", ".pickle", ".joblib", ".sav"), FROM_PICKLE),
    **dict.fromkeys((".pt", ".pth", ".pt2", ".ckpt", ".safetensors"), FROM_TORCH),
    **dict.fromkeys((".h5", ".hdf5", ".keras"), FROM_KERAS),
}
ADVICE_BY_LIBRARY = {"keras": FROM_KERAS, "torch": FROM_TORCH}  # a Keras model may be a PyTorch module too


def libraries_of(model: object) -> set[str]:
    """The packages that define the object's class and its bases, found without importing any."""
    return {kind.__module__.partition(".")[0] for kind in type(model).__mro__}


def refuse_other_file(path: Path) -> None:
    for suffix in path.suffixes[-2:]:  # two, for a compressed file such as model.pkl.gz
        if path.suffix.lower() != ".onnx" and suffix.lower() in ADVICE_BY_SUFFIX:
            raise XlnnError(ADVICE_BY_SUFFIX[suffix.lower()])


def refuse_other_object(model: object) -> NoReturn:
    advice = (advice for library, advice in ADVICE_BY_LIBRARY.items() if library in libraries_of(model))
    raise XlnnError(next(advice, "it is not a model. Give a fitted scikit-learn MLP or the path of an ONNX file."))

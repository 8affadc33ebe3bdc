"""A fitted network, whichever library trained it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

from xlnn.columns import Array, Label
from xlnn.nn.shapes import SampleShape


class Examples(NamedTuple):
    """Rows of inputs with the original model's outputs, both in the workbook's order."""

    inputs: Array
    outputs: Array


@dataclass(frozen=True)
class Model:
    """The layers see (x − centre) / scale, and the prediction is output × output_scale + output_centre.

    With `classes`, the prediction is the class of the largest output; a single output is the probability of classes[1].
    """

    layers: list[Any]  # of Layer, with arrays for their parameters
    centre: Array
    scale: Array
    input_names: list[str] | None
    classes: list[Label] | None
    output_centre: Array
    output_scale: Array
    source: str
    input_shape: SampleShape
    output_shape: SampleShape
    examples: Examples | None = None

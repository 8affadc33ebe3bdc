"""A fitted dense network, whichever library trained it."""

from dataclasses import dataclass

from xlnn.columns import Array, Label
from xlnn.nn.layers.dense import Dense


@dataclass(frozen=True)
class Model:
    """The layers see (x − centre) / scale, and the prediction is output × output_scale + output_centre.

    With `classes`, the prediction is the class of the largest output; a single output is the probability of classes[1].
    """

    layers: list[Dense]  # with arrays for W and b
    centre: Array
    scale: Array
    input_names: list[str] | None
    classes: list[Label] | None
    output_centre: Array
    output_scale: Array
    source: str

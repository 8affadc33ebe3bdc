"""A table's columns as the user knows them."""

from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Label = str | float


class Scaling(NamedTuple):
    """Fixed scaling: the network sees (value − centre) / scale, and a missing value counts as `fill`.

    A column of categories has one fill for each category, and is not scaled.
    """

    centre: float = 0.0
    scale: float = 1.0
    fill: tuple[float, ...] = ()


@dataclass(frozen=True)
class Column:
    """Numbers (floats, NaN where missing) or, with `categories`, labels (objects, None where missing)."""

    name: str
    values: Array = field(default_factory=lambda: np.empty(0))
    categories: tuple[Label, ...] | None = None
    scaling: Scaling | None = None  # None: fitted on the training rows, in formulas

    @property
    def width(self) -> int:
        """How many of the network's inputs or outputs the column takes."""
        return len(self.categories) if self.categories else 1


class Note(NamedTuple):
    """A decision about the user's table: a text's key in templates/languages, and what fills its gaps."""

    key: str
    fields: dict[str, str | int]


def with_scaling(columns: list[Column], fill: Array, centre: Array, scale: Array) -> list[Column]:
    """The columns with their scaling fixed. Each row has an entry for each of the network's inputs or outputs."""
    starts = accumulate((column.width for column in columns), initial=0)
    fills, centres, scales = (row[0].tolist() for row in (fill, centre, scale))
    return [
        replace(column, scaling=Scaling(centres[start], scales[start], tuple(fills[start : start + column.width])))
        for column, start in zip(columns, starts, strict=False)
    ]

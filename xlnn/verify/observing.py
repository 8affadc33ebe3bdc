"""Handing the reference's results to a checker, and the workbook's own numbers back."""

import numpy as np

from xlnn.columns import Array
from xlnn.reference.walk import Backward, Observer
from xlnn.verify.checker import CellChecker


def observer(checker: CellChecker, scope: str, suffix: str = "", nan_is_blank: bool = False) -> Observer:
    """For the blocks of one pass. The reference has a batch in its numbers' own order, and a sheet may fold it."""

    def observe(name: str, value: Array, has_kink: bool = False, accepts: Backward | None = None) -> Array:
        key = f"{scope}_{name}{suffix}" if scope else name + suffix
        block = checker.finder.blocks.get(key)
        fold = block.look.batch_fold if block else None

        def unfolded(cells: Array) -> Array:
            return fold.rows(cells).reshape(*cells.shape[:-2], *value.shape[-2:]) if fold else cells

        if accepts and (found := checker.found(key)) is not None:
            value = np.where(accepts(unfolded(found)), unfolded(found), value)
        expected = fold.matrices(value) if fold else value
        return unfolded(checker.compare(key, expected, has_kink=has_kink, nan_is_blank=nan_is_blank))

    return observe

"""Refusing a network that is too large, before any sheet is laid out."""

from math import prod

from xlnn import limits
from xlnn.nn.network import Network
from xlnn.nn.optimizers import OPTIMIZERS
from xlnn.nn.step import cells_for_a_sample
from xlnn.project import Kind


def require_size(network: Network, kind: Kind, batch: int, rows: int) -> None:
    limits.require(network.widths[0], limits.INPUTS, "inputs", "Use fewer.")
    weights, units = sum(prod(parameter.shape) for parameter in network.parameters.values()), sum(network.widths[1:])
    if kind != "steps":
        on_predict = sum(network.widths) if network.is_flat else network.widths[0] + network.widths[-1]
        limits.require(
            on_predict + network.widths[-1], limits.WIDTH, "inputs, units and outputs", "Use narrower layers."
        )
    if kind == "prediction":
        limits.require(weights, limits.MODEL_WEIGHTS, "weights", "Convert a smaller model.")
    if not network.is_flat:
        what, fix = "cells in the forward pass of one sample", "Use smaller inputs, or fewer filters or units."
        limits.require(units, limits.SAMPLE_CELLS, what, fix)  # which is quick to tell, and part of the true count
        limits.require(units := cells_for_a_sample(network), limits.SAMPLE_CELLS, what, fix)
    if kind == "prediction":
        return
    copies = 3 + 2 * len(OPTIMIZERS[network.optimizer].state)
    cells = copies * weights + batch * (network.widths[0] + 4 * units)
    most = limits.STEP_CELLS if network.is_flat else limits.FOLDED_STEP_CELLS
    limits.require(cells, most, "cells in one step", "Use narrower layers or a smaller --batch-size.")
    if network.is_flat:
        limits.require(rows * units, limits.SCORE_CELLS, "rows × units", "Use narrower layers or fewer rows.")
    else:
        limits.require(
            rows * (network.widths[0] + network.width_of("Y")), limits.DATA_CELLS, "cells of data", "Use fewer rows."
        )

"""The loss curve: at which steps it is measured, and on which rows."""

from collections.abc import Iterable, Mapping
from math import ceil

import numpy as np

from xlnn.columns import Array
from xlnn.expr.evaluate import Values
from xlnn.expr.inlining import needing_cells
from xlnn.expr.node import Block, lift
from xlnn.nn.network import Network
from xlnn.nn.scope import Scope
from xlnn.nn.step import loss_at
from xlnn.project import Project

CURVE_INTERVALS = 24  # in the live steps; as many earlier checkpoints are kept
CURVE_ROWS = {"train": 500, "test": 250}  # every checkpoint is a forward pass over these
CURVE_UNITS = 500  # a wider pass takes fewer rows, which keeps the Curve sheet under ten million cells


def curve_pass(scope: Scope, network: Network, given: Mapping[str, Block]) -> tuple[Block, list[Block]]:
    """The loss, and the few other blocks that need cells for it."""
    record, loss = loss_at(scope, network, given)
    at_the_end = {block for block in record.kept if record.stage_of[block].is_output}
    return loss, needing_cells(record.stage_of, at_the_end)


def curve_share(project: Project) -> float:
    """Of the usual number of rows. A saved workbook keeps the share that it was built with."""
    if project.curve_share:
        return project.curve_share
    network = project.network
    one_row = network.start | {"X": np.zeros((1, network.widths[0])), "Y": np.zeros((1, network.widths[-1]))}
    return min(1, CURVE_UNITS / sum(b.size for b in _constant_pass(network, one_row)[1]))


def curve_rows(project: Project) -> dict[str, Array]:
    """The rows that the loss curve is measured on, for each use that has any."""
    share = curve_share(project)
    return {use: evenly_spaced(rows, ceil(share * CURVE_ROWS[use])) for use, rows in project.data.uses.items()}


def curve_losses(project: Project, x: Array, y: Array, states: Iterable[Mapping[str, Array]]) -> list[list[float]]:
    """For each state of the network, the loss of each use."""
    samples = [{"X": x[rows], "Y": y[rows]} for rows in curve_rows(project).values()]
    return [
        [Values()[_constant_pass(project.network, {**state, **rows})[0]].item() for rows in samples] for state in states
    ]


def _constant_pass(network: Network, numbers: Mapping[str, Array]) -> tuple[Block, list[Block]]:
    given = {name: Block(name, lift(numbers[name])) for name in ("X", "Y", *network.parameters)}
    return curve_pass(Scope(), network, given)


def evenly_spaced(items: Array, most: int) -> Array:
    """At most so many of the items, evenly spaced, with the first and the last."""
    return items[np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)]


def checkpoints(steps: int) -> list[int]:
    """Counts of steps from 0, closer together at the start, where the loss moves most."""
    return sorted({round(steps * (i / CURVE_INTERVALS) ** 1.5) for i in range(CURVE_INTERVALS + 1)})

"""The loss curve and the scores: at which steps they are measured, and on which rows."""

from collections.abc import Iterable, Mapping
from math import ceil

import numpy as np

from xlnn.columns import Array
from xlnn.expr.evaluate import Values
from xlnn.expr.inlining import needing_cells
from xlnn.expr.node import Block, lift
from xlnn.language import Words
from xlnn.nn.network import Network
from xlnn.nn.scope import Scope
from xlnn.nn.step import cells_for_a_sample, declare_parameters, loss_at
from xlnn.project import Project

CURVE_INTERVALS = 24  # in the live steps; as many earlier checkpoints are kept
CURVE_ROWS = {"train": 500, "test": 250}  # every checkpoint is a forward pass over these
CURVE_UNITS = 500  # a wider pass takes fewer rows, which keeps the Curve sheet under ten million cells
# A pass over images or sequences takes many more cells, so those have fewer checkpoints, and a budget for their rows.
FOLDED_INTERVALS, FOLDED_CURVE_CELLS, FOLDED_SCORE_CELLS = 12, 300_000, 250_000
FEWEST_SCORED = 30


def curve_pass(scope: Scope, network: Network, given: Mapping[str, Block]) -> tuple[Block, list[Block]]:
    """The loss as the network predicts, and the few other blocks that need cells for it."""
    record, loss = loss_at(scope, network, given, training=False)
    wanted = {block for block in record.kept if record.stage_of[block].is_output or not network.is_flat}
    return loss, needing_cells(record.leading_to(loss), wanted)


def curve_share(project: Project) -> float:
    """Of the usual number of rows. A saved workbook keeps the share that it was built with."""
    if project.curve_share:
        return project.curve_share
    network = project.network
    cells = sum(block.size for block in _constant_pass(network, network.start | network.zero_rows(1))[1])
    if network.is_flat:
        return min(1, CURVE_UNITS / cells)
    rows = FOLDED_CURVE_CELLS / (1 + FOLDED_INTERVALS) / cells
    return min(1, max(rows, project.schedule.batch_size) / sum(CURVE_ROWS.values()))


def curve_rows(project: Project) -> dict[str, Array]:
    """The rows that the loss curve is measured on, for each use that has any."""
    share = curve_share(project)
    return {use: evenly_spaced(rows, ceil(share * CURVE_ROWS[use])) for use, rows in project.data.uses.items()}


def most_scored(project: Project) -> int:
    """How many rows the scores may take. A saved workbook keeps the number that it was built with."""
    if project.scored_rows or project.network.is_flat:
        return project.scored_rows or project.data.count
    return max(FEWEST_SCORED, FOLDED_SCORE_CELLS // cells_for_a_sample(project.network))


def scored_rows(project: Project) -> dict[str, Array]:
    """The rows that the scores are measured on. Where not all fit, up to two thirds are test rows."""
    data, most = project.data, most_scored(project)
    test = min(len(data.test), max(2 * most // 3, most - len(data.train)))
    return {use: evenly_spaced(rows, test if use == "test" else most - test) for use, rows in data.uses.items()}


def sampling(project: Project, words: Words) -> str:
    """Says which rows the scores take, unless that is all of them."""
    counts, data = {use: len(rows) for use, rows in scored_rows(project).items()}, project.data
    if sum(counts.values()) == data.count:
        return ""
    shares = [
        words(f"summary.sampled_{use}", count=f"{counts[use]:,}", all=f"{len(rows):,}")
        for use, rows in data.uses.items()
        if counts[use] < len(rows)
    ]
    return words("summary.sampled", rows=words("summary.and").join(shares))


def curve_losses(project: Project, x: Array, y: Array, states: Iterable[Mapping[str, Array]]) -> list[list[float]]:
    """For each state of the network, the loss of each use."""
    samples = [{"X": x[rows], "Y": y[rows]} for rows in curve_rows(project).values()]
    return [
        [Values()[_constant_pass(project.network, {**state, **rows})[0]].item() for rows in samples] for state in states
    ]


def _constant_pass(network: Network, numbers: Mapping[str, Array]) -> tuple[Block, list[Block]]:
    given = declare_parameters(Scope(), network, lambda name: lift(numbers[name]))
    return curve_pass(Scope(tile="array"), network, given | {name: Block(name, lift(numbers[name])) for name in "XY"})


def evenly_spaced(items: Array, most: int) -> Array:
    """At most so many of the items, evenly spaced, with the first and the last."""
    return items[np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)]


def checkpoints(network: Network, steps: int) -> list[int]:
    """Counts of steps from 0, closer together at the start, where the loss moves most."""
    intervals = CURVE_INTERVALS if network.is_flat else FOLDED_INTERVALS
    return sorted({round(steps * (i / intervals) ** 1.5) for i in range(intervals + 1)})

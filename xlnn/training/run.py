"""A long run of steps: the table that feeds it, the step that repeats, and the losses along the way."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from math import ceil

import numpy as np

from xlnn import limits
from xlnn.columns import Array
from xlnn.errors import XlnnError
from xlnn.expr.evaluate import Values, repeat
from xlnn.expr.node import Block, Constant, Expr, column_of, lift
from xlnn.expr.primitives import equal, index, position_of, same_word, where
from xlnn.language import Words
from xlnn.nn.encoding import Encoding
from xlnn.nn.scope import Scope
from xlnn.nn.step import Source, loss_at, training_step
from xlnn.progress import progress
from xlnn.project import Project, side_by_side
from xlnn.xlsx.extent import Tiers
from xlnn.xlsx.values import MAX_SHEET_AREA

CURVE_INTERVALS = 24  # in the live steps; as many earlier checkpoints are kept
CURVE_ROWS = {"train": 500, "test": 250}  # every checkpoint is a forward pass over these
CURVE_UNITS = 500  # a wider pass takes fewer rows, which keeps the Curve sheet under ten million cells
LAYERS_IN_ONE_FORMULA = 3  # an inline activation repeats its operand, so deeper formulas would double each time
STEPS_AT_ONCE = 1000
LIVE_ROWS = 1_000_000
EXPLODED = 10  # times the first loss


def rows_as_given(project: Project) -> dict[str, Expr]:
    return {"X": lift(side_by_side(project.data.inputs)), "Y": lift(side_by_side(project.data.targets))}


def table_blocks(project: Project) -> dict[str, Block]:
    """All the rows, where X and Y are only a batch of them."""
    return {
        key: Block(f"data_{name}", rows, key, role="given", axes=("{}", f"{key.lower()}_[{{}}]"), public=True)
        for (key, rows), name in zip(rows_as_given(project).items(), ("inputs", "targets"), strict=True)
    }


class EncodedData:
    """The user's rows, and the network's X and Y for all of them."""

    def __init__(self, project: Project, named: Mapping[str, Block] | None = None) -> None:
        """`named` has blocks X and Y, if those already hold the rows."""
        data, words = project.data, Words(project.language)
        self.words = {"train": words("training.train"), "test": words("training.test")}
        uses = np.where(data.is_train, self.words["train"], self.words["test"]).tolist()
        self.use = Block("data_use", column_of(uses), role="constant")
        rows = named or table_blocks(project)
        self.raw_inputs, self.raw_targets = rows["X"], rows["Y"]
        self.row = Block("data_row", lift(data.row_numbers[:, None]), role="constant")
        self.input_cells, self.target_cells = self.raw_inputs.columns(), self.raw_targets.columns()
        self.is_in = {use: same_word(self.use, word) for use, word in self.words.items()}
        self.inputs: Encoding | None = None
        self.targets: Encoding | None = None
        self.x: Expr = self.raw_inputs
        self.y: Expr = self.raw_targets
        self.encoded: list[Block] = []
        if not data.inline:
            self.inputs = Encoding("input", data.inputs, self.input_cells, self.is_in["train"])
            self.targets = Encoding("target", data.targets, self.target_cells, self.is_in["train"])
            self.x = Block("data_X", self.inputs.encode(self.input_cells), role="carried", public=True)
            y = Block("data_Y", self.targets.encode(self.target_cells), role="carried", public=True)
            self.encoded = [self.x, y]
            self.y = y[:, -project.network.widths[-1] :]  # two classes may share one output

    def follow(self, name: str, positions: Array) -> tuple[Block, Block]:
        """The numbers of some rows, and their positions in the table, however it has since been sorted."""
        assert isinstance(self.row.expr, Constant)
        numbers = Block(f"{name}_numbers", lift(self.row.expr.value[positions]), role="constant")
        as_built = lift(positions[:, None] + 1)
        # A search for every row takes time in the square of their count, so each is first looked for where it was.
        found = where(equal(index(self.row, as_built), numbers), as_built, position_of(numbers, self.row))
        return numbers, Block(f"{name}_positions", found, role="carried", tile="cell")


class CompactStep:
    """One compact step, to be repeated."""

    def __init__(self, project: Project, source: Source, prefix: str = "run", number: int = 0) -> None:
        self.project = project
        scope = Scope(prefix, overrides={"tile": "array"})

        def own_number(name: str) -> Expr:
            return lift(number) if name == "step_number" else source(name)

        self.step = training_step(scope, project.network, own_number, one_hot=not project.data.inline)
        self.number = self.step.given.get("step_number") or scope("step_number", lift(number))
        self.kept = [block for block in self.step.computed if block.essential]

    @property
    def cells(self) -> int:
        return 1 + sum(block.size for block in self.kept)

    @property
    def most_steps(self) -> int:
        """That fit on a sheet, and on one that xlnn reads back quickly."""
        band = Tiers(left=2, gap=1)
        for block in self.kept:
            band.add(block.shape)
        return min(LIVE_ROWS, MAX_SHEET_AREA // band.right) // band.height - 10  # less the heading's rows

    def compute(self, kept: list[Block], rounds: range, values: Values, table: EncodedData) -> dict[Block, Array]:
        schedule, train = self.project.schedule, self.project.data.train
        size = schedule.batch_size
        wrapped = np.concatenate([train, train[:size]])

        def batches(rows: Array) -> Callable[[int], Array]:
            return lambda step: rows[(first := (schedule.next_row + step * size) % len(train)) : first + size]

        feeds = {
            self.step.given["X"]: batches(values[table.x][wrapped]),
            self.step.given["Y"]: batches(values[table.y][wrapped]),
            self.number: lambda step: np.array(schedule.steps_done + step + 1.0),
        }
        return repeat(kept, rounds, values, feeds, self.step.updates)


def starting_values(project: Project) -> Source:
    """The first live step's inputs as constants. X and Y are stand-ins of the right shape."""
    batch, widths = project.schedule.batch_size, project.network.widths
    start = project.network.start | {
        "X": np.zeros((batch, widths[0])),
        "Y": np.zeros((batch, widths[-1])),
        "step_number": np.full((1, 1), project.schedule.steps_done + 1.0),
    }
    return lambda name: Constant(start[name])


def curve_rows(project: Project) -> dict[str, Array]:
    """The rows that the loss curve is measured on, for each use that has any."""
    widths = project.network.widths
    units = sum(widths[LAYERS_IN_ONE_FORMULA:-1:LAYERS_IN_ONE_FORMULA]) + widths[-1]  # those that have cells there
    share = min(1, CURVE_UNITS / units)
    return {use: spread(rows, ceil(share * CURVE_ROWS[use])) for use, rows in project.data.uses.items()}


def spread(items: Array, most: int) -> Array:
    """At most so many of the items, evenly spaced, with the first and the last."""
    return items[np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)]


def checkpoints(steps: int) -> list[int]:
    """Counts of steps from 0, closer together at the start, where the loss moves most."""
    return sorted({round(steps * (at / CURVE_INTERVALS) ** 1.5) for at in range(CURVE_INTERVALS + 1)})


def live_steps(project: Project, live_cells: int | None) -> int:
    """How many of the last steps fit the budget."""
    budget = live_cells or limits.DEFAULT_LIVE_CELLS
    limits.require(budget, limits.LIVE_CELLS, "live cells", "Lower --live-cells.")
    run = CompactStep(project, starting_values(project))
    return min(project.schedule.steps, max(1, min(budget // run.cells, run.most_steps)))


def advance(project: Project, steps: int) -> Project:
    """The project after some of its steps have run in NumPy. The weights then depend on the scaling, so it is fixed."""
    table, schedule, network = EncodedData(project), project.schedule, project.network
    run, values = CompactStep(project, starting_values(project)), Values()
    carry = run.step.updates
    state: dict[Block, Array] = {block: values[block] for block in run.step.given.values()}
    encoded = {matrix: values[matrix] for matrix in (table.x, table.y)}
    marks, states = checkpoints(steps), [network.start]
    chunk = max(1, min(STEPS_AT_ONCE, limits.DEFAULT_LIVE_CELLS // run.cells))
    with progress(steps, "step") as bar:
        for first, last in pairwise(marks):
            for start in range(first, last, chunk):
                rounds = range(start, min(start + chunk, last))
                results = run.compute(list(carry.values()), rounds, Values(encoded | dict(state.items())), table)
                require_finite(project, results.values(), schedule.steps_done + start + 1)
                state |= {old: results[new][-1].copy() for old, new in carry.items()}
                bar(len(rounds))
            states.append(network.start | {old.name: state[old] for old in carry})
    data = project.data
    if table.inputs and table.targets:
        data = replace(data, inputs=table.inputs.frozen(values), targets=table.targets.frozen(values))
    return moved_on(replace(project, data=data), steps, states, encoded[table.x], encoded[table.y])


def moved_on(project: Project, steps: int, states: list[dict[str, Array]], x: Array, y: Array) -> Project:
    """The project after some of its steps, given the network's inputs at each of their checkpoints."""
    schedule = project.schedule
    losses = [
        [schedule.steps_done + step, *_losses(project, x, y, state)]
        for step, state in zip(checkpoints(steps)[:-1], states, strict=False)
    ]
    schedule = replace(
        schedule,
        steps=schedule.steps - steps,
        steps_done=schedule.steps_done + steps,
        next_row=(schedule.next_row + steps * schedule.batch_size) % len(project.data.train),
        earlier_losses=spread(np.array([*schedule.earlier_losses, *losses]), CURVE_INTERVALS).tolist(),
    )
    return replace(project, network=replace(project.network, start=states[-1]), schedule=schedule)


def _losses(project: Project, x: Array, y: Array, state: Mapping[str, Array]) -> list[float]:
    name = Scope()
    weights = {key: name(key, lift(state[key])) for key in project.network.parameter_names}
    samples = [{"X": name("X", lift(x[rows])), "Y": name("Y", lift(y[rows]))} for rows in curve_rows(project).values()]
    return [Values()[loss_at(name, project.network, weights | sample)[1]].item() for sample in samples]


def require_finite(project: Project, results: Iterable[Array], first_step: int) -> None:
    """Each result has a leading axis of steps."""
    finite = np.logical_and.reduce([np.isfinite(result).all(axis=(1, 2)) for result in results])
    if not finite.all():
        raise diverged(project, f"the numbers overflow at step {first_step + int(finite.argmin()):,}")


def diverged(project: Project, sign: str) -> XlnnError:
    rate = project.network.start["lr"].item()
    smaller = ", or smaller numbers in X and Y" if project.data.inline else ""
    return XlnnError(f"Training diverges: {sign}. Try a lower learning rate, such as --lr {rate / 10:.3g}{smaller}.")

"""Holding a recalculated workbook against the independent reference, block by block.

Two right engines can part ways at a kink, and a long run magnifies their rounding. So no block is compared with
a run of NumPy from the start: each is judged from the operands that the engine itself had.
"""

from dataclasses import dataclass, field

import numpy as np

from xlnn import reference
from xlnn.columns import Array, Column
from xlnn.expr.evaluate import as_numbers
from xlnn.project import Project
from xlnn.sheets.books.steps_book import step_scope
from xlnn.training.curve import checkpoints, curve_rows, scored_rows
from xlnn.verify.answers import AnswerCheck, Named, numbers_of
from xlnn.verify.checker import LAST_DIGIT, CellChecker
from xlnn.verify.observing import observer


@dataclass(frozen=True)
class History:
    """The training as the workbook has it."""

    states: Named  # each weight and state after 0, 1, 2, … live steps
    x: Array
    y: Array
    scalings: dict[str, Named]

    def state(self, project: Project, steps: int | Array) -> Named:
        return project.network.start | {name: values[steps] for name, values in self.states.items()}


@dataclass
class ReferenceCheck:
    project: Project
    checker: CellChecker
    fitted_on: Array  # the rows that the scaling comes from
    _scalings: dict[str, Named] = field(default_factory=dict)

    @property
    def _answers(self) -> AnswerCheck:
        return AnswerCheck(self.project, self.checker, self._scalings)

    def run(self) -> None:
        with np.errstate(all="ignore"):
            if self.project.kind == "prediction":
                self._prediction()
            elif self.project.kind == "steps":
                self._steps(with_losses=True)
            else:
                self._results(self._bands(with_losses=True))

    def training(self) -> History:
        """Judges only what leads to the final weights."""
        with np.errstate(all="ignore"):
            return (self._steps if self.project.kind == "steps" else self._bands)(with_losses=False)

    def _one_step(self, scope: str, inputs: Named, with_loss: bool = True) -> Named:
        network, compare = self.project.network, observer(self.checker, scope)
        after = reference.step(network, {name: compare(name, value) for name, value in inputs.items()}, compare)
        if with_loss:
            reference.loss(network, after, observer(self.checker, scope, "_new"))
        return after

    def _batch_inputs(self, step: int | Array, x: Array, y: Array) -> Named:
        """The batch and the number of a live step, or of a column of them."""
        batch, number = self.project.batch(step), np.add(step, self.project.schedule.steps_done + 1.0)
        network = self.project.network
        each = [network.noise_at(int(n), batch.shape[-1]) for n in np.ravel(number)] if network.noise else []
        noise = {name: np.reshape([own[name] for own in each], (*batch.shape, -1)) for name in network.noise}
        return {"X": x[batch], "Y": y[batch], "step_number": np.atleast_1d(number)[..., None], **noise}

    def _history(self, states: list[Named]) -> Named:
        return {name: np.array([state[name] for state in states]) for name in self.project.network.updated_names}

    def _finished(self, history: Named, x: Array, y: Array) -> History:
        run = History(history, x, y, self._scalings)
        for name in self.project.network.parameters:
            self.checker.compare(f"{name}_final", run.state(self.project, -1)[name])
        return run

    def _steps(self, with_losses: bool) -> History:
        project = self.project
        x, y, states = numbers_of(project.data.inputs), numbers_of(project.data.targets), [project.network.start]
        for step in range(project.schedule.steps):
            states.append(self._one_step(step_scope(step), states[-1] | self._batch_inputs(step, x, y), with_losses))
        return self._finished(self._history(states), x, y)

    def _bands(self, with_losses: bool) -> History:
        network, data, steps = self.project.network, self.project.data, self.project.schedule.steps
        x, y = self._encoded("input", "data_X", data.inputs), self._encoded("target", "data_Y", data.targets)
        y = y[:, -network.width_of("Y") :]
        self._one_step("", network.start | self._batch_inputs(0, x, y), with_losses)
        history = {}
        for name in network.updated_names:
            if (later := self.checker.found(f"run_{name}_new")) is None:  # the bands cannot be found, only their end
                states = [network.start]
                for step in range(steps):
                    states.append(reference.step(network, states[-1] | self._batch_inputs(step, x, y)))
                return self._finished(self._history(states), x, y)
            history[name] = np.concatenate([self.checker.compare(f"start_{name}", network.start[name])[None], later])
        before = network.start | {name: values[:-1] for name, values in history.items()}
        inputs, compare = self._batch_inputs(np.arange(steps)[:, None], x, y), observer(self.checker, "run")
        reference.step(
            network, before | inputs | {name: compare(name, inputs[name]) for name in network.drawn_names}, compare
        )
        return self._finished(history, x, y)

    def _results(self, run: History) -> None:
        project, schedule, x, y = self.project, self.project.schedule, run.x, run.y
        for use, rows in curve_rows(project).items():
            given = run.state(project, np.array(checkpoints(project.network, schedule.steps))) | {
                "X": x[rows],
                "Y": y[rows],
            }
            reference.loss(
                project.network,
                given | {"weight_decay": np.zeros(1)},
                observer(self.checker, f"curve_{use}"),
                training=False,
            )
        shown = self.checker.read("step_shown").item()
        if shown in range(schedule.steps_done + 1, schedule.last_step + 1):
            step = int(shown) - schedule.steps_done - 1
            self._one_step("shown", run.state(project, step) | self._batch_inputs(step, x, y))
        else:  # the selector names no step, so its sheet holds errors
            self.checker.pass_over_readers("step_shown")
        final = {name: as_numbers(self.checker.read(f"{name}_final")) for name in project.network.parameters}
        uses = scored_rows(project)
        # Images and sequences are scored on a sheet of their own, with the training rows first.
        rows = np.arange(len(x)) if project.network.is_flat else np.concatenate([*uses.values()])
        answers = self._answers.answers("scored", final, x[rows])
        of_all = np.zeros((len(x), answers.shape[1]))
        of_all[rows] = answers
        self._answers.scores(of_all, y, uses)
        self._answers.predict(final)

    def _prediction(self) -> None:
        data = self.project.data
        self._scalings |= {"input": _fixed(data.inputs), "target": _fixed(data.targets)}
        self._answers.predict(self.project.network.start)
        if not (network := self.project.network).draws_images:
            self._answers.answers("", network.start, network.fold("X", 1).rows(as_numbers(self.checker.read("X"))))

    def _encoded(self, side: str, name: str, columns: list[Column]) -> Array:
        values, compare = numbers_of(columns), self.checker.compare
        if self.project.data.inline:
            return values
        slack: Array | float = 0
        if columns[0].scaling:
            rows = _fixed(columns)
        else:
            mean, deviation = np.array([reference.fit_scaling(c) for c in values[self.fitted_on].T]).T[:, None]
            is_category = np.array([bool(column.categories) for column in columns for _ in range(column.width)])
            rows = {
                "fill": mean,
                "centre": np.where(is_category, 0, mean),
                "scale": np.where(is_category, 1, deviation),
            }
            slack = LAST_DIGIT * np.abs(mean)
            if self.checker.found(f"{side}_rough_means") is None:  # format 1, whose STDEVP loses digits in IronCalc
                slack = slack * (1 + 100 * np.abs(mean) / deviation)
        self._scalings[side] = {
            key: compare(f"{side}_{key}", row, slack * (key == "scale")) for key, row in rows.items()
        }
        return compare(name, *self._answers.scaled(side, values))


def _fixed(columns: list[Column]) -> Named:
    scalings = [(column.scaling, i) for column in columns if column.scaling for i in range(column.width)]
    rows = np.array([(scaling.fill[i], scaling.centre, scaling.scale) for scaling, i in scalings]).T[:, None]
    return dict(zip(("fill", "centre", "scale"), rows, strict=True))

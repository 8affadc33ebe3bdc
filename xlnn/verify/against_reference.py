"""Holding a recalculated workbook against the independent reference, block by block.

Two right engines can part ways at a kink, and a long run magnifies their rounding. So no block is compared with
a run of NumPy from the start: each is judged from the operands that the engine itself had.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from xlnn import reference
from xlnn.columns import Array, Column
from xlnn.expr.evaluate import as_numbers, as_text, as_texts
from xlnn.project import Project
from xlnn.reference.walk import Backward, Observer
from xlnn.saved.typed_labels import category_of, is_missing
from xlnn.sheets.books.steps_book import step_scope
from xlnn.training.curve import checkpoints, curve_rows, scored_rows
from xlnn.verify.checker import LAST_DIGIT, CellChecker

Named = dict[str, Array]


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

    def _within(self, scope: str, suffix: str = "") -> Observer:
        blanks = scope == "typed" and self.project.network.is_flat

        def observe(name: str, value: Array, has_kink: bool = False, accepts: Backward | None = None) -> Array:
            key = f"{scope}_{name}{suffix}" if scope else name + suffix
            block = self.checker.finder.blocks.get(key)
            fold = block.look.batch_fold if block else None

            def unfolded(cells: Array) -> Array:
                return fold.rows(cells).reshape(*cells.shape[:-2], *value.shape[-2:]) if fold else cells

            if accepts and (found := self.checker.found(key)) is not None:
                value = np.where(accepts(unfolded(found)), unfolded(found), value)
            expected = fold.matrices(value) if fold else value
            return unfolded(self.checker.compare(key, expected, has_kink=has_kink, nan_is_blank=blanks))

        return observe

    def _one_step(self, scope: str, inputs: Named, with_loss: bool = True) -> Named:
        network, compare = self.project.network, self._within(scope)
        after = reference.step(network, {name: compare(name, value) for name, value in inputs.items()}, compare)
        if with_loss:
            reference.loss(network, after, self._within(scope, "_new"))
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
        x, y, states = _numbers(project.data.inputs), _numbers(project.data.targets), [project.network.start]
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
        inputs, compare = self._batch_inputs(np.arange(steps)[:, None], x, y), self._within("run")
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
                project.network, given | {"weight_decay": np.zeros(1)}, self._within(f"curve_{use}"), training=False
            )
        shown = self.checker.read("step_shown").item()
        if shown in range(schedule.steps_done + 1, schedule.last_step + 1):
            step = int(shown) - schedule.steps_done - 1
            self._one_step("shown", run.state(project, step) | self._batch_inputs(step, x, y))
        else:  # the selector names no step, so its sheet holds errors
            self.checker.pass_over_readers("step_shown")
        final = {name: as_numbers(self.checker.read(f"{name}_final")) for name in project.network.parameters}
        uses = project.data.uses
        if not project.network.is_flat:  # they have a sheet of their own, with the training rows first
            uses = scored_rows(project)
        rows = np.arange(len(x)) if project.network.is_flat else np.concatenate([*uses.values()])
        answers = self._answers("scored", final, x[rows])
        of_all = np.zeros((len(x), answers.shape[1]))
        of_all[rows] = answers
        self._scores(of_all, y, uses)
        self._predict(final)

    def _prediction(self) -> None:
        data = self.project.data
        self._scalings = {"input": _fixed(data.inputs), "target": _fixed(data.targets)}
        self._predict(self.project.network.start)
        if not (network := self.project.network).draws_images:
            self._answers("", network.start, network.fold("X", 1).rows(as_numbers(self.checker.read("X"))))

    def _encoded(self, side: str, name: str, columns: list[Column]) -> Array:
        values, compare = _numbers(columns), self.checker.compare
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
        return compare(name, *self._scaled(side, values))

    def _scaled(self, side: str, values: Array) -> tuple[Array, Array]:
        """The network's numbers, and what the centre's last digit is worth in them."""
        rows = self._scalings[side]
        return reference.scaled(values, **rows), 2 * LAST_DIGIT * np.abs(rows["centre"] / rows["scale"])

    def _answers(self, scope: str, weights: Mapping[str, Array], x: Array) -> Array:
        """Checks a forward pass and its answers. Returns the values, or the classes' numbers."""
        data, compare = self.project.data, self._within(scope)
        outputs = reference.forward(self.project.network, {**weights, "X": x}, compare)
        if not data.classes:
            scaling = {"scale": np.ones(1), "centre": np.zeros(1)} if data.inline else self._scalings["target"]
            return compare("answer", outputs * scaling["scale"] + scaling["centre"])
        # Between outputs that differ only by rounding, the engine's choice stands.
        samples, outputs = len(outputs), outputs.reshape(-1, self.project.network.outputs[-1])
        chosen, expected = self.checker.found(f"{scope}_class" if scope else "class"), reference.class_of(outputs)
        if chosen is not None:
            chosen = chosen.reshape(-1, 1)
            both = np.hstack([1 - outputs, outputs]) if outputs.shape[1] == 1 else outputs
            tied = (np.arange(1, both.shape[1] + 1) == chosen) & (both >= both.max(axis=1, keepdims=True) - 1e-12)
            expected = np.where(tied.any(axis=1, keepdims=True), chosen, expected)
        expected = np.where(np.isnan(outputs).any(axis=1, keepdims=True), np.nan, expected)
        numbers = compare("class", expected.reshape(samples, -1))
        compare("answer", self._labels(numbers))
        return numbers

    def _labels(self, numbers: Array) -> Array:
        classes = self.project.data.classes or ()
        rows = [[classes[int(n) - 1] if 1 <= n <= len(classes) else np.nan for n in row] for row in numbers.tolist()]
        if self.project.data.spells:
            rows = [["".join(map(as_text, row))] for row in rows]
        return np.array(rows, dtype=object)

    def _scores(self, answers: Array, y: Array, uses: Named) -> None:
        data, compare = self.project.data, self.checker.compare
        actual = y + 1 if data.token_targets else _numbers(data.targets)
        if data.classes and not data.token_targets:
            actual = reference.class_of(y.reshape(answers.size, -1)).reshape(answers.shape)
        blur = 2 * LAST_DIGIT * np.abs(actual).max()  # of each error, where the values are large beside their spread
        for use, rows in uses.items():
            if data.classes:
                right = (answers[rows] == actual[rows]).all(axis=1)
                scores = {"correct": (right.sum(), 0), "accuracy": (right.mean(), 0)}
            else:
                scores = {"rmse": (np.sqrt(np.mean((answers[rows] - actual[rows]) ** 2)), blur)}
                if np.ptp(actual[rows], axis=0).any():
                    rsq = reference.r_squared(actual[rows], answers[rows])
                    scores["rsq"] = (rsq, 4 * blur * (2 - rsq) / np.sqrt(actual[rows].var(axis=0).mean()))
            for name, (score, slack) in scores.items():
                compare(f"{name}_{use}", np.full((1, 1), score if np.isfinite(answers).all() else np.nan), slack)
        if data.classes and answers.shape[1] == 1:
            numbers, rows = np.arange(1, len(data.classes) + 1), uses.get("test", uses["train"])
            compare("confusion", (actual[rows] == numbers).T.astype(float) @ (answers[rows] == numbers))

    def _predict(self, weights: Mapping[str, Array]) -> None:
        network, data = self.project.network, self.project.data
        if network.draws_images:
            x, is_ready = self._typed_image()
        else:
            x = self._typed_tokens() if network.input_tokens else self._typed_rows()
            is_ready = ~np.isnan(x.sum(axis=1, keepdims=True))
            # No answer at all is expected in the other rows. Where the workings are arrays, they take zeros there.
            x = np.where(is_ready, x, np.nan) if network.is_flat else self.checker.compare("typed_X", np.nan_to_num(x))
        answers = np.where(is_ready, self._answers("typed", weights, x), np.nan)
        self.checker.compare("predict_output", self._labels(answers) if data.classes else answers, nan_is_blank=True)

    def _typed_image(self) -> tuple[Array, Array]:
        """The network's inputs, and whether there is to be an answer."""
        typed = self.checker.read("predict_image").reshape(1, -1)
        values = as_numbers(np.where(typed == "", 0.0, typed))
        x = values if self.project.data.inline else self._scaled("input", values)[0]
        is_ready = np.isfinite(values).all() and (typed != "").any()
        return self._within("typed")("X", np.where(np.isnan(values), np.nan, x)), np.full((1, 1), is_ready)

    def _typed_tokens(self) -> Array:
        network, typed = self.project.network, self.checker.read("predict_input")
        (length,), alphabet, x = network.inputs, network.alphabet, as_numbers(typed)
        if alphabet:
            texts = [text if " " in alphabet else text.strip(" ") for text in as_texts(typed).ravel()]
            x = np.array([[alphabet.find(c) for c in text] if len(text) == length else [-1] * length for text in texts])
        is_token = np.isin(x, range(network.input_tokens))
        return self.checker.compare("predict_X", np.where(is_token, x, np.nan), nan_is_blank=True)

    def _typed_rows(self) -> Array:
        data, typed = self.project.data, self.checker.read("predict_input")
        parts = [_typed(column, typed[:, i], fills=not data.inline) for i, column in enumerate(data.inputs)]
        values, is_plain, is_filled = (np.hstack(arrays) for arrays in zip(*parts, strict=True))
        x, slack = (values, np.zeros(1)) if data.inline else self._scaled("input", values)
        x = np.where(np.isnan(values) & ~is_filled | (typed == "").all(axis=1, keepdims=True), np.nan, x)
        # Programs differ in what else they take for a label, such as a date, and format 1 takes only plain cells.
        found = self.checker.found("predict_X")
        found = np.full(x.shape, np.nan) if found is None else found
        x = np.where(~is_plain & np.isnan(found + x).any(axis=1, keepdims=True), found, x)
        return self.checker.compare("predict_X", x, slack, nan_is_blank=True)


def _typed(column: Column, cells: Array, fills: bool) -> tuple[Array, Array, Array]:
    """A column of Predict before scaling, which of its cells are plainly what they say, and which are filled in."""
    if column.categories:
        values = reference.one_hot(
            np.array([category_of(c, column.categories) for c in cells], object), column.categories
        )
        is_plain = np.array([type(cell) is not bool and cell in column.categories for cell in cells])
    else:
        values = as_numbers(cells[:, None])
        is_plain = ~np.isnan(values[:, 0])
    is_filled = np.zeros(len(cells), bool)
    if fills and (as_texts(column.values) == "" if column.categories else np.isnan(column.values)).any():
        is_filled = np.array([is_missing(cell, not column.categories) for cell in cells])
    return values, np.tile(is_plain[:, None], column.width), np.tile(is_filled[:, None], column.width)


def _numbers(columns: list[Column]) -> Array:
    return np.hstack(
        [reference.one_hot(c.values, c.categories) if c.categories else c.values[:, None] for c in columns]
    )


def _fixed(columns: list[Column]) -> Named:
    scalings = [(column.scaling, i) for column in columns if column.scaling for i in range(column.width)]
    rows = np.array([(scaling.fill[i], scaling.centre, scaling.scale) for scaling, i in scalings]).T[:, None]
    return dict(zip(("fill", "centre", "scale"), rows, strict=True))

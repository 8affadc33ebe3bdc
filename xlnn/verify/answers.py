"""Holding a workbook's predictions and scores against the reference."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from xlnn import reference
from xlnn.columns import Array, Column
from xlnn.expr.evaluate import as_numbers, as_text, as_texts
from xlnn.project import Project
from xlnn.saved.typed_labels import category_of, is_missing
from xlnn.verify.checker import LAST_DIGIT, CellChecker
from xlnn.verify.observing import observer

Named = dict[str, Array]


@dataclass
class AnswerCheck:
    project: Project
    checker: CellChecker
    scalings: dict[str, Named]  # of "input" and "target", as the workbook has them

    def scaled(self, side: str, values: Array) -> tuple[Array, Array]:
        """The network's numbers, and what the centre's last digit is worth in them."""
        rows = self.scalings[side]
        return reference.scaled(values, **rows), 2 * LAST_DIGIT * np.abs(rows["centre"] / rows["scale"])

    def answers(self, scope: str, weights: Mapping[str, Array], x: Array) -> Array:
        """Checks a forward pass and its answers. Returns the values, or the classes' numbers."""
        data, has_blank_rows = self.project.data, scope == "typed" and self.project.network.is_flat
        compare = observer(self.checker, scope, nan_is_blank=has_blank_rows)
        outputs = reference.forward(self.project.network, {**weights, "X": x}, compare)
        if not data.classes:
            scaling = {"scale": np.ones(1), "centre": np.zeros(1)} if data.inline else self.scalings["target"]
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

    def scores(self, answers: Array, y: Array, uses: Named) -> None:
        data, compare = self.project.data, self.checker.compare
        actual = y + 1 if data.token_targets else numbers_of(data.targets)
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

    def predict(self, weights: Mapping[str, Array]) -> None:
        network, data = self.project.network, self.project.data
        if network.draws_images:
            x, is_ready = self._typed_image()
        else:
            x = self._typed_tokens() if network.input_tokens else self._typed_rows()
            is_ready = ~np.isnan(x.sum(axis=1, keepdims=True))
            # No answer at all is expected in the other rows. Where the workings are arrays, they take zeros there.
            x = np.where(is_ready, x, np.nan) if network.is_flat else self.checker.compare("typed_X", np.nan_to_num(x))
        answers = np.where(is_ready, self.answers("typed", weights, x), np.nan)
        self.checker.compare("predict_output", self._labels(answers) if data.classes else answers, nan_is_blank=True)

    def _typed_image(self) -> tuple[Array, Array]:
        """The network's inputs, and whether there is to be an answer."""
        typed = self.checker.read("predict_image").reshape(1, -1)
        values = as_numbers(np.where(typed == "", 0.0, typed))
        x = values if self.project.data.inline else self.scaled("input", values)[0]
        is_ready = np.isfinite(values).all() and (typed != "").any()
        if "predict_fault" in self.checker.finder.blocks:  # such as a paste that is too large, which gets no answer
            is_ready = is_ready and self.checker.read("predict_fault").item() == ""
        return observer(self.checker, "typed")("X", np.where(np.isnan(values), np.nan, x)), np.full((1, 1), is_ready)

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
        x, slack = (values, np.zeros(1)) if data.inline else self.scaled("input", values)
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


def numbers_of(columns: list[Column]) -> Array:
    return np.hstack(
        [reference.one_hot(c.values, c.categories) if c.categories else c.values[:, None] for c in columns]
    )

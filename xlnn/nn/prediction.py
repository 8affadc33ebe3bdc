"""From encoded rows to an answer in the user's own terms, and how good the answers are."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from xlnn.expr.inlining import needing_cells
from xlnn.expr.look import Look
from xlnn.expr.node import Block, Expr, Stack
from xlnn.expr.primitives import (
    differs,
    equal,
    if_error,
    index,
    joined,
    largest,
    row_sums,
    sqrt,
    square,
    squares,
    total,
    where,
)
from xlnn.nn.encoding import Encoding, class_number
from xlnn.nn.network import Network
from xlnn.nn.record import PassRecord
from xlnn.nn.scope import Scope
from xlnn.nn.shapes import batch_fold, positions
from xlnn.nn.step import forward

UNDEFINED = "–"


@dataclass(frozen=True)
class Predictor:
    network: Network
    weights: Mapping[str, Block]
    inputs: Encoding | None  # None for inline data, which is used as given
    targets: Encoding | None
    classes: Expr | None
    spells: bool = False  # the classes of a sample's positions are joined into one text

    def run(self, scope: Scope, x: Block) -> "Prediction":
        record, _ = forward(scope, self.network, x, self.weights)
        last, unlisted = record.last, replace(scope, public=False)
        rows = batch_fold(record.samples, self.network.outputs, "rows")
        outputs = last.tape.refolded("output_rows", last.k, rows, last.tape.output_fold)
        if self.classes is None:
            answer = self.targets.decode(outputs) if self.targets else outputs
            return Prediction(record, outputs, None, unlisted.add("answer", answer, look=Look("update")))
        number = unlisted.add("class", self.class_numbers(outputs), "argmax(O)", Look(unrounded=True))
        label = self.labels(number)
        return Prediction(record, outputs, number, unlisted.add("answer", label, look=Look("update", unrounded=True)))

    def class_numbers(self, rows: Expr) -> Expr:
        """From rows like the outputs', a column for each position."""
        count, width = positions(self.network.outputs), self.network.outputs[-1]
        numbers = [class_number(rows[:, i * width : (i + 1) * width]) for i in range(count)]
        return Stack(numbers, 1) if count > 1 else class_number(rows)

    def labels(self, numbers: Expr) -> Expr:
        assert self.classes
        if self.spells:
            return joined([index(self.classes, 1, column) for column in numbers.columns()])
        return index(self.classes, 1, numbers)


@dataclass(frozen=True)
class Prediction:
    record: PassRecord
    outputs: Block  # with a row for each sample
    class_number: Block | None
    answer: Block

    @property
    def workings(self) -> list[Block]:
        """The blocks of the forward pass that need cells where space is short."""
        return needing_cells(self.record.leading_to(self.outputs), {*self.record.kept, self.record.last.k})


def class_scores(predicted: Expr, actual: Expr, chosen: Expr, count: Expr, majority: Expr) -> dict[str, Expr]:
    correct = total(all_equal(predicted, actual) * chosen)
    return {
        "correct": correct,
        "accuracy": correct / count,
        "baseline": total(all_equal(actual, majority) * chosen) / count,
    }


def all_equal(first: Expr, second: Expr) -> Expr:
    """For each sample. With a class at each position, only a whole sequence counts."""
    return equal(first, second) if first.shape[1] == 1 else equal(row_sums(1 * differs(first, second)), 0)


def column_means(actual: Expr, chosen: Expr, count: Expr) -> Expr:
    return (1 * chosen).T @ actual / count


def value_scores(
    predicted: Expr, actual: Expr, chosen: Expr, count: Expr, means: Expr, training_means: Expr
) -> dict[str, Expr]:
    """With several outputs, R² pools their errors."""
    errors, spread, guesses = (squares((actual - guess) * chosen) for guess in (predicted, means, training_means))
    cells = count * actual.shape[1] if actual.shape[1] > 1 else count
    rsq = where(largest(square(actual)) / spread < 1e24, 1 - errors / spread, UNDEFINED)
    return {"rsq": rsq, "rmse": sqrt(errors / cells), "baseline": sqrt(guesses / cells)}


def or_undefined(score: Expr) -> Expr:
    return if_error(score, UNDEFINED)

"""From encoded rows to an answer in the user's own terms, and how good the answers are."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from xlnn.expr.inlining import needing_cells
from xlnn.expr.look import Look
from xlnn.expr.node import Block, Expr
from xlnn.expr.primitives import equal, if_error, index, largest, sqrt, square, squares, total, where
from xlnn.nn.encoding import Encoding, class_number
from xlnn.nn.network import Network
from xlnn.nn.scope import Scope
from xlnn.nn.step import forward
from xlnn.nn.tape import PassRecord

UNDEFINED = "–"


@dataclass(frozen=True)
class Predictor:
    network: Network
    weights: Mapping[str, Block]
    inputs: Encoding | None  # None for inline data, which is used as given
    targets: Encoding | None
    classes: Expr | None

    def run(self, scope: Scope, x: Block) -> "Prediction":
        record, _ = forward(scope, self.network, x, self.weights)
        outputs, unlisted = record.last.k, replace(scope, public=False)
        if self.classes is None:
            answer = self.targets.decode(outputs) if self.targets else outputs
            return Prediction(record, None, unlisted.add("answer", answer, look=Look("update")))
        number = unlisted.add("class", class_number(outputs), look=Look(unrounded=True))
        label = unlisted.add("answer", index(self.classes, 1, number), look=Look("update", unrounded=True))
        return Prediction(record, number, label)


@dataclass(frozen=True)
class Prediction:
    record: PassRecord
    class_number: Block | None
    answer: Block

    @property
    def workings(self) -> list[Block]:
        """The blocks of the forward pass that need cells where space is short."""
        return needing_cells(self.record.stage_of, {*self.record.kept, self.record.last.k})


def class_scores(predicted: Expr, actual: Expr, chosen: Expr, count: Expr, majority: Expr) -> dict[str, Expr]:
    correct = total(equal(predicted, actual) * chosen)
    return {
        "correct": correct,
        "accuracy": correct / count,
        "baseline": total(equal(actual, majority) * chosen) / count,
    }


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

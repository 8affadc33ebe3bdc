"""From encoded rows to an answer in the user's own terms, and how good the answers are."""

from collections.abc import Mapping
from dataclasses import dataclass

from xlnn.expr.node import Block, Expr
from xlnn.expr.primitives import equal, if_error, index, largest, sqrt, square, squares, total, where
from xlnn.nn.encoding import Encoding, class_number
from xlnn.nn.layers import Pass, forward
from xlnn.nn.network import Network
from xlnn.nn.scope import Scope

UNDEFINED = "–"


@dataclass(frozen=True)
class Predictor:
    network: Network
    weights: Mapping[str, Block]
    inputs: Encoding | None  # None for inline data, which is used as given
    targets: Encoding | None
    classes: Expr | None

    def run(self, name: Scope, x: Expr) -> "Prediction":
        passes = forward(name, self.network, x, self.weights)
        outputs = passes[-1].k
        if self.classes is None:
            answer = self.targets.decode(outputs) if self.targets else outputs
            return Prediction(passes, None, name("answer", answer, role="update"))
        number = name("class", class_number(outputs))
        answer = name("answer", index(self.classes, 1, number), role="update")
        number.tile = answer.tile = "cell"  # in every layout: MATCH and INDEX cannot fill an array
        return Prediction(passes, number, answer)


@dataclass(frozen=True)
class Prediction:
    passes: list[Pass]
    class_number: Block | None
    answer: Block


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

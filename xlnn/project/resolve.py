"""A network file with its defaults filled in and its missing weights drawn."""

from collections.abc import Iterable
from dataclasses import replace
from math import ceil, prod

import numpy as np

from xlnn import limits
from xlnn.columns import Array
from xlnn.errors import XlnnError, suggest
from xlnn.nn.layer import Defaults, Layer
from xlnn.nn.layers.dense import Dense
from xlnn.nn.losses import LOSSES
from xlnn.nn.matrices import shaped
from xlnn.nn.network import Network
from xlnn.nn.optimizers import OPTIMIZERS, SETTINGS, SHARES
from xlnn.nn.stages import arrange
from xlnn.project import Dataset, Kind, Project, Schedule
from xlnn.project.dataset import dataset
from xlnn.project.schema import Spec, TrainingSpec

INLINE_HIDDEN, INLINE_RATE = 4, 0.1
TABLE_HIDDEN, TABLE_BATCH, TABLE_DECAY = 8, 32, 0.003
TABLE_RATE, TABLE_RATES = 0.01, {"sgd": 0.05, "adagrad": 0.1}
TABLE_STEPS, TABLE_EPOCHS = 400, 8  # whichever is longer


def resolve(spec: Spec, kind: Kind | None = None, keep_decay: bool = False) -> Project:
    """A workbook that is read back says what `kind` it is, and whether it has a cell for the weight decay."""
    training = spec.training
    data = dataset(spec.data, training.seed or 0)
    schedule = _schedule(training, data)
    if kind is None:
        few = data.inline and schedule.steps <= limits.STEP_SHEETS
        kind = "prediction" if not data.count else "steps" if few else "training"
    network = _network(spec, data)
    _require_size(network, kind, schedule.batch_size, data.count)
    start = _parameters(network, training.seed or 0, by_hand=kind == "steps")
    if kind != "prediction":
        _require_trainable(network)
        start |= _settings(training, network, data.inline, keep_decay or kind == "training") | _state(network)
    network = replace(network, start=start)
    return Project(kind, network, data, schedule, spec.title, spec.lang or "en", spec.layout or "page")


def default_layers(inline: bool) -> list[Layer]:
    return [Dense(units=INLINE_HIDDEN if inline else TABLE_HIDDEN), Dense()]


def _one_of(name: str, known: Iterable[str], what: str) -> str:
    if name not in known:
        raise XlnnError(f"Unknown {what} {name!r}. {suggest(name, known)}")
    return name


def _schedule(training: TrainingSpec, data: Dataset) -> Schedule:
    rows = len(data.train)
    if not rows:
        return Schedule(steps=0)
    if training.steps and training.epochs:
        raise XlnnError("Both steps and epochs are given. Keep one.")
    batch = min(rows, training.batch_size or (rows if data.inline else TABLE_BATCH))
    steps = training.steps or (1 if data.inline else max(TABLE_STEPS, ceil(TABLE_EPOCHS * rows / batch)))
    if training.epochs:
        steps = -(-training.epochs * rows // batch)
    limits.require(steps, limits.STEPS, "steps", "Use fewer steps or a larger batch.")
    width = 2 if rows == data.count else 3
    earlier = [entry for entry in training.earlier_losses if len(entry) == width and np.isfinite(entry).all()]
    return Schedule(steps, batch, training.steps_done, training.next_row % rows, earlier)


def _network(spec: Spec, data: Dataset) -> Network:
    training, classifies = spec.training, not data.inline and data.classes is not None
    inputs, outputs = (sum(column.width for column in columns) for columns in (data.inputs, data.targets))
    widths = (2, 1) if classifies and outputs == 2 else (outputs,)  # one output is the probability of the second class
    targets = Defaults(widths, probabilities=classifies or training.loss == "cross_entropy")
    *_, last = stages = arrange(spec.layers or default_layers(data.inline), (inputs,), targets)
    if last.outputs[-1] not in widths:
        fix = "Make them agree." if hasattr(last.layer, "units") else f"Add a dense layer after the {last.layer.type}."
        raise XlnnError(f"The output layer has {last.outputs[-1]} units, but the targets need {outputs}. {fix}")
    usual_loss = "cross_entropy" if classifies and last.activation_name in LOSSES["cross_entropy"].needs else None
    return Network(
        stages,
        loss=_one_of(training.loss or usual_loss or "squared_error", LOSSES, "loss"),
        reduction=training.reduction or ("sum" if data.inline else "mean"),
        optimizer=_one_of(training.optimizer or ("sgd" if data.inline else "adam"), OPTIMIZERS, "optimizer"),
        relu_slope_at_zero=1.0 if training.relu_slope_at_zero is None else training.relu_slope_at_zero,
    )


def _require_size(network: Network, kind: Kind, batch: int, rows: int) -> None:
    limits.require(network.widths[0], limits.INPUTS, "inputs", "Use fewer.")
    weights = sum(prod(parameter.shape) for parameter in network.parameters.values())
    if kind != "steps":
        width = sum(network.widths) + network.widths[-1]
        limits.require(width, limits.WIDTH, "inputs, units and outputs", "Use narrower layers.")
    if kind == "prediction":
        limits.require(weights, limits.MODEL_WEIGHTS, "weights", "Convert a smaller model.")
        return
    copies = 3 + 2 * len(OPTIMIZERS[network.optimizer].state)
    units = sum(network.widths[1:])
    cells = copies * weights + batch * (network.widths[0] + 4 * units)
    limits.require(cells, limits.STEP_CELLS, "cells in one step", "Use narrower layers or a smaller --batch-size.")
    limits.require(rows * units, limits.SCORE_CELLS, "rows × units", "Use narrower layers or fewer rows.")


def _require_trainable(network: Network) -> None:
    last, needs = network.stages[-1], LOSSES[network.loss].needs
    if last.activation_name == "log_softmax":
        raise XlnnError("log_softmax is for converted models only. Train with softmax and cross_entropy.")
    if needs and last.activation_name not in needs:
        fix = "Set its activation, or use --output-activation."
        raise XlnnError(
            f"{network.loss} needs a {' or '.join(needs)} output layer, not {last.activation_name}. "
            + (fix if hasattr(last.layer, "activation") else f"Add a dense layer after the {last.layer.type}.")
        )
    if last.activation_name == "softmax" and last.outputs[-1] == 1:
        raise XlnnError("Softmax over one unit is always 1. Use sigmoid, or give Y a column for each class.")


def _parameters(network: Network, seed: int, by_hand: bool) -> dict[str, Array]:
    """Those that are drawn have two decimals where a reader will follow them by hand."""
    start: dict[str, Array] = {}
    for stage in network.all_stages:
        random = None
        for parameter in stage.parameters:
            if (given := getattr(stage.layer, parameter.key)) is not None:
                layout = (
                    "a row for each input and a column for each unit" if parameter.is_weight else "one for each unit"
                )
                start[parameter.name] = shaped(given, f"{parameter.key} of {stage}", parameter.shape, layout)
            elif callable(parameter.start):
                random = random or np.random.default_rng([seed, int(stage.label)])
                start[parameter.name] = parameter.start(random).round(2 if by_hand else 4)
            else:
                start[parameter.name] = np.full(parameter.shape, parameter.start)
    return start


def _settings(training: TrainingSpec, network: Network, inline: bool, keep_decay: bool) -> dict[str, Array]:
    defaults = {
        "lr": INLINE_RATE if inline else TABLE_RATES.get(network.optimizer, TABLE_RATE),
        "weight_decay": 0.0 if inline else TABLE_DECAY,
        **OPTIMIZERS[network.optimizer].constants,
    }
    given = {key: value for key in SETTINGS if (value := getattr(training, key, None)) is not None}
    for key in given.keys() - defaults.keys():
        raise XlnnError(f"{key} is not a setting of the {network.optimizer} optimizer. Remove it.")
    settings = defaults | given
    if not keep_decay and not settings["weight_decay"]:
        del settings["weight_decay"]  # the formulas are then the textbook's
    return {key: np.full((1, 1), float(value)) for key, value in settings.items()}


def _state(network: Network) -> dict[str, Array]:
    written = {f"{key}_{stage.label}": rows for stage in network.all_stages for key, rows in stage.layer.state.items()}
    letters = {letter for optimizer in OPTIMIZERS.values() for letter in optimizer.state}
    for stage in network.all_stages:  # the state of another optimizer, or of a bias that is now fixed, is passed over
        known = letters | {f"{letter}_{field}" for letter in letters for field in stage.layer.__struct_fields__}
        for key in stage.layer.state.keys() - known:
            raise XlnnError(f"The state of {stage} has the unknown key {key!r}. Remove it.")
    return {
        name: shaped(written[name], name, parameter.shape, f"the shape of {parameter.name}")
        if name in written
        else np.zeros(parameter.shape)
        for name, (_, parameter) in network.states.items()
    }


def require_sensible(project: Project) -> None:
    """Refuses numbers that are surely a slip in a new workbook. In a cell, a reader may try anything."""
    network = project.network
    for key in SETTINGS.keys() & network.start.keys():
        value = network.start[key].item()
        if key in SHARES and not 0 <= value < 1:
            raise XlnnError(f"{key} is {value:g}, but must be from 0 up to, but not, 1.")
        if key == "epsilon" and not 0 < value < np.inf:
            raise XlnnError(f"{key} is {value:g}, but must be a finite number above 0.")
        if not 0 <= value < np.inf:
            raise XlnnError(f"{key} is {value:g}, but must be finite, and not negative.")
    if project.data.inline and network.loss == "cross_entropy":
        for column in project.data.targets:
            for row in np.flatnonzero((column.values < 0) | (column.values > 1)):
                raise XlnnError(
                    f"cross_entropy needs targets from 0 to 1, but row {row + 1} of Y has {column.values[row]:g}. "
                    "Use one-hot rows, or squared_error."
                )
    elif project.data.count and not project.data.classes and network.loss == "cross_entropy":
        raise XlnnError("cross_entropy is for classes, and this target is a number. Add --task classification.")

"""A network file with its defaults filled in and its missing weights drawn."""

from collections.abc import Iterable
from dataclasses import replace
from math import ceil, sqrt

import numpy as np

from xlnn import limits
from xlnn.columns import Array
from xlnn.errors import XlnnError, suggest
from xlnn.nn.activations import ACTIVATIONS
from xlnn.nn.losses import LOSSES
from xlnn.nn.matrices import matrix, shaped
from xlnn.nn.network import Layer, Network
from xlnn.nn.optimizers import OPTIMIZERS, SETTINGS, state_name
from xlnn.project import Dataset, Kind, Project, Schedule
from xlnn.project.dataset import dataset
from xlnn.project.schema import LayerSpec, Spec, TrainingSpec

INLINE_HIDDEN, INLINE_RATE = 4, 0.1
TABLE_HIDDEN, TABLE_BATCH, TABLE_DECAY = 8, 32, 0.003
TABLE_RATE, TABLE_RATES = 0.01, {"sgd": 0.05, "adagrad": 0.1}
TABLE_STEPS, TABLE_EPOCHS = 400, 8  # whichever is longer
RELU_BIAS = 0.1  # not 0, so that narrow layers start alive and sums seldom land on the kink


def resolve(spec: Spec, kind: Kind | None = None, keep_decay: bool = False) -> Project:
    """A workbook that is read back says what `kind` it is, and whether it has a cell for the weight decay."""
    training = spec.training
    data = dataset(spec.data, training.seed or 0)
    schedule = _schedule(training, data)
    if kind is None:
        few = data.inline and schedule.steps <= limits.STEP_SHEETS
        kind = "prediction" if not data.count else "steps" if few else "training"
    written = spec.layers or default_layers(data.inline)
    limits.require(len(written), limits.LAYERS, "layers", "Use fewer.")
    classifies = not data.inline and data.classes is not None
    default_loss = classifies and written[-1].activation in (None, *LOSSES["cross_entropy"].needs)
    loss = _one_of(training.loss or ("cross_entropy" if default_loss else "squared_error"), LOSSES, "loss")
    network = Network(
        layers=_layers(written, data, loss, classifies),
        loss=loss,
        reduction=training.reduction or ("sum" if data.inline else "mean"),
        optimizer=_one_of(training.optimizer or ("sgd" if data.inline else "adam"), OPTIMIZERS, "optimizer"),
        relu_slope_at_zero=1.0 if training.relu_slope_at_zero is None else training.relu_slope_at_zero,
    )
    _require_size(network, kind, schedule.batch_size, data.count)
    start = _parameters(written, network, training.seed or 0, by_hand=kind == "steps")
    if kind != "prediction":
        _require_trainable(network)
        start |= _settings(training, network, data.inline, keep_decay or kind == "training") | _state(
            written, network, start
        )
    network = replace(network, start=start)
    return Project(kind, network, data, schedule, spec.title, spec.lang or "en", spec.layout or "page")


def default_layers(inline: bool) -> list[LayerSpec]:
    return [LayerSpec(units=INLINE_HIDDEN if inline else TABLE_HIDDEN), LayerSpec()]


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


def _layers(written: list[LayerSpec], data: Dataset, loss: str, classifies: bool) -> tuple[Layer, ...]:
    inputs, outputs = (sum(column.width for column in columns) for columns in (data.inputs, data.targets))
    layers = []
    for number, layer in enumerate(written, 1):
        last, units = number == len(written), layer.units
        if layer.W is not None and not units:
            units = matrix(layer.W, f"W of layer {number}", flat_is_row=inputs == 1).shape[1]
        if not units and not last:
            raise XlnnError(f"Layer {number} needs units or W.")
        if last:
            if classifies and outputs == 2 and (units == 1 or (not units and layer.activation == "sigmoid")):
                outputs = 1  # the probability of the second class
            if units and units != outputs:
                raise XlnnError(f"The output layer has {units} units, but the targets need {outputs}. Make them agree.")
            units = outputs
        assert units
        limits.require(units, limits.UNITS, f"units in layer {number}", "Use a narrower layer.")
        probabilities = "softmax" if units > 1 else "sigmoid"
        default = "relu" if not last else probabilities if classifies or loss == "cross_entropy" else "linear"
        activation = _one_of(layer.activation or default, ACTIVATIONS, "activation")
        if ACTIVATIONS[activation].slope is None and not last:
            raise XlnnError(f"Layer {number} is hidden, and {activation} is for the output layer only.")
        if layer.bias == "none" and layer.b is not None:
            raise XlnnError(f'Layer {number} has b, but its bias is "none". Remove one of them.')
        slope = Layer.negative_slope if layer.negative_slope is None else layer.negative_slope
        if not abs(slope) < 1e6:
            raise XlnnError(f"negative_slope of layer {number} is {slope}. Give a small number, such as 0.01.")
        layers.append(Layer(inputs, units, activation, layer.bias or "trained", slope))
        inputs = units
    return tuple(layers)


def _require_size(network: Network, kind: Kind, batch: int, rows: int) -> None:
    limits.require(network.widths[0], limits.INPUTS, "inputs", "Use fewer.")
    if kind != "steps":
        width = sum(network.widths) + network.widths[-1]
        limits.require(width, limits.WIDTH, "inputs, units and outputs", "Use narrower layers.")
    if kind == "prediction":
        limits.require(network.weight_count, limits.MODEL_WEIGHTS, "weights", "Convert a smaller model.")
        return
    copies = 3 + 2 * len(OPTIMIZERS[network.optimizer].state)
    units = sum(network.widths[1:])
    cells = copies * network.weight_count + batch * (network.widths[0] + 4 * units)
    limits.require(cells, limits.STEP_CELLS, "cells in one step", "Use narrower layers or a smaller --batch-size.")
    limits.require(rows * units, limits.SCORE_CELLS, "rows × units", "Use narrower layers or fewer rows.")


def _require_trainable(network: Network) -> None:
    output, needs = network.layers[-1], LOSSES[network.loss].needs
    if output.activation == "log_softmax":
        raise XlnnError("log_softmax is for converted models only. Train with softmax and cross_entropy.")
    if needs and output.activation not in needs:
        raise XlnnError(
            f"{network.loss} needs a {' or '.join(needs)} output layer, not {output.activation}. "
            "Set its activation, or use --output-activation."
        )
    if output.activation == "softmax" and output.units == 1:
        raise XlnnError("Softmax over one unit is always 1. Use sigmoid, or give Y a column for each class.")


def _parameters(written: list[LayerSpec], network: Network, seed: int, by_hand: bool) -> dict[str, Array]:
    """Missing weights are Glorot-uniform, to two decimals where a reader will follow them by hand."""
    start: dict[str, Array] = {}
    for number, (given, layer) in enumerate(zip(written, network.layers, strict=True), 1):
        shape, activation = (layer.inputs, layer.units), ACTIVATIONS[layer.activation]
        if given.W is None:
            reach = activation.gain * sqrt(6 / sum(shape))
            weights = np.random.default_rng([seed, number]).uniform(-reach, reach, shape).round(2 if by_hand else 4)
        else:
            weights = shaped(given.W, f"W of layer {number}", shape, "a row for each input and a column for each unit")
        start[f"W_{number}"] = weights
        if given.b is not None:
            start[f"b_{number}"] = shaped(given.b, f"b of layer {number}", (1, layer.units), "one for each unit")
        elif layer.bias != "none":
            start[f"b_{number}"] = np.full(
                (1, layer.units), RELU_BIAS if activation.kinked and given.W is None else 0.0
            )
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


def _state(written: list[LayerSpec], network: Network, parameters: dict[str, Array]) -> dict[str, Array]:
    state = {}
    for name, values in parameters.items():
        number = int(name[2:])
        if name.startswith("W") or network.layers[number - 1].bias == "trained":
            for letter in OPTIMIZERS[network.optimizer].state:
                key = state_name(letter, name)
                given = written[number - 1].state.get(key.rpartition("_")[0])  # type: ignore[call-overload]
                shape = (len(values), values.shape[1])
                state[key] = np.zeros(shape) if given is None else shaped(given, key, shape, f"the shape of {name}")
    return state


def require_sensible(project: Project) -> None:
    """Refuses numbers that are surely a slip in a new workbook. In a cell, a reader may try anything."""
    network = project.network
    for key in SETTINGS.keys() & network.start.keys():
        value = network.start[key].item()
        share = key in ("momentum", "alpha", "beta_1", "beta_2")
        if not 0 <= value < (1 if share else np.inf) or (key == "epsilon" and not value):
            wanted = (
                "from 0 up to, but not, 1"
                if share
                else "a finite number above 0"
                if key == "epsilon"
                else "finite, and not negative"
            )
            raise XlnnError(f"{key} is {value:g}, but must be {wanted}.")
    if project.data.inline and network.loss == "cross_entropy":
        for column in project.data.targets:
            for row in np.flatnonzero((column.values < 0) | (column.values > 1)):
                raise XlnnError(
                    f"cross_entropy needs targets from 0 to 1, but row {row + 1} of Y has {column.values[row]:g}. "
                    "Use one-hot rows, or squared_error."
                )
    elif project.data.count and not project.data.classes and network.loss == "cross_entropy":
        raise XlnnError("cross_entropy is for classes, and this target is a number. Add --task classification.")
